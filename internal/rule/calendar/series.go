package calendar

import (
	"cmp"
	"sort"
)

// A series is the instances that one rule gives over one range of wall time.
type series struct {
	rule        *rule
	zone        *zone // nil if floating
	first, last int64
	skips       skips
	shift       int64 // how far the instances were moved, in wall time
	length
}

// skips are the wall times at which no instance starts, sorted and merged.
type skips []interval

// from returns those that end after wall.
func (s skips) from(wall int64) skips {
	return s[sort.Search(len(s), func(i int) bool { return s[i].end > wall }):]
}

// within returns those that bear on the wall times from first to last.
func (s skips) within(first, last int64) skips {
	s = s.from(first)
	return s[:sort.Search(len(s), func(i int) bool { return s[i].start > last })]
}

func (s skips) contain(wall int64) bool { return len(s.within(wall, wall)) > 0 }

// appendBusy appends the parts of window that the series takes up.
func (s *series) appendBusy(busy []interval, window interval, here *zone, work *budget) []interval {
	// No clock is a day from UTC, so this range has every instance that matters.
	first := max(s.first, window.start-s.shift-s.total()-day)
	last := min(s.last, window.end-s.shift+day)
	if first > last {
		return busy
	}
	z := cmp.Or(s.zone, here)
	add := func(one instance) {
		at := z.place(one)
		busy = append(busy, interval{max(at.start, window.start), min(at.end, window.end)})
	}
	reached, ok := s.rule.expand(first, last, work, func(wall int64) bool {
		if !s.skips.contain(wall) {
			add(instance{wall + s.shift, s.length})
		}
		return true
	})
	if !ok {
		add(instance{reached + s.shift, length{last - reached + s.wall, s.exact}})
	}
	return busy
}
