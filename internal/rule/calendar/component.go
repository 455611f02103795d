package calendar

import (
	"strings"

	"agentd/protocol"
)

// A component is the text between a BEGIN and its END.
type component struct {
	name       string
	line       int
	properties []property
	children   []*component
}

// get returns the first property of that name.
func (c *component) get(name string) (property, bool) {
	for _, p := range c.properties {
		if p.name == name {
			return p, true
		}
	}
	return property{}, false
}

func (c *component) value(name string) string {
	p, _ := c.get(name)
	return p.value
}

func (c *component) is(name, value string) bool { return strings.EqualFold(c.value(name), value) }

// wanted reports whether a property bears on busy times or names a Problem.
func wanted(name string) bool {
	switch name {
	case "UID", "SUMMARY", "SEQUENCE", "DTSTART", "DTEND", "DURATION", "FREEBUSY",
		"RRULE", "RDATE", "EXRULE", "EXDATE", "RECURRENCE-ID",
		"STATUS", "TRANSP", "X-MICROSOFT-CDO-BUSYSTATUS", "X-MICROSOFT-CDO-ALLDAYEVENT",
		"TZID", "TZOFFSETFROM", "TZOFFSETTO", "X-WR-TIMEZONE":
		return true
	}
	return false
}

// An outline gathers the components of a file. Each kind has one place in the
// tree, so a missing BEGIN or END cannot hide the events that follow it.
type outline struct {
	calendars []*component
	calendar  *component // the open VCALENDAR
	entry     *component // the open VEVENT, VFREEBUSY or VTIMEZONE
	inner     *component // the open observance, alarm or other component
}

// readCalendars returns the VCALENDARs in text.
func readCalendars(text string) ([]*component, error) {
	var o outline
	for number, line := range lines(text) {
		switch p := parseProperty(line); {
		case p.name == "BEGIN":
			if err := o.begin(strings.ToUpper(p.value), number); err != nil {
				return nil, err
			}
		case p.name == "END":
			o.end(strings.ToUpper(p.value))
		case o.calendar != nil && wanted(p.name):
			o.add(p, number)
		}
	}
	if o.calendar != nil {
		return nil, o.cutOff()
	}
	if len(o.calendars) > 0 {
		return o.calendars, nil
	}
	switch text = strings.TrimSpace(text); {
	case text == "":
		return nil, protocol.Invalid.Errorf("not a calendar: it is empty")
	case text[0] == '<':
		return nil, protocol.Invalid.Errorf("not a calendar: it is HTML or XML, perhaps a sign-in page")
	case strings.HasPrefix(text, "PK\x03\x04"):
		return nil, protocol.Invalid.Errorf("not a calendar: it is a zip archive, so unpack it first")
	}
	return nil, protocol.Invalid.Errorf("not a calendar: it has no BEGIN:VCALENDAR line")
}

func (o *outline) cutOff() error {
	return protocol.Invalid.Errorf(
		"the calendar that begins at line %d is cut off before END:VCALENDAR",
		o.calendar.line,
	)
}

func (o *outline) begin(name string, line int) error {
	c := &component{name: name, line: line}
	switch name {
	case "VCALENDAR":
		if o.calendar != nil {
			return o.cutOff()
		}
		o.calendar, o.calendars = c, append(o.calendars, c)
	case "VEVENT", "VFREEBUSY", "VTIMEZONE":
		if o.calendar == nil {
			return protocol.Invalid.Errorf(
				"not a calendar: the %s at line %d has no BEGIN:VCALENDAR before it",
				name,
				line,
			)
		}
		o.open(c)
	case "STANDARD", "DAYLIGHT":
		if o.entry != nil {
			o.entry.children = append(o.entry.children, c)
		}
		o.inner = c
	default:
		if o.inner == nil {
			o.inner = c
		}
	}
	return nil
}

func (o *outline) open(entry *component) {
	o.calendar.children = append(o.calendar.children, entry)
	o.entry, o.inner = entry, nil
}

func (o *outline) end(name string) {
	switch {
	case name == "VCALENDAR":
		o.calendar, o.entry, o.inner = nil, nil, nil
	case o.entry != nil && name == o.entry.name:
		o.entry, o.inner = nil, nil
	case o.inner != nil && name == o.inner.name:
		o.inner = nil
	case name == "VEVENT" && o.entry == nil && o.inner != nil:
		// Its BEGIN line was misspelled.
		o.inner.name = name
		if o.calendar != nil {
			o.open(o.inner)
		}
		o.entry, o.inner = nil, nil
	}
}

func (o *outline) add(p property, line int) {
	if o.inner == nil && o.entry == nil && (p.name == "DTSTART" || p.name == "DTEND" || p.name == "RRULE") {
		o.open(&component{name: "VEVENT", line: line}) // its BEGIN line is lost
	}
	into := o.calendar
	if o.inner != nil {
		into = o.inner
	} else if o.entry != nil {
		into = o.entry
	}
	into.properties = append(into.properties, p)
}
