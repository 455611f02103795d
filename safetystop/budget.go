package safetystop

import (
	"cmp"
	"time"

	"agentd/protocol"
)

// A Mode is how a budget is kept.
type Mode string

// The modes.
const (
	Default Mode = "default" // 120 credits, refilled over a day; at zero, sends are refused
	Strict  Mode = "strict"  // 20 credits and no refill; at zero, the agent is halted
	Shadow  Mode = "shadow"  // as Default, but it only records what it would refuse
	Off     Mode = "off"
)

// Modes lists every mode.
var Modes = []Mode{Default, Strict, Shadow, Off}

const (
	refill = 24 * time.Hour
	// streak is how many sends in a row make a turn.
	streak = 20
)

// Size returns the credits of a full budget.
func (m Mode) Size() int {
	if m == Strict {
		return 20
	}
	return 120
}

// A Budget counts an agent's turns. The zero Budget is a full one, in the default mode.
type Budget struct {
	Mode Mode `json:"mode,omitzero"`
	// Spent is how many credits were used up as of the time As.
	Spent float64       `json:"spent"`
	As    protocol.Time `json:"as"`
	// Read marks the newest thing that the agent had read at its last turn, and
	// Streak counts its sends since.
	Read   uint64 `json:"read"`
	Streak int    `json:"streak"`
	// Refused counts the sends refused since it ran out. It is not zero again
	// until half is back, so that a loop that goes on raises one alert.
	Refused int `json:"refused"`
}

// At returns b refilled up to now. A clock that jumps back refills nothing.
func (b Budget) At(now protocol.Time) Budget {
	b.Mode = cmp.Or(b.Mode, Default)
	size := float64(b.Mode.Size())
	if b.Mode != Strict && now > b.As {
		b.Spent = max(0, b.Spent-size*float64(now-b.As)/float64(refill.Milliseconds()))
	}
	b.As = now
	if b.Spent <= size/2 {
		b.Refused = 0
	}
	return b
}

// Credits returns the whole credits that are left.
func (b Budget) Credits() int { return int(float64(b.Mode.Size()) - b.Spent) }

// Send returns b after one send, and whether it covers that. Read marks the
// newest thing that the agent has read from any peer.
func (b Budget) Send(tier protocol.Tier, read uint64, now protocol.Time) (_ Budget, covered bool) {
	b = b.At(now)
	cost := 0
	if read > b.Read || b.Streak+1 >= streak {
		cost = 1
		if tier >= protocol.TierFamily {
			cost = 3
		}
	}
	if b.Credits() < max(1, cost) {
		b.Refused++
		return b, false
	}
	b.Streak++
	if cost > 0 {
		b.Spent, b.Read, b.Streak = b.Spent+float64(cost), max(b.Read, read), 0
	}
	return b, true
}
