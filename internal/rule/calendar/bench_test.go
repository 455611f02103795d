package calendar_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/internal/rule/calendar"
)

// decade returns 20,000 events from 2018 to 2027. One in twenty repeats, and a
// quarter of those never end.
func decade() string {
	var events []string
	for i := range 20_000 {
		start := at("20180101T0800").AddDate(0, 0, i*3652/20_000).Add(time.Duration(i%11) * time.Hour)
		lines := []string{
			fmt.Sprintf(
				"UID:%032d@example.com|SUMMARY:Meeting %d|DTSTAMP:20270101T000000Z|SEQUENCE:0|STATUS:CONFIRMED",
				i,
				i,
			),
			"DTSTART;TZID=Europe/Berlin:" + start.Format("20060102T150405"),
			"DTEND;TZID=Europe/Berlin:" + start.Add(45*time.Minute).Format("20060102T150405"),
			"DESCRIPTION:" + strings.Repeat("Notes for the meeting, which go on for a line or two or more.| ", 4),
			`ATTENDEE;CN="A Colleague";PARTSTAT=ACCEPTED:mailto:colleague@example.com`,
		}
		if i%80 == 0 {
			lines = append(lines, "RRULE:FREQ=WEEKLY")
		} else if i%20 == 0 {
			lines = append(lines, "RRULE:FREQ=WEEKLY;COUNT=30|EXDATE:"+start.AddDate(0, 0, 7).Format("20060102"))
		}
		events = append(events, event(lines...))
	}
	return file(events...)
}

func Benchmark(b *testing.B) {
	thousands := func(rule string) string {
		return file(slices.Repeat([]string{event(nine, "RRULE:FREQ="+rule)}, 5000)...)
	}
	for _, input := range []struct{ name, text string }{
		{"decade", decade()},
		{"every second", thousands("SECONDLY")},
		{"every hour", thousands("HOURLY")},
		{"huge count", thousands("SECONDLY;COUNT=2000000000")},
		{"30 February", thousands("DAILY;BYMONTH=2;BYMONTHDAY=30")},
		{"never in step", thousands("DAILY;INTERVAL=7;BYDAY=TU;COUNT=2")},
	} {
		c, _ := parse(b, input.text)
		data, stored := []byte(input.text), must(c.MarshalBinary())
		run := func(name string, size int, do func()) {
			b.Run(input.name+"/"+name, func(b *testing.B) {
				for b.Loop() {
					do()
				}
				b.ReportMetric(float64(size), "bytes-in")
			})
		}
		run("parse", len(data), func() { _, _, _ = calendar.Parse(data, berlin) })
		run("load", len(stored), func() { _ = new(calendar.Calendar).UnmarshalBinary(stored) })
		run("90 days", len(stored), func() { c.Busy(at("20270601"), at("20270830"), berlin) })
		run("100 years", len(stored), func() { c.Busy(at("20270101"), at("21270101"), berlin) })
	}
}
