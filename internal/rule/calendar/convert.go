package calendar

import (
	"cmp"
	"sort"
)

// instant returns the instant that s means.
func (p *parser) instant(s stamp) int64 { return cmp.Or(s.zone, p.local).instant(s.wall) }

// between returns the length from start to stop, which is exact unless both float.
func (p *parser) between(start, stop stamp) length {
	switch {
	case start.zone == nil && stop.zone == nil:
		return length{wall: stop.wall - start.wall}
	case stop.zone == anywhere && start.zone != anywhere:
		return length{exact: stop.wall + furthestWest - p.instant(start)}
	}
	return length{exact: p.instant(stop) - p.instant(start)}
}

// wallIn returns s as a wall time of the series that begins at start.
func (p *parser) wallIn(start, s stamp) int64 {
	if s.date || s.zone == start.zone || s.zone == anywhere || start.date && s.zone != utc {
		return s.wall
	}
	wall := cmp.Or(start.zone, p.local).wall(p.instant(s))
	if start.date && wall != midnight(wall) && s.wall%(15*minute) == 0 {
		// Exchange names a day by its midnight in UTC, in a zone that it does
		// not give. Clocks from 10 hours behind UTC to 13 ahead agree on this.
		return midnight(s.wall + 13*hour)
	}
	return wall
}

// meant returns the wall times that an EXDATE or RECURRENCE-ID can mean in the
// series that begins at start.
func (p *parser) meant(start, s stamp) []interval {
	wall := p.wallIn(start, s)
	if s.date || start.date {
		return []interval{{midnight(wall), midnight(wall) + day}}
	}
	if s.zone == start.zone {
		return []interval{{wall, wall + 1}}
	}
	if s.zone == anywhere || start.zone == anywhere {
		return nil
	}
	// Just after summer time begins, two wall times mean the same instant.
	var walls []interval
	z, at := cmp.Or(start.zone, p.local), p.instant(s)
	for _, wall := range []int64{wall, at + z.offset(at-day)} {
		if z.instant(wall) == at {
			walls = append(walls, interval{wall, wall + 1})
		}
	}
	return walls
}

// lastWall returns the last wall time that UNTIL allows.
func (p *parser) lastWall(start stamp, until *stamp) int64 {
	switch {
	case until == nil:
		return lastSecond
	case until.date:
		return until.wall + day - 1
	case until.zone == nil:
		return until.wall
	case start.zone == anywhere:
		return until.wall + furthestEast
	case start.date:
		return p.wallIn(start, *until)
	}
	z := cmp.Or(start.zone, p.local)
	last := z.wall(until.wall)
	if earlier := until.wall + z.offset(until.wall-day); earlier > last {
		// The second pass through a repeated hour comes after all of the first.
		last += int64(
			sort.Search(int(earlier-last), func(i int) bool { return z.instant(last+int64(i)+1) > until.wall }),
		)
	}
	return last
}
