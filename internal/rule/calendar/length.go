package calendar

import "cmp"

// readLength reads DTEND or DURATION. With neither, an all-day event lasts one
// day and any other takes no time.
func (e *event) readLength() {
	end, hasEnd := e.get("DTEND")
	duration, hasDuration := e.get("DURATION")
	e.measured = hasEnd || hasDuration
	if stop, ok := e.stamp(end, end.value, e.start.zone); ok {
		e.measureTo(stop)
	} else if l, ok := parseDuration(duration.value); ok {
		e.length = l
		if e.guessed {
			e.length.wall += day // it may start at any time of that day
		}
	} else if e.measured {
		last := e.start.wall
		if stop, ok := salvageDate(end.value, nil); ok {
			last = max(last, stop.wall)
		}
		e.coverDays(e.start.wall, last)
		e.doubtIfBusy(
			"its end %.40q is unreadable, so it counts as busy until the end of the day",
			cmp.Or(end.value, duration.value),
		)
	}
	if e.start.date && e.length.total() == 0 {
		e.length = length{wall: day}
	}
}

func (e *event) measureTo(stop stamp) {
	switch {
	case e.start.date: // whole days, up to the one in which it stops
		e.length = length{wall: midnight(stop.wall+day-1) - e.start.wall}
	case stop.date && stop.wall == midnight(e.start.wall):
		e.coverDays(e.start.wall, stop.wall)
	case stop.date || stop.zone == e.start.zone && e.is("X-MICROSOFT-CDO-ALLDAYEVENT", "TRUE"):
		e.length = length{wall: stop.wall - e.start.wall}
	default:
		e.length = e.scope.between(e.start, stop)
	}
	if e.length.total() <= 0 && stop.zone == e.start.zone && stop.wall > e.start.wall {
		e.length = length{wall: stop.wall - e.start.wall} // it starts in the gap when summer time begins
	}
	if e.length.total() >= 0 {
		return
	}
	e.coverDays(e.start.wall, e.start.wall)
	if !e.start.date && midnight(stop.wall) == midnight(e.start.wall) && stop.wall < e.start.wall {
		e.length.wall = stop.wall + day - e.start.wall // 22:00 to 01:00 with the date not moved on
		e.doubtIfBusy("it ends before it starts, so it counts as busy until that time on the next day")
		return
	}
	e.doubtIfBusy("it ends before it starts, so it counts as busy until the end of the day")
}

// coverDays makes the event last from start to the end of the day that holds last.
func (e *event) coverDays(start, last int64) { e.length = length{wall: midnight(last) + day - start} }
