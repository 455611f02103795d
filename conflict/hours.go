package conflict

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentd/protocol"
)

// Hours are when a principal may be booked: any of some lines like "mon-fri 18:00-22:00".
type Hours []hoursLine

type hoursLine struct {
	days  weekdays
	daily protocol.Daily
	whole bool // a Daily cannot say so
}

// holds reports whether a time lies within these hours. Hours that run past midnight belong to the day on
// which they began.
func (l hoursLine) holds(t time.Time) bool {
	if l.daily.Holds(t) && t.Format("15:04") < l.daily.String()[:len("15:04")] {
		return l.days[(t.Weekday()+6)%7]
	}
	return l.days[t.Weekday()] && (l.whole || l.daily.Holds(t))
}

// DefaultHours hold until a principal sets their own.
var DefaultHours = []string{"09:00-22:00"}

// ParseHours reads lines. One with no days is for every day, and "off" alone is never.
func ParseHours(lines []string) (hours Hours, err error) {
	if len(lines) == 0 {
		return nil, protocol.Invalid.Errorf(`give at least one line, like "mon-fri 18:00-22:00", or "off" for never`)
	}
	if len(lines) == 1 && strings.EqualFold(strings.TrimSpace(lines[0]), "off") {
		return nil, nil
	}
	for _, text := range lines {
		line, err := parseHoursLine(strings.ToLower(strings.Join(strings.Fields(text), " ")))
		if err != nil {
			return nil, protocol.Invalid.Errorf("%.64q cannot be read: %w", text, err)
		}
		hours = append(hours, line)
	}
	return hours, nil
}

var (
	timesStart = regexp.MustCompile(`\d|noon|midnight|all day`)
	wholeDay   = regexp.MustCompile(`^(all day|0?0[:.]00 ?(-|–|to) ?24[:.]00)$`)
)

func parseHoursLine(text string) (line hoursLine, err error) {
	at := timesStart.FindStringIndex(text)
	if at == nil {
		return line, errors.New(`write the days and then the hours, like "mon-fri 18:00-22:00"`)
	}
	days, times := text[:at[0]], text[at[0]:]
	if line.days, err = parseDays(days); err != nil {
		return line, err
	}
	if wholeDay.MatchString(times) {
		line.whole = true
		return line, nil
	}
	err = line.daily.UnmarshalText([]byte(times))
	return line, err
}

// Describe puts h in words: "Monday and Friday from 18:00 until 22:00".
func (h Hours) Describe() string {
	if len(h) == 0 {
		return "never"
	}
	lines := make([]string, len(h))
	for i, line := range h {
		lines[i] = line.days.describe() + " " + line.daily.Describe()
		if line.whole {
			lines[i] = line.days.describe() + ", all day"
		}
	}
	return strings.Join(lines, "; ")
}

// Allow reports whether the time from start to end, which is short, lies within h.
func (h Hours) Allow(start, end time.Time) bool {
	within := func(t time.Time) bool {
		return slices.ContainsFunc(h, func(l hoursLine) bool { return l.holds(t) })
	}
	return within(start) && within(end.Add(-time.Minute))
}
