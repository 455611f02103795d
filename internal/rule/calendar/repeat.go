package calendar

// addRule adds the instances after DTSTART that an RRULE of e gives. A COUNT
// becomes a last time here, so that Busy can begin anywhere in a series.
func (p *parser) addRule(e *event, text string, skipped skips, stretches []stretch) {
	r, end, err := parseRule(text, e.start.wall)
	if err != nil {
		e.doubt("RRULE %v, so it counts as busy at its time on every day that the rule could reach", err)
		r, _, _ = parseRule("FREQ=DAILY", e.start.wall)
	}
	last := p.lastWall(e.start, end.until)
	p.work.share(func(work *budget) {
		ok := true
		if r.impossible(work) {
			last = r.start
		} else if end.count > 0 {
			last, ok = r.nth(end.count, last, work)
		}
		if !ok {
			e.doubt("COUNT=%d is too much to count through, so the rule is taken to go on", end.count)
		}
	})
	// Each further rule or generation of an event holds the event's exceptions again.
	if n := len(skipped) + len(stretches) - 1; n > 0 && !p.work.spend(n*exceptionSteps) {
		e.doubt("the file has too many rules and exceptions, so it counts as busy from its start until the rule ends")
		p.addSingle(e.start, length{max(last-r.start, 0) + e.length.wall, e.length.exact})
		return
	}
	for i, in := range stretches {
		s := series{
			rule:   r,
			zone:   e.start.zone,
			first:  max(in.first, r.start+1),
			last:   last,
			shift:  in.shift,
			length: in.length,
		}
		if i+1 < len(stretches) {
			s.last = min(last, stretches[i+1].first-1)
		}
		if in.free || s.first > s.last || s.total() == 0 {
			continue
		}
		if n := r.perDay(); n > maxPerDay && (s.last-s.first)*n/day > maxDense {
			e.doubt(
				"it repeats more than %d times a day, so it counts as busy without a break until the rule ends",
				maxPerDay,
			)
			p.addSingle(stamp{wall: s.first + s.shift, zone: s.zone}, length{s.last - s.first + s.wall, s.exact})
			continue
		}
		s.skips = skipped.within(s.first, s.last)
		p.out.series = append(p.out.series, s)
	}
}
