// Package outbound is the one way out. Whatever a feature sends to a peer
// passes [Gate.Submit], inside the transaction that would store it.
package outbound

import (
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/internal/courier"
	"agentd/internal/journal"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// A Gate decides what may leave.
type Gate struct {
	journal *journal.Journal
	peers   *policy.Peers
	courier *courier.Courier
}

// New returns the gate in front of c.
func New(j *journal.Journal, peers *policy.Peers, c *courier.Courier) *Gate {
	return &Gate{j, peers, c}
}

// A Sender makes drafts of one kind of message.
type Sender[T courier.Body] struct{ kind courier.Kind }

// Register declares a kind of message: handler gets those that arrive, and the
// result makes those that leave.
func Register[T courier.Body](g *Gate, kind courier.Kind, handler courier.Handler[T]) Sender[T] {
	courier.Handle(g.courier, kind, handler)
	return Sender[T]{kind}
}

// A Draft is a well-formed message that has yet to pass the gate.
type Draft struct{ out courier.Outgoing }

// Draft checks and encodes a message with the given body. The caller sets m's
// tier and whatever else it needs. Call it outside the store's writer.
func (s Sender[T]) Draft(m protocol.Message, body T) (Draft, error) {
	if err := body.Validate(); err != nil {
		return Draft{}, err
	}
	if s.kind.Type == protocol.Response && m.ReplyTo.IsZero() {
		return Draft{}, errors.New("a response must name what it answers")
	}
	var err error
	if m.Body, err = json.Marshal(body); err != nil {
		return Draft{}, err
	}
	m.Kind, m.Time = s.kind.Name, protocol.At(time.Now())
	encoded, err := m.Encode()
	return Draft{courier.Outgoing{Kind: s.kind, Message: m, Encoded: encoded}}, err
}

// An Outcome is the gate's answer. A refusal is not an error, so that its log
// entry commits.
type Outcome struct {
	Ref     courier.Ref
	Refusal protocol.Reason
}

// Submit queues d for peer, or logs why not. Peer must have been read in tx.
func (g *Gate) Submit(tx *store.Tx, peer policy.Peer, d Draft) Outcome {
	kind, terms := d.out.Kind, g.peers.OwnTerms(peer)
	why := terms.Check(kind.Level, d.out.Message.Tier)
	switch {
	case why != "":
	case !slices.Contains(peer.Capability.Kinds, kind.Name):
		why = protocol.ReasonKind
	case g.courier.Backlogged(tx, peer.ID(), kind.Lane):
		why = protocol.ReasonBacklog
	default:
		d.out.Level = terms.Level
		return Outcome{Ref: g.courier.Enqueue(tx, peer.ID(), d.out)}
	}
	// What may not be sent may not be fit to keep either.
	g.journal.Note(tx, transcripts.Entry{Event: transcripts.Refused, Peer: peer.ID(), Kind: kind.Name, Tier: d.out.Message.Tier, Reason: why},
		"A message was not sent, because %s.", why.Explain())
	return Outcome{Refusal: why}
}
