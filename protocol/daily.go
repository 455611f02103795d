package protocol

import (
	"fmt"
	"strings"
	"time"
)

const day = 24 * 60 // in minutes

var errDaily = Invalid.Errorf("write hours of the day like 22:00-07:00 or 9am-5pm, or off")

// Daily is a part of each day, in minutes after local midnight. The zero Daily is none.
type Daily struct{ from, to int }

// MarshalText implements [encoding.TextMarshaler].
func (d Daily) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads "22:00-07:00", "9am to 5.30pm" or "off". It refuses what could
// mean the morning as well as the afternoon, such as "9:00-5:00".
func (d *Daily) UnmarshalText(text []byte) error {
	*d = Daily{}
	typed := strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
	if typed == "off" {
		return nil
	}
	first, second, _ := strings.Cut(clockSpellings.Replace(typed), "-")
	start, startOK := parseClock(first)
	end, endOK := parseClock(second)
	if !startOK || !endOK {
		return errDaily
	}
	if ambiguous(start, end) {
		return Invalid.Errorf(
			"%.40q could mean the morning or the afternoon; write it like 09:00-17:00, 22:00-07:00 or 9am-5pm", text)
	}
	from, to := start.minutes(), end.minutes()
	if start.twelveHour() && start.half == "" && end.half != "" && !start.padded {
		// In "6-9pm" and "9-5pm" the start is the last such time before the end.
		if other := (from + day/2) % day; (to-other+day-1)%day < (to-from+day-1)%day {
			from = other
		}
	}
	if from == to {
		return errDaily
	}
	*d = Daily{from, to}
	return nil
}

// Describe puts d in words: "from 22:00 until 07:00 the next day".
func (d Daily) Describe() string {
	from, to, _ := strings.Cut(d.String(), "-")
	switch {
	case d == Daily{}:
		return "off"
	case d.to == 0:
		return "from " + from + " until midnight"
	case d.to < d.from:
		return "from " + from + " until " + to + " the next day"
	default:
		return "from " + from + " until " + to
	}
}

func (d Daily) String() string {
	if d == (Daily{}) {
		return "off"
	}
	return fmt.Sprintf("%02d:%02d-%02d:%02d", d.from/60, d.from%60, d.to/60, d.to%60)
}

// Holds reports whether the clock on the wall, in now's zone, is within d.
func (d Daily) Holds(now time.Time) bool {
	return (minute(now)-d.from+day)%day < (d.to-d.from+day)%day
}

func minute(t time.Time) int { return 60*t.Hour() + t.Minute() }
