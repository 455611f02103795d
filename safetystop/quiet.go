package safetystop

import (
	"fmt"
	"strings"
	"time"

	"agentd/protocol"
)

// Quiet is the part of each day in which an agent is not woken, in minutes
// after local midnight. The zero Quiet is none.
type Quiet struct{ from, to int }

// MarshalText implements [encoding.TextMarshaler].
func (q Quiet) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalText reads "22:00-07:00" or "off".
func (q *Quiet) UnmarshalText(text []byte) error {
	if *q = (Quiet{}); strings.EqualFold(string(text), "off") {
		return nil
	}
	from, to, _ := strings.Cut(strings.NewReplacer("–", "-", " ", "").Replace(string(text)), "-")
	start, startErr := time.Parse("15:04", from)
	end, endErr := time.Parse("15:04", to)
	if startErr != nil || endErr != nil || start.Equal(end) {
		return protocol.Invalid.Errorf("write quiet hours like 22:00-07:00, or off")
	}
	*q = Quiet{minute(start), minute(end)}
	return nil
}

func (q Quiet) String() string {
	if q == (Quiet{}) {
		return "off"
	}
	return fmt.Sprintf("%02d:%02d-%02d:%02d", q.from/60, q.from%60, q.to/60, q.to%60)
}

// Holds reports whether the clock on the wall, in now's zone, is within q.
func (q Quiet) Holds(now time.Time) bool {
	const day = 24 * 60
	return (minute(now)-q.from+day)%day < (q.to-q.from+day)%day
}

func minute(t time.Time) int { return 60*t.Hour() + t.Minute() }
