package calendar

import (
	"cmp"
	"slices"
	"sort"
)

// addFamily adds the events of one UID: a master, and the overrides that each
// replace one of its instances or all from one on.
func (p *parser) addFamily(family []*event) {
	var masters, overrides []*event
	for _, e := range family {
		if e.replaces == nil {
			masters = append(masters, e)
		} else {
			overrides = append(overrides, e)
		}
	}
	masters = newest(masters, func(*event) int64 { return 0 })
	overrides = newest(overrides, func(e *event) int64 {
		if e.replaces.wall == firstSecond { // unreadable, so it has no rival
			return firstSecond - int64(e.line)
		}
		if len(masters) > 0 {
			return p.wallIn(masters[0].start, *e.replaces)
		}
		return p.instant(*e.replaces)
	})
	for _, e := range overrides {
		if !e.measured && !e.guessed && len(masters) > 0 && masters[0].start.date == e.start.date {
			e.length = masters[0].length
		}
		if len(masters) == 0 && e.thisAndFuture {
			p.addMaster(e, nil) // any rule that it has is all there is to go by
		} else if e.placed && !e.free {
			p.addSingle(e.start, e.length)
		}
	}
	for _, e := range masters {
		if p.work.spend(len(overrides)*instanceSteps) || e == masters[0] {
			p.addMaster(e, overrides)
			continue
		}
		e.doubt("too many events share its UID, so its changed instances also count as busy at their old times")
		p.addMaster(e, nil)
	}
}

// newest drops each event that has the same key as one with a higher SEQUENCE.
// Ties all stay, and a version that could not be placed displaces nothing.
func newest(events []*event, key func(*event) int64) []*event {
	if len(events) < 2 {
		return events
	}
	highest := map[int64]int{}
	for _, e := range events {
		if k := key(e); e.placed || e.free {
			highest[k] = max(highest[k], e.sequence)
		}
	}
	return slices.DeleteFunc(events, func(e *event) bool {
		if max(e.sequence, 0) >= highest[key(e)] {
			return false
		}
		e.doubts = nil
		return true
	})
}

// A stretch is the instances of a master, from one wall time on, that share a
// shift and a length. RANGE=THISANDFUTURE begins a new one.
type stretch struct {
	first, shift int64
	length       length
	free         bool
}

// changes returns the instances that are taken out of e, and its generations in order.
func (p *parser) changes(e *event, overrides []*event) (skips, []stretch) {
	var skipped []interval
	stretches := []stretch{{first: firstSecond - day, length: e.length, free: e.free}}
	e.items("EXDATE", func(prop property, text string) {
		if s, ok := e.stamp(prop, text, e.start.zone); ok {
			skipped = append(skipped, p.meant(e.start, s)...)
		} else {
			e.doubtIfBusy("EXDATE %.40q is unreadable, so the instance that it removes still counts as busy", text)
		}
	})
	for _, o := range overrides {
		if !o.placed && !o.free {
			continue
		}
		id := *o.replaces
		if o.zoneless {
			id.zone = e.start.zone
		}
		skipped = append(skipped, p.meant(e.start, id)...)
		if o.thisAndFuture {
			first := p.wallIn(e.start, id)
			shift := p.wallIn(e.start, o.start) - first
			if id.date && !e.start.date {
				shift -= e.start.wall - midnight(e.start.wall)
			}
			stretches = append(stretches, stretch{first, shift, o.length, o.free})
		}
	}
	slices.SortStableFunc(stretches[1:], func(a, b stretch) int { return cmp.Compare(a.first, b.first) })
	return merge(skipped), stretches
}

func (p *parser) addMaster(e *event, overrides []*event) {
	if !e.placed {
		return
	}
	skipped, stretches := p.changes(e, overrides)
	if e.free && len(stretches) == 1 {
		return
	}
	add := func(start stamp, l length) {
		wall := p.wallIn(e.start, start)
		in := stretches[sort.Search(len(stretches)-1, func(i int) bool { return stretches[i+1].first > wall })]
		if skipped.contain(wall) || in.free {
			return
		}
		start.wall += in.shift
		if l == e.length {
			l = in.length
		}
		p.addSingle(start, l)
	}
	add(e.start, e.length)
	e.items("RDATE", func(prop property, text string) {
		if start, l, ok := e.period(prop, text, e.start.zone); ok {
			add(start, l)
		}
	})
	for _, prop := range e.properties {
		switch {
		case prop.name == "EXRULE":
			e.doubt("EXRULE is not supported, so the instances that it removes still count as busy")
		case prop.name == "RRULE" && prop.value != "":
			p.addRule(e, prop.value, skipped, stretches)
		}
	}
}
