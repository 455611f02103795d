package courier

import (
	"math"
	"time"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/transcripts"
)

// Void withdraws a queued message, and reports whether it was still queued. Its
// number is sent empty, so that it blocks nothing.
func (c *Courier) Void(tx *store.Tx, ref Ref, why protocol.Reason) bool {
	if c.Status(tx, ref).State != protocol.Queued {
		return false
	}
	q, _ := c.queues.Get(tx, ref.route.key())
	q.Waiting--
	c.queues.Put(tx, ref.route.key(), q)
	c.setFailure(tx, ref, failure{Void: why})
	c.journal.Note(tx, transcripts.Entry{Event: transcripts.Voided, Peer: ref.Peer(), Message: ref.ID, Reason: why},
		"A message of ours was withdrawn, because %s.", why.Explain())
	if why == protocol.ReasonExpired {
		c.alerts.Raise(tx, ref.Peer(), string(why), "No receipt for message %s came from %s before its deadline. Unless it had left already, it will never arrive.",
			ref.ID, c.peers.Name(tx, ref.Peer()))
	}
	return true
}

func (c *Courier) setFailure(tx *store.Tx, ref Ref, f failure) {
	c.failures.Put(tx, ref.route.at(ref.position), f)
	s := c.sender(tx, ref.route)
	tx.OnCommit(func() {
		s.with(func(w *window) { w.troubled = max(w.troubled, ref.position) })
		s.changed.Fire()
	})
}

// VoidLane voids everything queued for peer on one lane, and returns how much
// that was. It takes several transactions, so that it holds up nothing else.
func (c *Courier) VoidLane(peer protocol.ID, lane protocol.Lane, why protocol.Reason) (int, error) {
	return c.sweep(route{peer, lane}, why, math.MaxInt64)
}

// A Delayer is a feature that keeps messages back for a while before it queues them.
type Delayer interface {
	// Delayed lists those for peer. They have no id yet.
	Delayed(tx *store.Tx, peer protocol.ID) []client.Queued
	// Withdraw takes them back, and returns how many that was.
	Withdraw(tx *store.Tx, peer protocol.ID) int
}

// SetDelayer names the one that there is. Call it before [Courier.Start].
func (c *Courier) SetDelayer(d Delayer) { c.delayer = d }

// Delayed returns what is kept back for any peer.
func (c *Courier) Delayed(tx *store.Tx) (list []client.Queued) {
	for _, peer := range c.peers.List(tx) {
		list = append(list, c.delayer.Delayed(tx, peer.ID())...)
	}
	return list
}

// Cancel voids everything queued on those lanes, for every peer.
func (c *Courier) Cancel(lanes ...protocol.Lane) (cancelled int, err error) {
	list, err := store.Write(c.db, func(tx *store.Tx) ([]peers.Peer, error) {
		list := c.peers.List(tx)
		for _, peer := range list {
			cancelled += c.delayer.Withdraw(tx, peer.ID())
		}
		return list, nil
	})
	for _, peer := range list {
		for _, lane := range lanes {
			n, err := c.VoidLane(peer.ID(), lane, protocol.ReasonCancelled)
			if cancelled += n; err != nil {
				return cancelled, err
			}
		}
	}
	return cancelled, err
}

// sweepPage bounds the messages looked at in one transaction.
const sweepPage = 2048

// sweep voids the queued messages on r whose deadline is not after cutoff, and
// works out when the next one is due.
func (c *Courier) sweep(r route, why protocol.Reason, cutoff protocol.Time) (voided int, err error) {
	var after uint64
	due := protocol.At(time.Now()).Add(protocol.MaxAge)
	for finished := false; !finished && err == nil; {
		err = c.db.Update(func(tx *store.Tx) error {
			page := c.waiting(tx, r, after, sweepPage)
			for _, s := range page {
				if after = s.position; s.deadline > cutoff {
					due = min(due, s.deadline)
				} else if c.Void(tx, s.ref(r), why) {
					voided++
				}
			}
			if finished = len(page) < sweepPage; finished {
				c.setDue(tx, r, due)
			}
			return nil
		})
	}
	return voided, err
}

func (c *Courier) setDue(tx *store.Tx, r route, due protocol.Time) {
	s := c.sender(tx, r)
	if q, _ := c.queues.Get(tx, r.key()); q.Waiting == 0 {
		due = 0
	} else {
		q.Due = int64(due)
		c.queues.Put(tx, r.key(), q)
	}
	tx.OnCommit(func() { s.update(func(w *window) { w.due = due }) })
}
