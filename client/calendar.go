package client

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"agentd/internal/edge/config"
	"agentd/internal/rule/calendar"
)

// MaxProblems bounds the events of one calendar that are named as not understood.
const MaxProblems = 50

// ReadCalendar reduces an iCalendar file to its times, for [AddCalendar].
func ReadCalendar(name string, ics io.Reader) (r CalendarRequest, err error) {
	data, err := io.ReadAll(io.LimitReader(config.Text(ics), calendar.MaxSize+1))
	if err != nil {
		return r, err
	}
	c, problems, err := calendar.Parse(data, time.Local)
	if err != nil {
		return r, err
	}
	r.Unclear = len(problems)
	for _, p := range problems[:min(len(problems), MaxProblems)] {
		r.Problems = append(
			r.Problems,
			strings.ToValidUTF8(fmt.Sprintf("line %d, %.60q: %.200s", p.Line, cmp.Or(p.Summary, p.UID), p.Why), "?"),
		)
	}
	r.Name = name
	r.Times, err = c.MarshalBinary()
	return r, err
}
