package calendar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentd/protocol"
)

// Parse reads one or more VCALENDARs. Input over [MaxSize] is refused with
// [protocol.Refused], and what is not a whole calendar with [protocol.Invalid].
// Problems come in the order of the file.
//
// Floating times and all-day events are in the file's X-WR-TIMEZONE, or else in
// the zone given to [Calendar.Busy]. Here local, which is UTC if nil, serves
// only where an event mixes such times with others, as with an UNTIL in UTC.
func Parse(data []byte, local *time.Location) (*Calendar, []Problem, error) {
	if len(data) > MaxSize {
		return nil, nil, protocol.Refused.Errorf("the calendar is larger than %d MB", MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, nil, protocol.Invalid.Errorf("not a calendar: %w", err)
	}
	calendars, err := readCalendars(string(data))
	if err != nil {
		return nil, nil, err
	}
	p := &parser{local: &zone{location: cmp.Or(local, time.UTC)}, work: parseSteps, named: map[string]*zone{}}
	events := p.readEvents(calendars)
	for _, family := range families(events) {
		p.addFamily(family)
	}
	c := p.out
	c.fixed = slices.Clone(merge(c.fixed))
	slices.SortFunc(c.floating, func(a, b instance) int { return cmp.Compare(a.start, b.start) })
	return &c, problems(events), nil
}

// A parser is one call of Parse.
type parser struct {
	local *zone
	work  budget
	named map[string]*zone // the results of namedZone
	out   Calendar
}

func (p *parser) readEvents(calendars []*component) []*event {
	var events []*event
	for _, calendar := range calendars {
		s := p.newScope(calendar)
		for _, c := range calendar.children {
			e := &event{component: c, scope: s}
			switch c.name {
			case "VEVENT":
				p.out.events++
				e.read()
			case "VFREEBUSY":
				p.addFreeBusy(e)
			}
			events = append(events, e)
		}
	}
	return events
}

func (p *parser) addFreeBusy(e *event) {
	e.items("FREEBUSY", func(prop property, text string) {
		p.out.events++
		if prop.free {
			return
		}
		if start, l, ok := e.period(prop, text, e.scope.home); ok {
			p.addSingle(start, l)
		}
	})
}

func (p *parser) addSingle(start stamp, l length) {
	switch one := (instance{start.wall, l}); {
	case l.total() == 0:
	case start.zone == nil:
		p.out.floating = append(p.out.floating, one)
	default:
		p.out.fixed = append(p.out.fixed, start.zone.place(one))
	}
}

// families groups the VEVENTs by UID. One that has none stands alone.
func families(events []*event) [][]*event {
	var groups [][]*event
	index := make(map[string]int, len(events))
	for _, e := range events {
		if e.name != "VEVENT" {
			continue
		}
		uid := e.value("UID")
		i, seen := index[uid]
		if !seen || uid == "" {
			i, index[uid], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], e)
	}
	return groups
}

func problems(events []*event) []Problem {
	var found []Problem
	for _, e := range events {
		if len(e.doubts) > 0 {
			found = append(
				found,
				Problem{e.line, label(e.value("UID")), label(e.value("SUMMARY")), strings.Join(e.doubts, "; ")},
			)
		}
	}
	return found
}

// label makes a value short and safe to show on one line.
func label(text string) string {
	return printable(fmt.Sprintf("%.*s", maxLabel, ics.FromText(text)), "")
}
