package protocol

import (
	"errors"

	"github.com/go-json-experiment/json"
)

// A Receipt tells a sender what is on the receiver's disk, for one lane.
type Receipt struct {
	Lane Lane `json:"lane"`

	// Stream, in a receipt that answers a run, is that run's stream. Its
	// messages numbered above From, up to and including Through, are
	// delivered unless they are in Rejected.
	Stream   Stream      `json:"stream,omitzero"`
	From     uint64      `json:"from,omitzero"`
	Through  uint64      `json:"through,omitzero"`
	Rejected []Rejection `json:"rejected,omitempty"`

	// Last is the latest message stored, and Unread the oldest that the agent
	// has yet to acknowledge. All before Unread has been read; with no Unread,
	// all up to Last.
	Last   MessageID `json:"last,omitzero"`
	Unread MessageID `json:"unread,omitzero"`

	// Read is set if the agent has just acknowledged something. What the daemon
	// deals with by itself moves Unread too, and says nothing of the agent.
	Read bool `json:"read,omitzero"`
	// Stall is why the receiver did not take the next message.
	Stall Reason `json:"stall,omitzero"`

	// Greeting asks for whatever is unsettled, and for a receipt in return.
	Greeting bool `json:"greeting,omitzero"`
	// Checkpoint is its sender's latest, encrypted, for the other side to keep.
	// Witnessed is the one that its sender keeps for the other side, or one
	// zero byte if it has none. Only a receipt that answers no run has it.
	Checkpoint Bytes `json:"checkpoint,omitzero"`
	Witnessed  Bytes `json:"witnessed,omitzero"`
	// Settled is as in [Run], for the messages that go the other way.
	Settled MessageID `json:"settled,omitzero"`
}

// A Rejection is a number that was used up without reaching the inbox.
type Rejection struct {
	Seq    uint64 `json:"seq"`
	Reason Reason `json:"reason"`
}

// ParseReceipt decodes and checks the payload of a receipt.
func ParseReceipt(payload []byte) (Receipt, error) {
	var r Receipt
	if err := json.Unmarshal(payload, &r); err != nil {
		return Receipt{}, err
	}
	if r.From > r.Through || r.Through > MaxSeq || len(r.Rejected) > MaxRejections {
		return Receipt{}, errors.New("the receipt is out of range")
	}
	previous := r.From
	for i, rejection := range r.Rejected {
		if rejection.Seq <= previous || rejection.Seq > r.Through || rejection.Reason == "" {
			return Receipt{}, errors.New("the receipt's rejections are out of order")
		}
		previous, r.Rejected[i].Reason = rejection.Seq, rejection.Reason.heard()
	}
	r.Stall = r.Stall.heard()
	return r, nil
}
