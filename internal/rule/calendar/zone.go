package calendar

import (
	"sort"
	"time"
)

// A zone relates wall times to instants, by the time zone database or by a
// table made from the file's own VTIMEZONE.
type zone struct {
	location *time.Location
	changes  []change // if location is nil; sorted, and the first holds from the beginning
}

// A change is the instant from which an offset from UTC holds.
type change struct{ at, offset int64 }

var (
	utc = &zone{location: time.UTC}
	// anywhere stands for a zone that could not be identified.
	anywhere = &zone{location: time.UTC}
)

// The furthest that clocks are from UTC.
const (
	furthestEast = 14 * hour
	furthestWest = 12 * hour
)

// The years for which a VTIMEZONE's rules are worked out.
var tableStart, tableEnd = wallDate(1900, 1, 1), wallDate(2100, 1, 1)

func (z *zone) offset(at int64) int64 {
	if z.location != nil {
		_, offset := time.Unix(at, 0).In(z.location).Zone()
		return int64(offset)
	}
	if at >= tableEnd {
		at = inLikeYear(at)
	}
	i := sort.Search(len(z.changes), func(i int) bool { return z.changes[i].at > at })
	return z.changes[max(i-1, 0)].offset
}

// inLikeYear moves at to a late year of the table that has the same calendar.
func inLikeYear(at int64) int64 {
	year := time.Unix(at, 0).UTC().Year()
	start := wallDate(year, 1, 1)
	for like := 2099; ; like-- {
		if shift := start - wallDate(like, 1, 1); shift%(7*day) == 0 && daysInYear(like) == daysInYear(year) {
			return at - shift
		}
	}
}

// instant returns when clocks show wall. As RFC 5545 section 3.3.5 says, a time
// shown twice means the first, and one that is skipped takes the earlier offset.
func (z *zone) instant(wall int64) int64 {
	before, after := z.offset(wall-day), z.offset(wall+day)
	if before != after && z.offset(wall-before) != before && z.offset(wall-after) == after {
		return wall - after
	}
	return wall - before
}

// wall returns what clocks show at an instant.
func (z *zone) wall(at int64) int64 { return at + z.offset(at) }

// place returns the time that an instance takes up, or could take up.
func (z *zone) place(one instance) interval {
	if z == anywhere {
		return interval{one.start - furthestEast, one.start + one.total() + furthestWest}
	}
	start := z.instant(one.start)
	if one.wall == 0 {
		return interval{start, start + one.exact}
	}
	end := z.instant(one.start + one.wall)
	if end <= start { // it began in the gap when summer time starts
		end = start + one.wall
	}
	return interval{start, end + one.exact}
}
