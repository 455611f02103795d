package protocol_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentd/protocol"
)

func TestDailyHoursHoldFromTheirStartToTheirEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := rapid.SliceOfNDistinct(rapid.IntRange(0, 24*60-1), 2, 2, rapid.ID).Draw(t, "minutes")
		parse := func(from, to int) (q protocol.Daily) {
			text := fmt.Sprintf("%02d:%02d-%02d:%02d", from/60, from%60, to/60, to%60)
			if err := q.UnmarshalText([]byte(text)); err != nil || q.String() != text {
				t.Fatalf("%s is read as %s: %v", text, q, err)
			}
			return q
		}
		quiet := parse(m[0], m[1])
		loud := parse(m[1], m[0])
		now := time.Unix(rapid.Int64Range(0, 1<<32).Draw(t, "now"), 0)
		if quiet.Holds(now) == loud.Holds(now) || !quiet.Holds(time.Unix(int64(60*m[0]), 0).UTC()) ||
			(protocol.Daily{}).Holds(now) {
			t.Fatalf("%s is wrong at its start, or at %s", quiet, now)
		}
	})
}
