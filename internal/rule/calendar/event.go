package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An event is a VEVENT or VFREEBUSY while it is being read.
type event struct {
	*component
	scope    *scope
	sequence int
	free     bool

	start    stamp
	placed   bool // start is known
	guessed  bool // only its day is
	length   length
	measured bool // the event gives its own length

	replaces      *stamp // RECURRENCE-ID
	zoneless      bool   // it names no zone, so it is in the master's
	thisAndFuture bool

	doubts []string
}

// doubt notes something that was not understood, and what was assumed.
func (e *event) doubt(format string, args ...any) {
	if len(e.doubts) == maxReasons {
		return
	}
	if why := fmt.Sprintf(format, args...); !slices.Contains(e.doubts, why) {
		e.doubts = append(e.doubts, why)
	}
}

// read fills in all that can be told without the other events of the same UID.
func (e *event) read() {
	e.sequence, _ = strconv.Atoi(e.value("SEQUENCE"))
	e.free = e.is("TRANSP", "TRANSPARENT") || e.is("STATUS", "CANCELLED") || e.is("X-MICROSOFT-CDO-BUSYSTATUS", "FREE")
	if p, ok := e.get("RECURRENCE-ID"); ok {
		e.replaces, e.thisAndFuture = &stamp{wall: firstSecond, zone: utc}, p.thisAndFuture
		if id, ok := e.stamp(p, p.value, e.scope.home); ok {
			e.replaces, e.zoneless = &id, p.tzid == "" && id.zone != utc
		} else {
			e.thisAndFuture = false
			e.doubt("RECURRENCE-ID %.40q is unreadable, so the instance that it changes still counts as busy", p.value)
		}
	}
	e.readStart()
	if e.placed {
		e.readLength()
	}
}

const inEveryZone = "so it counts as busy at that time in every zone, from UTC+14 to UTC-12"

// stamp reads one value of p. It is in the zone implied unless it names another.
func (e *event) stamp(p property, text string, implied *zone) (stamp, bool) {
	s, ok := parseStamp(text, implied)
	named := ok && p.tzid != "" && !s.date && !strings.HasSuffix(strings.ToUpper(text), "Z")
	if named {
		s.zone = e.scope.zone(p.tzid)
	}
	switch {
	case !ok || s.zone != anywhere:
	case p.name == "EXDATE" || p.name == "RECURRENCE-ID":
		if named && e.start.zone != anywhere {
			e.doubt(
				"the time zone %.80q of its %s is unknown, so that instance may still count as busy",
				p.tzid,
				p.name,
			)
		}
	case named:
		e.doubtIfBusy("the time zone %.80q is unknown, %s", p.tzid, inEveryZone)
	case p.name == "DTSTART" || p.name == "FREEBUSY":
		e.doubtIfBusy("the calendar's X-WR-TIMEZONE is unknown, %s", inEveryZone)
	}
	return s, ok
}

// dayOf reads the date alone of a value of p, in the zone that p gives it.
func (e *event) dayOf(p property, text string) (stamp, bool) {
	z := e.scope.home
	if p.tzid != "" {
		z = e.scope.zone(p.tzid)
	} else if strings.HasSuffix(text, "Z") {
		z = utc
	}
	return salvageDate(text, z)
}

func (e *event) readStart() {
	p, given := e.get("DTSTART")
	if e.start, e.placed = e.stamp(p, p.value, e.scope.home); e.placed {
		return
	}
	if !given && e.replaces != nil && e.replaces.wall != firstSecond {
		e.start, e.placed = *e.replaces, true
		return
	}
	cause := "DTSTART is missing"
	if given {
		cause = fmt.Sprintf("DTSTART %.40q is unreadable", p.value)
	}
	for _, name := range []string{"DTSTART", "DTEND", "RECURRENCE-ID"} {
		p, _ := e.get(name)
		if e.start, e.placed = e.dayOf(p, p.value); e.placed {
			if end, ok := parseStamp(p.value, nil); ok && name == "DTEND" {
				e.start.wall = midnight(end.wall - 1) // an end is not part of the event
			}
			e.guessed = true
			e.doubtIfBusy("%s, so the whole day told by its %s counts as busy", cause, name)
			return
		}
	}
	e.doubtIfBusy("%s and nothing else tells its day, so no time could be marked busy for it", cause)
}

// doubtIfBusy is doubt for what does not matter in an event that is free anyway.
func (e *event) doubtIfBusy(format string, args ...any) {
	if !e.free {
		e.doubt(format, args...)
	}
}

// period reads an item of RDATE or FREEBUSY. One with no end of its own is as
// long as the event.
func (e *event) period(p property, text string, implied *zone) (stamp, length, bool) {
	from, to, hasEnd := strings.Cut(text, "/")
	if start, ok := e.stamp(p, from, implied); ok {
		if !hasEnd && p.name == "RDATE" {
			if start.date && !e.start.date {
				start = stamp{wall: start.wall + e.start.wall - midnight(e.start.wall), zone: e.start.zone}
			}
			return start, e.length, true
		}
		if l, ok := parseDuration(to); ok {
			return start, l, true
		}
		if stop, ok := e.stamp(p, to, start.zone); ok && e.scope.between(start, stop).total() >= 0 {
			return start, e.scope.between(start, stop), true
		}
	}
	start, ok := e.dayOf(p, from)
	if !ok {
		e.doubt("%s %.40q is unreadable and tells no day, so no time could be marked busy for it", p.name, text)
		return stamp{}, length{}, false
	}
	e.doubt("%s %.40q is unreadable, so its whole day counts as busy", p.name, text)
	return start, length{wall: day}, true
}

// items yields each value in each property of that name.
func (e *event) items(name string, yield func(p property, text string)) {
	for _, p := range e.properties {
		if p.name != name {
			continue
		}
		for text := range strings.SplitSeq(p.value, ",") {
			if text = strings.TrimSpace(text); text != "" {
				yield(p, text)
			}
		}
	}
}
