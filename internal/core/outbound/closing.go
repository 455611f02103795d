package outbound

import (
	"slices"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// A Closing reports whether body is a closing word: one that only says how something has ended.
// Cancelling such a message would undo nothing and leave the peer waiting, so it stays queued.
//
// If the peer learns of the matter from messages of ours, openings lists them. Once
// those are withdrawn the peer waits for nothing, and the closing word can go too.
type Closing[T courier.Body] func(tx *store.Tx, body T) (closes bool, openings []protocol.MessageID)

// Always is the [Closing] of a kind whose every message is a closing word.
func Always[T courier.Body](*store.Tx, T) (bool, []protocol.MessageID) { return true, nil }

// Closes declares which messages of this kind are closing words. Call it before the first transaction.
func (s Sender[T]) Closes(closing Closing[T]) {
	k := s.outbound.kinds[s.kind.Name]
	k.closing = func(tx *store.Tx, body courier.Body) (bool, []protocol.MessageID) { return closing(tx, body.(T)) }
	s.outbound.kinds[s.kind.Name] = k
}

// Stays reports whether a queued message is a closing word that cannot be cancelled.
// Along says which other queued messages are being cancelled with it.
func (g *Outbound) Stays(tx *store.Tx, ref courier.Ref, along func(protocol.MessageID) bool) bool {
	entry, _ := journal.At(tx, ref.Index(tx)).Entry()
	closing := g.kinds[entry.Kind].closing
	if closing == nil {
		return false
	}
	d, err := g.queuedDraft(tx, ref)
	if err != nil {
		return false
	}
	closes, openings := closing(tx, d.body)
	neverArrives := func(id protocol.MessageID) bool {
		o, found := g.Locate(tx, id)
		if !found || o.Reason != "" || o.Ref.Peer() != ref.Peer() {
			return false
		}
		state := g.courier.Status(tx, o.Ref).State
		return !state.Arrived() && (state != protocol.Queued || along(o.ID))
	}
	return closes && !slices.ContainsFunc(openings, neverArrives)
}

// WithTheRest is for [Outbound.Stays] when the whole queue is being cancelled.
func WithTheRest(protocol.MessageID) bool { return true }

// spares returns which messages a withdrawal for that reason must leave queued.
func (g *Outbound) spares(why protocol.Reason) func(*store.Tx, courier.Ref) bool {
	alone := func(protocol.MessageID) bool { return false } // an opening that goes too has gone by now
	return func(tx *store.Tx, ref courier.Ref) bool {
		return why == protocol.ReasonCancelled && g.Stays(tx, ref, alone)
	}
}
