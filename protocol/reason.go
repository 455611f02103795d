package protocol

import (
	"cmp"
	"errors"
	"fmt"
)

// A Reason is one word for why a message did not reach an inbox. It is never
// free text, so it cannot carry anything from one side to the other.
type Reason string

// Why a sender voids a number.
const (
	ReasonExpired   Reason = "expired"
	ReasonCancelled Reason = "cancelled"
	ReasonWithdrawn Reason = "withdrawn"
	ReasonLost      Reason = "lost"
	ReasonTooLarge  Reason = "too-large"
)

// Why a message is refused, by either end.
const (
	ReasonMalformed Reason = "malformed"
	ReasonKind      Reason = "kind"
	ReasonLayers    Reason = "layers"
	ReasonLevel     Reason = "level"
	ReasonTier      Reason = "tier"
	ReasonUnsealed  Reason = "unsealed"
	ReasonContact   Reason = "not-a-contact"
	ReasonUnasked   Reason = "unasked"
	ReasonLimit     Reason = "limit"
	ReasonReports   Reason = "reports"
	ReasonStopped   Reason = "stopped"
	ReasonPrincipal Reason = "not-the-principal"
)

// ReasonOther stands for any word from a peer that we do not know.
const ReasonOther Reason = "other"

// heard returns what to make of a reason from a peer, whose own words are never kept.
func (r Reason) heard() Reason {
	switch r {
	case "", ReasonExpired, ReasonCancelled, ReasonWithdrawn, ReasonLost, ReasonTooLarge,
		ReasonMalformed, ReasonKind, ReasonLayers, ReasonLevel, ReasonTier, ReasonUnsealed, ReasonContact, ReasonUnasked, ReasonLimit, ReasonReports,
		ReasonStopped, ReasonPrincipal,
		ReasonGap, ReasonFull, ReasonQuota, ReasonClock:
		return r
	default:
		return ReasonOther
	}
}

// Why a message does not leave. These are never on the wire.
const (
	ReasonBacklog   Reason = "backlog"
	ReasonTopic     Reason = "topic"
	ReasonCalendar  Reason = "calendar"
	ReasonWithheld  Reason = "withheld"
	ReasonTickets   Reason = "tickets"
	ReasonBudget    Reason = "budget"
	ReasonEvaluator Reason = "evaluator"
	ReasonFrozen    Reason = "frozen"
	ReasonHeld      Reason = "held"
	ReasonDenied    Reason = "denied"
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
	ReasonTooLarge:  "it is over the max_payload of the NATS server, and there is no direct path",
	ReasonMalformed: "it is malformed, too large or too deep",
	ReasonKind:      "the receiving daemon does not take this kind of message",
	ReasonLayers:    "its header claims layers that the sender's card does not",
	ReasonLevel:     "the level that the two agents have in common is too low for it",
	ReasonTier:      "its tier may not pass between these two agents",
	ReasonBacklog:   fmt.Sprintf("%d messages are already waiting for this peer", MaxBacklog),
	ReasonUnsealed:  "Tier 3 and 4 content must be sealed",
	ReasonContact:   "only an emergency contact for that condition can be given those facts",
	ReasonUnasked:   "it answers nothing that is still open",
	ReasonLimit:     "the receiving daemon has had too many of this kind from this sender",
	ReasonReports:   "too many reports of that emergency have yet to be acknowledged",
	ReasonFrozen:    "something between the two principals is for the humans, and the agents' talk is frozen until our principal closes that ticket",
	ReasonEvaluator: "the principal's evaluator denied it",
	ReasonStopped:   "the agent is stopped",
	ReasonPrincipal: "only an agent's own principal can resume it",
	ReasonBudget:    "the agent has used up its trust budget, which is there to end runaway loops; its principal has been told, and can refill it",
	ReasonTopic:     "Tier 2 needs a topic, and one of those that this peer's settings list",
	ReasonCalendar:  "free and busy times go only to a peer whose calendar setting is on",
	ReasonWithheld:  "there is no fact of that name that this peer may be given",
	ReasonTickets:   "too many tickets are waiting for the principal already",
	ReasonHeld:      "the principal has to approve it first",
	ReasonDenied:    "the principal did not approve it",
	ReasonGap:       "an earlier message has yet to arrive",
	ReasonFull:      "the receiving agent's inbox is full",
	ReasonQuota:     "the receiving daemon stores no more from this sender",
	ReasonClock:     "the two machines' clocks disagree",
}

// Explain puts r in words that can follow "because".
func (r Reason) Explain() string {
	return cmp.Or(explanations[r], "the peer gave a reason that this version does not know")
}

// UnmarshalText accepts any lower-case word, so that later versions can add some.
func (r *Reason) UnmarshalText(text []byte) error {
	if !isWord(string(text)) {
		return errors.New("a reason is one lower-case word")
	}
	*r = Reason(text)
	return nil
}
