package protocol

import (
	"fmt"
	"strings"
	"time"
)

// Daily is a part of each day, in minutes after local midnight. The zero Daily is none.
type Daily struct{ from, to int }

// MarshalText implements [encoding.TextMarshaler].
func (d Daily) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads "22:00-07:00" or "off".
func (d *Daily) UnmarshalText(text []byte) error {
	if *d = (Daily{}); strings.EqualFold(string(text), "off") {
		return nil
	}
	from, to, _ := strings.Cut(strings.NewReplacer("–", "-", " ", "", "24:00", "00:00").Replace(string(text)), "-")
	start, startErr := time.Parse("15:04", from)
	end, endErr := time.Parse("15:04", to)
	if startErr != nil || endErr != nil || start.Equal(end) {
		return Invalid.Errorf("write hours of the day like 22:00-07:00, or off")
	}
	*d = Daily{minute(start), minute(end)}
	return nil
}

func (d Daily) String() string {
	if d == (Daily{}) {
		return "off"
	}
	return fmt.Sprintf("%02d:%02d-%02d:%02d", d.from/60, d.from%60, d.to/60, d.to%60)
}

// Holds reports whether the clock on the wall, in now's zone, is within d.
func (d Daily) Holds(now time.Time) bool {
	const day = 24 * 60
	return (minute(now)-d.from+day)%day < (d.to-d.from+day)%day
}

func minute(t time.Time) int { return 60*t.Hour() + t.Minute() }
