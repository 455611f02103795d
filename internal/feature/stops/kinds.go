package stops

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/protocol"
	"agentd/safetystop"
)

var (
	stopKind = courier.Kind{
		Name: "stop", Type: protocol.Request, Lane: protocol.Stop,
		Discord: client.AskedStop,
	}
	resumeKind = courier.Kind{
		Name: "resume", Type: protocol.Request, Lane: protocol.Stop,
		Discord: courier.Unseen,
	}
	standingKind = courier.Kind{
		Name: "standing", Type: protocol.Response, Lane: protocol.Stop,
		Discord: courier.Unseen,
	}
)

// maxNamed bounds the stops that one message names.
const maxNamed = 256

// An order is a stop on its way to a peer. A pause gives its length and not its end, so the two clocks
// need not agree.
type order struct {
	State  safetystop.State `json:"state" screen:"no: it is one of two words"`
	Why    safetystop.Why   `json:"why" screen:"no: it is one of five words"`
	Millis int64            `json:"milliseconds,omitzero"`
}

func (o order) Validate() error {
	if !o.State.Exceeds(safetystop.Running) || !slices.Contains(safetystop.Whys, o.Why) || o.Millis < 0 {
		return errors.New("the stop is neither a halt nor a pause, or its cause is unknown")
	}
	return nil
}

func (o order) length() time.Duration {
	return time.Duration(min(o.Millis, safetystop.MaxPeerPause.Milliseconds())) * time.Millisecond
}

func (o order) Describe() string {
	return fmt.Sprintf("Asks that the agent be %s (%s).", o.State, o.Why)
}

// A resumption clears the stops that it names. It counts only under the signature of the recipient's own principal.
type resumption struct {
	Stops []protocol.MessageID `json:"stops"`
}

func (r resumption) Validate() error {
	if len(r.Stops) > maxNamed {
		return errors.New("the resume names too many stops")
	}
	return nil
}

func (resumption) Describe() string { return "Resumes the agent." }

// A standing acknowledges a stop or a resume, once that is on disk.
type standing struct {
	// State is what a stop did, or what a resume left.
	State safetystop.State `json:"state" screen:"no: it is one of three words"`
	Gated bool             `json:"gated"`
	// Halted is set if the agent is halted by a stop that the asker may know of, whatever this one did.
	Halted bool `json:"halted,omitzero"`
	// Holding goes only to another agent of the same principal.
	Holding []holding `json:"holding,omitempty"`
}

// holding is a stop that is in force, and for how long it has been.
type holding struct {
	ID     protocol.MessageID `json:"id"`
	Millis int64              `json:"milliseconds"`
}

func (s standing) Validate() error {
	if !slices.Contains(safetystop.States, s.State) || len(s.Holding) > maxNamed {
		return errors.New("the state is unknown, or has too many stops")
	}
	return nil
}

func (s standing) Describe() string { return fmt.Sprintf("Acknowledges: the agent is %s.", s.State) }
