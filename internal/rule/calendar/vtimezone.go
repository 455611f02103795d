package calendar

import (
	"cmp"
	"slices"
	"strings"

	ics "github.com/arran4/golang-ical"
)

// A scope is the zones that the times in one VCALENDAR may refer to.
type scope struct {
	*parser
	defined map[string]*component
	found   map[string]*zone
	home    *zone // from X-WR-TIMEZONE; nil if there is none
}

func (p *parser) newScope(calendar *component) *scope {
	s := &scope{parser: p, defined: map[string]*component{}, found: map[string]*zone{}}
	for _, c := range calendar.children {
		if c.name == "VTIMEZONE" {
			s.defined[strings.ToUpper(zoneName(c.value("TZID")))] = c
		}
	}
	if name := calendar.value("X-WR-TIMEZONE"); name != "" {
		s.home = s.zone(name)
	}
	return s
}

func zoneName(text string) string { return strings.Trim(ics.FromText(text), `" `) }

// zone returns the zone that a TZID means, or else anywhere.
func (s *scope) zone(tzid string) *zone {
	z, ok := s.found[tzid]
	if !ok {
		z = cmp.Or(s.lookUp(zoneName(tzid)), anywhere)
		s.found[tzid] = z
	}
	return z
}

// lookUp trusts the database for a name like Europe/Berlin, since the rules in
// a file are often partial or stale. Any other name means what the file says.
func (s *scope) lookUp(name string) *zone {
	if z, ok := locations.Load(name); ok && strings.Contains(name, "/") {
		return z.(*zone)
	}
	named, ok := s.named[name]
	if !ok && len(s.named) < maxZones {
		named = namedZone(name)
		s.named[name] = named
	}
	definition := s.defined[strings.ToUpper(name)]
	if definition == nil || named != nil && strings.Contains(name, "/") {
		return named
	}
	return cmp.Or(tabulate(definition, &s.work), named)
}

// tabulate works out a VTIMEZONE. It returns nil if any part is unreadable.
func tabulate(definition *component, work *budget) *zone {
	var changes []change
	earliest := change{at: lastSecond + day}
	for _, observance := range definition.children {
		from, okFrom := parseOffset(observance.value("TZOFFSETFROM"))
		to, okTo := parseOffset(observance.value("TZOFFSETTO"))
		walls, ok := onsets(observance, from, work)
		if !okFrom || !okTo || !ok {
			return nil
		}
		for _, wall := range walls {
			changes = append(changes, change{wall - from, to})
			if wall-from < earliest.at {
				earliest = change{wall - from, from}
			}
		}
	}
	if len(changes) == 0 {
		return nil
	}
	changes = append(changes, change{earliest.at - 1, earliest.offset})
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	return &zone{changes: slices.CompactFunc(changes, func(a, b change) bool { return a.offset == b.offset })}
}

// onsets returns the wall times at which an observance takes over from clocks
// that are at the offset from.
func onsets(observance *component, from int64, work *budget) (walls []int64, ok bool) {
	start, ok := parseStamp(observance.value("DTSTART"), nil)
	if !ok {
		return nil, false
	}
	wallOf := func(s stamp) int64 {
		if s.zone == utc {
			return s.wall + from
		}
		return s.wall
	}
	walls = append(walls, wallOf(start))
	for _, p := range observance.properties {
		switch p.name {
		case "RDATE":
			for text := range strings.SplitSeq(p.value, ",") {
				s, ok := parseStamp(text, nil)
				if !ok {
					return nil, false
				}
				walls = append(walls, wallOf(s))
			}
		case "RRULE":
			r, end, err := parseRule(p.value, walls[0])
			if err != nil || r.frequency != yearly {
				return nil, false
			}
			last := tableEnd
			if end.until != nil {
				last = min(last, wallOf(*end.until)+day-1)
			}
			work.share(func(work *budget) {
				if end.count > 0 {
					last, _ = r.nth(end.count, last, work)
				}
				_, ok = r.expand(max(tableStart, r.start+1), last, work, func(wall int64) bool {
					walls = append(walls, wall)
					return true
				})
			})
			if !ok {
				return nil, false
			}
		}
	}
	return walls, true
}
