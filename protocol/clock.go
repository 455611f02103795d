package protocol

import (
	"regexp"
	"strconv"
	"strings"
)

// A clock is one end of a [Daily], as somebody typed it.
type clock struct {
	hour, minute int
	half         string // am, pm or empty
	// padded is set for 09:00, and bare for an hour with no minutes.
	padded, bare bool
}

var (
	clockSpellings = strings.NewReplacer(
		"–", "-", "—", "-", "−", "-", "‑", "-", "until", "-", "till", "-", "to", "-",
		"a.m.", "am", "p.m.", "pm", "12noon", "12pm", "noon", "12pm", "midnight", "12am",
	)
	clockPattern = regexp.MustCompile(`^(\d\d?)(?:[:.h]([0-5]\d)|h)?(am|pm)?$`)
)

func parseClock(text string) (c clock, ok bool) {
	parts := clockPattern.FindStringSubmatch(text)
	if parts == nil {
		return c, false
	}
	c.hour, _ = strconv.Atoi(parts[1])
	c.minute, _ = strconv.Atoi(parts[2]) // none is zero
	c.half, c.padded, c.bare = parts[3], parts[1][0] == '0', parts[2] == ""
	if c.half != "" {
		return c, c.twelveHour()
	}
	return c, 60*c.hour+c.minute <= day
}

// twelveHour reports whether c is a time that a twelve-hour clock shows.
func (c clock) twelveHour() bool { return c.hour >= 1 && c.hour <= 12 }

// short reports whether c has an hour of one digit, which is how people write 5:00 for 17:00.
func (c clock) short() bool { return c.hour < 10 && !c.padded }

func (c clock) minutes() int {
	hour := c.hour % 24
	if c.half != "" {
		hour %= 12
	}
	if c.half == "pm" {
		hour += 12
	}
	return 60*hour + c.minute
}

// ambiguous reports whether a person may well have meant the other half of the day.
func ambiguous(start, end clock) bool {
	const earliestMorning = 6 // "2:00-4:00" is seldom meant as the night
	switch {
	case end.half != "" || !end.twelveHour() || !start.twelveHour():
		return false
	case start.half != "", start.bare && end.bare:
		return true
	case end.minutes() < start.minutes():
		return start.short() || end.short()
	default:
		return start.short() && start.hour < earliestMorning
	}
}
