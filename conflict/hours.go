package conflict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/protocol"
)

// Hours are when a principal may be booked: any of some lines like "mon-fri 18:00-22:00".
type Hours []hoursLine

type hoursLine struct {
	days  [7]bool
	daily protocol.Daily
	whole bool // a Daily cannot say so
}

// holds counts hours past midnight to the day on which they began.
func (l hoursLine) holds(t time.Time) bool {
	if l.daily.Holds(t) && t.Format("15:04") < l.daily.String()[:len("15:04")] {
		return l.days[(t.Weekday()+6)%7]
	}
	return l.days[t.Weekday()] && (l.whole || l.daily.Holds(t))
}

// DefaultHours hold until a principal sets their own.
var DefaultHours = []string{"09:00-22:00"}

var dayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// ParseHours reads lines. One with no days is for every day.
func ParseHours(lines []string) (hours Hours, err error) {
	for _, text := range lines {
		var line hoursLine
		at := max(0, strings.IndexAny(text, "0123456789"))
		line.whole = strings.TrimSpace(text[at:]) == "00:00-24:00"
		if err := line.daily.UnmarshalText([]byte(text[at:])); err != nil && !line.whole {
			return nil, protocol.Invalid.Errorf("write %.64q like \"mon-fri 18:00-22:00\", \"sat,sun 10:00-20:00\" or 09:00-17:00", text)
		}
		for span := range strings.SplitSeq(cmp.Or(strings.TrimSpace(text[:at]), "sun-sat"), ",") {
			from, to, _ := strings.Cut(span, "-")
			first, firstErr := parseDay(from)
			last, lastErr := parseDay(cmp.Or(to, from))
			if err := cmp.Or(firstErr, lastErr); err != nil {
				return nil, err
			}
			for i := range (last-first+7)%7 + 1 {
				line.days[(first+i)%7] = true
			}
		}
		hours = append(hours, line)
	}
	return hours, nil
}

func parseDay(name string) (int, error) {
	name, err := protocol.Choose("day", fmt.Sprintf("%.3s", strings.TrimSpace(name)), dayNames)
	return slices.Index(dayNames, name), err
}

// Allow reports whether the time from start to end, which is short, lies within h.
func (h Hours) Allow(start, end time.Time) bool {
	within := func(t time.Time) bool {
		return slices.ContainsFunc(h, func(l hoursLine) bool { return l.holds(t) })
	}
	return within(start) && within(end.Add(-time.Minute))
}
