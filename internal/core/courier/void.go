package courier

import (
	"slices"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// An Event is something other than plain delivery that happens to a queued message.
type Event int

// The events. A message is voided or rejected, and TooLate may follow the first.
const (
	Voided Event = iota
	Rejected
	TooLate // it had left before it was voided, and was delivered
)

// An Owner decides what the courier carries, and hears what becomes of it.
type Owner struct {
	// Ended runs in the transaction of the event, once the queue is up to date, so it may queue more.
	Ended func(tx *store.Tx, ref Ref, event Event, why protocol.Reason)
	// Allows is asked in a [Courier.Review] whether a message may still leave.
	Allows func(tx *store.Tx, ref Ref) bool
}

// SetOwner sets the courier's single owner. Call it before [Courier.Start].
func (c *Courier) SetOwner(o Owner) { c.owner = o }

// Void withdraws a queued message, and reports whether it was still queued. Its
// number is sent empty, so that it blocks nothing.
func (c *Courier) Void(tx *store.Tx, ref Ref, why protocol.Reason) bool {
	if c.Status(tx, ref).State != protocol.Queued {
		return false
	}
	q, _ := c.queues.Get(tx, ref.route.key())
	q.Waiting--
	c.voids++
	c.queues.Put(tx, ref.route.key(), q)
	c.setFailure(tx, ref, failure{Void: why})
	c.journal.Note(tx, transcripts.Entry{Event: transcripts.Voided, Peer: ref.Peer(), Message: ref.ID, Reason: why},
		"A message of ours was withdrawn, because %s.", why.Explain())
	if why == protocol.ReasonExpired {
		c.alerts.Raise(
			tx,
			ref.Peer(),
			string(why),
			"No receipt for message %s came from %s before its deadline. Unless it had left already, it will never arrive.",
			ref.ID,
			c.peers.Name(tx, ref.Peer()),
		)
	}
	c.owner.Ended(tx, ref, Voided, why)
	return true
}

// CountVoids runs fn, which must be part of a write, and returns how many messages were voided
// meanwhile. That takes in those which the end of another message took with it.
func (c *Courier) CountVoids(fn func()) int {
	before := c.voids
	fn()
	return c.voids - before
}

func (c *Courier) setFailure(tx *store.Tx, ref Ref, f failure) {
	c.failures.Put(tx, ref.route.at(ref.position), f)
	s := c.sender(tx, ref.route)
	tx.OnCommit(func() {
		s.with(func(w *window) { w.troubled = max(w.troubled, ref.position) })
		s.changed.Fire()
	})
}

// Page bounds the messages on one lane that one transaction looks at.
const Page = 1024

// VoidBefore voids what is queued for peer on one lane and was logged before an index, except
// what spare names, and returns how much that was. It takes a transaction for each page.
func (c *Courier) VoidBefore(
	peer protocol.ID, lane protocol.Lane, index uint64, why protocol.Reason, spare func(*store.Tx, Ref) bool,
) (int, error) {
	r := route{peer, lane}
	var after uint64
	total := 0
	for {
		voided, finished := 0, false
		err := c.db.Update(func(tx *store.Tx) error {
			page := c.waiting(tx, r, after, Page)
			page = slices.DeleteFunc(page, func(s slot) bool { return s.index >= index })
			voided = c.CountVoids(func() {
				for _, s := range page {
					after = s.position
					if !spare(tx, s.ref(r)) {
						c.Void(tx, s.ref(r), why)
					}
				}
			})
			finished = len(page) < Page
			return nil
		})
		if err != nil {
			return total, err
		}
		total += voided
		if finished {
			return total, nil
		}
	}
}

// expire voids the queued messages on r whose deadline is not after now, and
// works out when the next one is due.
func (c *Courier) expire(r route, now protocol.Time) (err error) {
	var after uint64
	due := now.Add(protocol.MaxAge)
	for finished := false; !finished && err == nil; {
		err = c.db.Update(func(tx *store.Tx) error {
			page := c.waiting(tx, r, after, Page)
			before, _ := c.queues.Get(tx, r.key())
			for _, s := range page {
				after = s.position
				if s.deadline > now {
					due = min(due, s.deadline)
				} else {
					c.Void(tx, s.ref(r), protocol.ReasonExpired)
				}
			}
			q, _ := c.queues.Get(tx, r.key())
			finished = len(page) < Page && q.Numbered == before.Numbered // an ending may queue another
			if finished {
				c.setDue(tx, r, due)
			}
			return nil
		})
	}
	return err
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
