// Package safetystop decides when an agent must stop.
//
// [Stops] add up to a [Standing]: a halt lasts until the agent's own principal
// resumes it, and a pause ends by itself. A [Budget] ends runaway loops.
package safetystop

import (
	"cmp"
	"slices"
	"time"

	"agentd/protocol"
)

// A State is what an agent may do.
type State string

// The states, from the least strict to the most.
const (
	Running State = "running"
	Paused  State = "paused" // only emergencies pass
	Halted  State = "halted"
)

// States lists every state, from the least strict to the most.
var States = []State{Running, Paused, Halted}

// Exceeds reports whether s is stricter than other.
func (s State) Exceeds(other State) bool {
	return slices.Index(States, s) > slices.Index(States, other)
}

// Freezes reports whether nothing may leave on lane.
func (s State) Freezes(lane protocol.Lane) bool {
	return (lane == protocol.Ordinary && s != Running) || (lane == protocol.Emergency && s == Halted)
}

// A Why is all that a stop says about its cause on the wire. Free text would
// be a way past the screen, and past the stop itself.
type Why string

// The causes.
const (
	Requested Why = "requested"
	Runaway   Why = "runaway"
	Unsafe    Why = "unsafe"
	Privacy   Why = "privacy"
	Mistake   Why = "mistake"
)

// Whys lists every cause.
var Whys = []Why{Requested, Runaway, Unsafe, Privacy, Mistake}

// The bounds of a pause.
const (
	DefaultPause = 15 * time.Minute
	MaxPeerPause = 24 * time.Hour
)

// A Stop is one halt or pause.
type Stop struct {
	ID    protocol.MessageID `json:"id"`
	By    protocol.ID        `json:"by,omitzero"` // the peer, or zero if it is local
	State State              `json:"state"`
	Why   Why                `json:"why"`
	Note  string             `json:"note,omitzero"` // it stays on this machine
	Since protocol.Time      `json:"since"`
	Until protocol.Time      `json:"until,omitzero"` // of a pause
}

// Over reports whether s has ended by itself. No clock ends a halt.
func (s Stop) Over(now protocol.Time) bool { return s.State == Paused && now >= s.Until }

// Stops are all that hold an agent. No method changes its receiver.
type Stops []Stop

// Add returns the stops with another. A repeat takes the place of the one
// before it, so that a resume which names that one clears nothing. It keeps
// that one's reason, if it gave any and still holds.
func (ss Stops) Add(stop Stop) Stops {
	var sum Stops
	for _, s := range ss {
		if s.By == stop.By && s.State == stop.State {
			stop.Until = max(stop.Until, s.Until)
			if !s.Over(stop.Since) && (s.Why != Requested || s.Note != "") {
				stop.Why, stop.Note = s.Why, s.Note
			}
		} else {
			sum = append(sum, s)
		}
	}
	return append(sum, stop)
}

// Split returns the stops that match, and the rest.
func (ss Stops) Split(match func(Stop) bool) (matched, rest Stops) {
	for _, s := range ss {
		if match(s) {
			matched = append(matched, s)
		} else {
			rest = append(rest, s)
		}
	}
	return matched, rest
}

// Resume returns the stops that ids name, and those that still hold.
func (ss Stops) Resume(ids []protocol.MessageID) (cleared, rest Stops) {
	return ss.Split(func(s Stop) bool { return slices.Contains(ids, s.ID) })
}

// IDs returns the id of each stop.
func (ss Stops) IDs() (ids []protocol.MessageID) {
	for _, s := range ss {
		ids = append(ids, s.ID)
	}
	return ids
}

// A Standing is what some stops add up to.
type Standing struct {
	State State         `json:"state"`
	Until protocol.Time `json:"until,omitzero"` // of a pause
}

// At returns what the stops add up to.
func (ss Stops) At(now protocol.Time) Standing {
	sum := Standing{State: Running}
	for _, s := range ss {
		if s.State == Halted {
			return Standing{State: Halted}
		}
		if !s.Over(now) {
			sum = Standing{Paused, max(sum.Until, s.Until)}
		}
	}
	return sum
}

// At returns what has become of a standing that was noted earlier.
func (s Standing) At(now protocol.Time) Standing {
	if s.State == Paused && now >= s.Until {
		return Standing{State: Running}
	}
	return s
}

// Stricter returns whichever of the two holds the agent harder, or longer.
func (s Standing) Stricter(other Standing) Standing {
	if other.State.Exceeds(s.State) || (other.State == s.State && other.Until > s.Until) {
		return other
	}
	return s
}

// Err says why an agent cannot act, or is nil if it can.
func (s Standing) Err() error {
	switch s.State {
	case Running:
		return nil
	case Paused:
		return protocol.Resume.After(
			protocol.Stopped.Errorf(
				"the agent is paused until %s; do nothing until then",
				s.Until.Local().Format(time.DateTime),
			),
		)
	default:
		return protocol.Resume.After(
			protocol.Stopped.Errorf("the agent is halted; stop working, and tell its principal"),
		)
	}
}

// Grant returns what comes of a peer's stop, given the most that it may do.
func Grant(asked State, pause time.Duration, most State, now protocol.Time) Standing {
	if asked.Exceeds(most) {
		asked = most
	}
	if asked != Paused {
		return Standing{State: asked}
	}
	return Standing{Paused, now.Add(min(cmp.Or(pause, DefaultPause), MaxPeerPause))}
}
