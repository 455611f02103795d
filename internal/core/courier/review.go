package courier

import (
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// reviewBytes ends a page of a review early, since the owner reads each message.
const reviewBytes = 4 << 20

// Review voids each message queued for peer that the owner no longer allows. It looks at the first
// page of each lane in tx, and returns how many of those it voided. The rest is done a page at a
// time, also after a restart, and nothing leaves on that lane until it has been.
func (c *Courier) Review(tx *store.Tx, peer protocol.ID) (voided int) {
	for _, lane := range protocol.Lanes {
		r := route{peer, lane}
		q, _ := c.queues.Get(tx, r.key())
		if q.Waiting == 0 {
			continue
		}
		q.Reviewed, q.Doubted = 0, q.Numbered
		c.queues.Put(tx, r.key(), q)
		voided += c.reviewPage(tx, r)
	}
	return voided
}

func (c *Courier) reviewPage(tx *store.Tx, r route) (voided int) {
	q, _ := c.queues.Get(tx, r.key())
	page := c.waiting(tx, r, q.Reviewed, Page)
	reviewed, size, finished := q.Reviewed, 0, len(page) < Page
	for _, s := range page {
		if s.position > q.Doubted || size > reviewBytes {
			finished = s.position > q.Doubted
			break
		}
		reviewed = s.position
		size += len(journal.Content(tx, s.index))
		if !c.owner.Allows(tx, s.ref(r)) && c.Void(tx, s.ref(r), protocol.ReasonWithdrawn) {
			voided++
		}
	}
	q, _ = c.queues.Get(tx, r.key())
	q.Reviewed = reviewed
	if finished {
		q.Reviewed, q.Doubted = 0, 0
	}
	c.queues.Put(tx, r.key(), q)
	s := c.sender(tx, r)
	tx.OnCommit(func() { s.update(func(w *window) { w.doubted = !finished }) })
	return voided
}

// review checks the next page of a queue under review, and reports whether that was committed.
func (s *sender) review() bool {
	err := s.db.Update(func(tx *store.Tx) error {
		s.reviewPage(tx, s.route)
		return nil
	})
	if err != nil {
		s.log.Error("cannot check the outbox against the new settings", "peer", s.peer.Short(), "error", err)
	}
	return err == nil
}
