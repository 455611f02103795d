package protocol

import (
	"errors"
	"fmt"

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

	// Stall is why the receiver did not take the next message.
	Stall Reason `json:"stall,omitzero"`

	// Greeting asks for whatever is unsettled, and for a receipt in return.
	Greeting bool `json:"greeting,omitzero"`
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
	for _, rejection := range r.Rejected {
		if rejection.Seq <= previous || rejection.Seq > r.Through || rejection.Reason == "" {
			return Receipt{}, errors.New("the receipt's rejections are out of order")
		}
		previous = rejection.Seq
	}
	return r, nil
}

// A Reason is one word for why a message did not reach an inbox. It is never
// free text, so it cannot carry anything from one side to the other.
type Reason string

// Why a sender voids a number.
const (
	ReasonExpired   Reason = "expired"
	ReasonCancelled Reason = "cancelled"
	ReasonWithdrawn Reason = "withdrawn"
	ReasonLost      Reason = "lost"
)

// Why a message is refused, by either end.
const (
	ReasonMalformed Reason = "malformed"
	ReasonKind      Reason = "kind"
	ReasonLayers    Reason = "layers"
	ReasonLevel     Reason = "level"
	ReasonTier      Reason = "tier"
	ReasonBacklog   Reason = "backlog"
)

// Why a receiver stalls. The message keeps its number and is offered again.
const (
	ReasonGap   Reason = "gap"
	ReasonFull  Reason = "full"
	ReasonQuota Reason = "quota"
	ReasonClock Reason = "clock"
)

var explanations = map[Reason]string{
	ReasonExpired:   "its deadline passed",
	ReasonCancelled: "it was cancelled",
	ReasonWithdrawn: "the relationship no longer allows it",
	ReasonLost:      "the sender no longer has it",
	ReasonMalformed: "it is malformed, too large or too deep",
	ReasonKind:      "the receiving daemon does not take this kind of message",
	ReasonLayers:    "its header claims layers that the sender's card does not",
	ReasonLevel:     "the level that the two agents have in common is too low for it",
	ReasonTier:      "its tier may not pass between these two agents",
	ReasonBacklog:   fmt.Sprintf("%d messages are already waiting for this peer", MaxBacklog),
	ReasonGap:       "an earlier message has yet to arrive",
	ReasonFull:      "the receiving agent's inbox is full",
	ReasonQuota:     "the receiving daemon stores no more from this sender",
	ReasonClock:     "the two machines' clocks disagree",
}

// Explain puts r in words that can follow "because".
func (r Reason) Explain() string {
	if explanation, ok := explanations[r]; ok {
		return explanation
	}
	return fmt.Sprintf("the peer said %q", string(r))
}

// UnmarshalText accepts any lower-case word, so that later versions can add some.
func (r *Reason) UnmarshalText(text []byte) error {
	if !isWord(string(text)) {
		return errors.New("a reason is one lower-case word")
	}
	*r = Reason(text)
	return nil
}
