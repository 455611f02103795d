package outbound

import (
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

// A Stage is how far a message had come when it ended.
type Stage int

// The stages.
const (
	// Refused is a draft that [Outbound.Submit] is refusing. Its caller has yet to see that.
	Refused Stage = iota + 1
	// Unapproved is a held draft whose ticket was denied, has expired or is void.
	Unapproved
	// Withdrawn is a queued message that we took back. If it had left already, Arrived follows.
	Withdrawn
	// Rejected is a message that the peer did not take.
	Rejected
	// Arrived is a message that was withdrawn too late, and delivered after all.
	Arrived
)

// An Ending is what became of a message, other than plain delivery. That follows from the
// message's place in its queue, so it costs nothing, and [Outbound.Status] tells it.
type Ending struct {
	Stage Stage
	// Reason is why it did not arrive, or "" if it did.
	Reason protocol.Reason
	// ID is the message's, or its ticket's if it was never queued. A refused one has none.
	ID protocol.MessageID
	// Peer is its recipient, who may have been removed.
	Peer peers.Peer
	// Automatic is set if the daemon sent it with no part for the agent.
	Automatic bool
	// Restored is set if it was withdrawn because the workspace was put back from a copy.
	Restored bool

	outbound *Outbound
	kind     courier.Kind
	// given is the id that the sender's call returned: its ticket's, if it was ever held.
	given    protocol.MessageID
	authored bool
	// read is put off until a kind needs the content, which plain texts do not.
	read func() (Draft, error)
}

// Ended is what a kind of message does when one of its own ends, in the transaction that ends it.
// It brings whatever sent the message, here and at the peer, to a state that waits for it no longer.
type Ended func(*store.Tx, Ending)

// WithBody is the [Ended] of a kind that needs to know what the message said.
// Of one that was erased or is damaged, the agent is told instead.
func WithBody[T courier.Body](fn func(*store.Tx, Ending, protocol.Message, T)) Ended {
	return func(tx *store.Tx, e Ending) {
		d, err := e.read()
		if err != nil {
			TellAgent(tx, e)
			return
		}
		fn(tx, e, d.message, d.body.(T))
	}
}

// NobodyWaits is the [Ended] of a kind whose end changes nothing, and is told to nobody.
func NobodyWaits(*store.Tx, Ending) {}

// Cancelled reports whether the agent or the principal took the message out of the queue.
func (e Ending) Cancelled() bool { return e.Stage == Withdrawn && e.Reason == protocol.ReasonCancelled }

// Denied reports whether the principal denied the message.
func (e Ending) Denied() bool { return e.Reason == protocol.ReasonDenied }

// end is the one place where a kind hears of an ending.
func (g *Outbound) end(tx *store.Tx, e Ending) {
	e.outbound = g
	if k, known := g.kinds[e.kind.Name]; known { // a damaged entry names none
		e.kind = k.Kind
		k.ended(tx, e)
	}
}

// endDraft ends a message that was never queued.
func (g *Outbound) endDraft(tx *store.Tx, peer peers.Peer, d Draft, e Ending) {
	e.Peer, e.kind, e.given = peer, d.kind, e.ID
	e.Automatic, e.authored = d.Automatic || d.Request != nil, d.message.Signature != nil
	e.read = func() (Draft, error) { return d, nil }
	g.end(tx, e)
}

// stages maps what the courier says of a queued message to the stage.
var stages = map[courier.Event]Stage{courier.Voided: Withdrawn, courier.Rejected: Rejected, courier.TooLate: Arrived}

// endQueued hears from the courier of each message that does not simply arrive.
func (g *Outbound) endQueued(tx *store.Tx, ref courier.Ref, event courier.Event, why protocol.Reason) {
	entry, _ := journal.At(tx, ref.Index(tx)).Entry()
	peer, _ := g.peers.Get(tx, ref.Peer())
	e := Ending{
		Stage: stages[event], Reason: why, ID: ref.ID, Peer: peer, Automatic: entry.Automatic,
		Restored: why == protocol.ReasonWithdrawn && g.predatesRestore(tx, ref),
		kind:     courier.Kind{Name: entry.Kind}, given: ref.ID, authored: entry.Authored,
		read: func() (Draft, error) { return g.queuedDraft(tx, ref) },
	}
	if entry.Ticket != (protocol.TicketID{}) {
		basis, _ := g.bases.Get(tx, ref.ID[:])
		e.given, e.Automatic = protocol.MessageID(entry.Ticket), basis.Approval != nil && basis.Approval.Asked
	}
	g.end(tx, e)
}
