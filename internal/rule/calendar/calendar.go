// Package calendar turns iCalendar text (RFC 5545) into busy times.
//
// Start with [Parse], which keeps of a file only when its owner is busy, and
// ask the result with [Calendar.Busy]. [Event] writes an agreed time back.
//
// Doubt counts as busy. What cannot be understood is returned as a [Problem]
// that says what was assumed in its place.
package calendar

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A Calendar is the busy times of one file, with no title, place, description,
// attendee or UID. It is immutable and safe for concurrent use. The zero value
// is an empty calendar.
type Calendar struct {
	events   int
	fixed    []interval // sorted and merged
	floating []instance // placed in the zone that Busy is given
	series   []series
}

// A Problem is an event that could not be wholly understood.
type Problem struct {
	Line              int    // where the event begins, from 1
	UID, Summary, Why string // Why gives the cause and what was assumed
}

// Events returns how many events and free/busy periods the file held, busy or
// not. A repeating event counts once, and so does each change to it.
func (c *Calendar) Events() int { return c.events }

// Busy returns the busy times in [from, to): sorted, merged and clipped. Times
// that name no zone are read in local, or in UTC if that is nil.
//
// The work is bounded. If the window holds millions of repetitions, the
// earliest are exact and the remaining range of each rule counts as busy.
func (c *Calendar) Busy(from, to time.Time, local *time.Location) []Span {
	if !from.Before(to) {
		return nil
	}
	window := interval{max(from.Unix(), firstSecond), min(to.Unix(), lastSecond) + 1}
	here := &zone{location: cmp.Or(local, time.UTC)}
	var spans []Span
	for _, busy := range merge(slices.Concat(c.singles(window, here), c.repeats(window, here))) {
		span := Span{time.Unix(busy.start, 0).UTC(), time.Unix(busy.end, 0).UTC()}
		if span.Start.Before(from) {
			span.Start = from.UTC()
		}
		if span.End.After(to) {
			span.End = to.UTC()
		}
		if span.Start.Before(span.End) {
			spans = append(spans, span)
		}
	}
	return spans
}

// singles returns the times near window that do not come from a rule.
func (c *Calendar) singles(window interval, here *zone) []interval {
	var found []interval
	i := sort.Search(len(c.fixed), func(i int) bool { return c.fixed[i].end > window.start })
	for ; i < len(c.fixed) && c.fixed[i].start < window.end; i++ {
		found = append(found, c.fixed[i])
	}
	for _, one := range c.floating {
		if one.start-day < window.end && one.start+one.total()+day > window.start {
			found = append(found, here.place(one))
		}
	}
	return found
}

// repeats expands the rules a year at a time, so that if the budget runs out
// it is the far end of the window that loses its detail.
func (c *Calendar) repeats(window interval, here *zone) []interval {
	var found, batch []interval
	work := budget(querySteps)
	for start := window.start; start < window.end; {
		part := interval{start, window.end}
		if work.spend(len(c.series)) {
			part.end = min(start+366*day, window.end)
		}
		batch = batch[:0]
		for i := range c.series {
			batch = c.series[i].appendBusy(batch, part, here, &work)
		}
		found = append(found, merge(batch)...)
		start = part.end
	}
	return found
}
