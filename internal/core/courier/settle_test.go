package courier_test

import (
	"slices"
	"testing"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/testkit/coretest"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

type event struct {
	seq   uint64
	event courier.Event
	why   protocol.Reason
}

// A line is two couriers, with the test as their owner. Bob rejects the text "no".
type line struct {
	*World
	alice, bob *coretest.Core
	events     []event
	taken      []string
	allows     func(courier.Ref) bool
}

func newLine(w *World) *line {
	l := &line{World: w}
	l.alice, l.bob = coretest.Pair(w, func(c *coretest.Core) {
		c.Courier.SetOwner(courier.Owner{
			Ended: func(_ *store.Tx, ref courier.Ref, e courier.Event, why protocol.Reason) {
				l.events = append(l.events, event{ref.ID.Seq(), e, why})
			},
			Allows: func(_ *store.Tx, ref courier.Ref) bool { return l.allows(ref) },
		})
		courier.Handle(c.Courier, coretest.TextKind, courier.Handler[coretest.Text]{
			Admit: func(_ *store.Tx, _ courier.Delivery, t coretest.Text) protocol.Reason {
				return map[string]protocol.Reason{"no": protocol.ReasonLimit}[t.Words]
			},
			Take: func(_ *store.Tx, _ courier.Delivery, t coretest.Text) error {
				l.taken = append(l.taken, t.Words)
				return nil
			},
		})
	})
	return l
}

func (l *line) queue(by protocol.Time, texts ...string) (refs []courier.Ref) {
	l.alice.Update(func(tx *store.Tx, peer peers.Peer) {
		for _, text := range texts {
			m := l.Message(coretest.TextKind.Name, protocol.TierOpen, coretest.Text{Words: text})
			m.By = by
			encoded, err := m.Encode()
			tx.Fail(err)
			out := courier.Outgoing{
				Kind:    coretest.TextKind,
				Level:   protocol.LevelMessages,
				Message: m,
				Encoded: encoded,
			}
			refs = append(refs, l.alice.Courier.Enqueue(tx, peer.ID(), out))
		}
	})
	l.Settle(time.Millisecond)
	return refs
}

func (l *line) void(refs ...courier.Ref) {
	l.alice.Update(func(tx *store.Tx, _ peers.Peer) {
		for _, ref := range refs {
			l.alice.Courier.Void(tx, ref, protocol.ReasonCancelled)
		}
	})
}

// finish mends the network, and checks that the queue empties.
func (l *line) finish(refs []courier.Ref) (states []protocol.State) {
	l.alice.Deaf.Store(false)
	l.bob.Deaf.Store(false)
	l.Settle(time.Minute)
	var undelivered int
	l.alice.Update(func(tx *store.Tx, peer peers.Peer) {
		undelivered = l.alice.Courier.Undelivered(tx, peer.ID())
		for _, ref := range refs {
			states = append(states, l.alice.Courier.Status(tx, ref).State)
		}
	})
	Equal(l.World, "undelivered", undelivered, 0)
	return states
}

func TestTheOwnerHearsOnceOfAllButDelivery(t *testing.T) {
	Run(t, 0, func(w *World) {
		l := newLine(w)
		l.bob.Deaf.Store(true)
		refs := l.queue(0, "one", "no", "cancelled", "two")
		refs = append(refs, l.queue(protocol.At(time.Now().Add(time.Second)), "late")...)
		l.void(refs[2], refs[2])
		w.Settle(2 * time.Second)
		Equal(w, "the states", l.finish(refs),
			[]protocol.State{protocol.Read, protocol.Rejected, protocol.Cancelled, protocol.Read, protocol.Expired})
		Equal(w, "taken", l.taken, []string{"one", "two"})
		Equal(w, "the events", l.events, []event{
			{3, courier.Voided, protocol.ReasonCancelled}, {5, courier.Voided, protocol.ReasonExpired},
			{2, courier.Rejected, protocol.ReasonLimit},
		})
	})
}

func TestOnlyAReceiptHasTheLastWord(t *testing.T) {
	Run(t, 0, func(w *World) {
		l := newLine(w)
		l.alice.Deaf.Store(true)
		refs := l.queue(0, "one", "no")
		l.void(refs...)
		Equal(w, "the states", l.finish(refs), []protocol.State{protocol.Read, protocol.Rejected})
		Equal(w, "the events after the two voids", l.events[2:], []event{{1, courier.TooLate, ""}})
	})
}

func TestALongReviewTakesPagesAndNothingLeavesMeanwhile(t *testing.T) {
	Run(t, 0, func(w *World) {
		l := newLine(w)
		l.bob.Deaf.Store(true)
		const kept = courier.Page + 50
		l.queue(0, slices.Repeat([]string{"text"}, courier.Page+100)...)
		l.allows = func(ref courier.Ref) bool { return ref.ID.Seq() == kept }
		var atOnce int
		l.alice.Update(func(tx *store.Tx, peer peers.Peer) { atOnce = l.alice.Courier.Review(tx, peer.ID()) })
		Equal(w, "voided in the caller's transaction", atOnce, courier.Page)
		l.finish(nil)
		Equal(w, "taken", len(l.taken), 1)
		Equal(w, "voided in all", len(l.events), courier.Page+99)
	})
}
