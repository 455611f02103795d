package calendar_test

import (
	"fmt"
	"time"

	"agentd/internal/rule/calendar"
)

func Example() {
	c, problems, err := calendar.Parse([]byte(`BEGIN:VCALENDAR
BEGIN:VEVENT
SUMMARY:Choir
DTSTART;TZID=Europe/Berlin:20270105T190000
DURATION:PT90M
RRULE:FREQ=WEEKLY
END:VEVENT
END:VCALENDAR`), time.UTC)
	if err != nil || len(problems) > 0 {
		fmt.Println(err, problems)
		return
	}
	from := time.Date(2027, time.March, 22, 0, 0, 0, 0, time.UTC)
	for _, busy := range c.Busy(from, from.AddDate(0, 0, 14), time.UTC) {
		fmt.Println(busy.Start.Format("2 Jan 15:04"), "to", busy.End.Format("15:04 MST"))
	}
	// Output:
	// 23 Mar 18:00 to 19:30 UTC
	// 30 Mar 17:00 to 18:30 UTC
}
