package courier

import (
	"context"
	"slices"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// Outgoing is a message that the owner has let through.
type Outgoing struct {
	Kind      Kind
	Level     protocol.Level
	Message   protocol.Message // locked, if it is to be sealed
	Encoded   []byte
	Authored  bool
	Automatic bool
	Ticket    protocol.TicketID // that approved it, if one did
}

// A Ref points at a message of ours.
type Ref struct {
	ID       protocol.MessageID
	route    route
	position uint64
	fresh    bool // numbered just now, so the window alone can tell its status
}

// Peer returns the message's recipient.
func (r Ref) Peer() protocol.ID { return r.route.peer }

// Lane returns the lane that the message is on.
func (r Ref) Lane() protocol.Lane { return r.route.lane }

// Backlogged reports whether a lane to peer takes no more.
func (c *Courier) Backlogged(tx *store.Tx, peer protocol.ID, lane protocol.Lane) bool {
	q, _ := c.queues.Get(tx, route{peer, lane}.key())
	return q.Waiting >= c.limits.Backlog
}

// Enqueue numbers and stores a message, which leaves once tx has committed.
// Only its owner may call it.
func (c *Courier) Enqueue(tx *store.Tx, peer protocol.ID, out Outgoing) Ref {
	r := route{peer, out.Kind.Lane}
	s := c.sender(tx, r)
	q, _ := c.queues.Get(tx, r.key())
	if q.Stream != s.stream {
		c.openStream(tx, s, &q)
	}
	q.Numbered++
	id, deadline := q.Stream.Message(q.Numbered-q.Base), out.Message.Deadline()
	q.Waiting++
	if q.Waiting == 1 || int64(deadline) < q.Due {
		q.Due = int64(deadline)
	}
	index := c.journal.Append(tx, transcripts.Entry{
		Event:     transcripts.Sent,
		Peer:      peer,
		Message:   id,
		Kind:      out.Kind.Name,
		Tier:      out.Message.Tier,
		Level:     out.Level,
		Lane:      out.Kind.Lane,
		Sealed:    out.Message.IsSealed(),
		Authored:  out.Authored,
		Automatic: out.Automatic,
		Ticket:    out.Ticket,
	}, out.Encoded)
	tx.Put(slots, r.at(q.Numbered),
		slot{id: id, index: index, deadline: deadline, kindType: out.Kind.Type, sealed: out.Message.IsSealed()}.pack())
	if out.Kind.Life > 0 || (out.Kind.Secret && out.Message.Tier >= protocol.TierAuthorized) {
		// Erase our copy too. If the fact is later moved to Tier 4, the daemon must not be able to read it
		// here.
		c.eraseLater(tx, index, out.Kind.Life)
	}
	c.queues.Put(tx, r.key(), q)
	tx.OnCommit(func() { s.update(func(w *window) { w.numbered, w.due = q.Numbered, protocol.Time(q.Due) }) })
	return Ref{id, r, q.Numbered, true}
}

// openStream starts a new stream for q, once for each start of the daemon. Message ids come from the
// stream, so a workspace that is restored from a copy never uses one twice.
func (c *Courier) openStream(tx *store.Tx, s *sender, q *queue) {
	if previous, ok := c.streams.Get(tx, q.Stream[:]); ok {
		previous.Length = q.Numbered - q.Base
		name := q.Stream
		c.streams.Put(tx, name[:], previous)
	}
	q.Stream, q.Base = s.stream, q.Numbered
	c.streams.Put(tx, s.stream[:], stream{Peer: s.peer, Lane: s.lane, Salt: s.salt, Base: q.Base})
}

// Locate returns the message of ours that has that id.
func (c *Courier) Locate(tx *store.Tx, id protocol.MessageID) (Ref, bool) {
	name := id.Stream()
	s, _ := c.streams.Get(tx, name[:])
	position, ok := c.position(tx, s.route(), id)
	return Ref{ID: id, route: s.route(), position: position}, ok
}

// Index returns where in the journal the message is.
func (r Ref) Index(tx *store.Tx) uint64 { return slotAt(tx, r.route, r.position).index }

// A Status is how far a message of ours has come.
type Status struct {
	State protocol.State
	// Reason says why it was not delivered, or why it is still queued if the
	// peer has said.
	Reason protocol.Reason
}

// Status returns the stored status of a message. Receipts are stored lazily, so
// use [store.Store.ViewLatest].
func (c *Courier) Status(tx *store.Tx, ref Ref) Status { return c.status(tx, ref, 0) }

func (c *Courier) status(tx *store.Tx, ref Ref, confirmed uint64) Status {
	q, _ := c.queues.Get(tx, ref.route.key())
	f, _ := c.failures.Get(tx, ref.route.at(ref.position))
	switch settled := ref.position <= max(q.Settled, confirmed); {
	case settled && f.Rejected != "":
		return Status{f.Rejected.State(), f.Rejected}
	case settled && ref.position <= q.Read:
		return Status{State: protocol.Read}
	case settled:
		return Status{State: protocol.Delivered}
	case f.Void != "":
		return Status{f.Void.State(), f.Void}
	default:
		return Status{protocol.Queued, c.started(ref.route).snapshot().stall}
	}
}

// Await returns the status of each of refs once none is queued, or as they
// stand when ctx ends.
func (c *Courier) Await(ctx context.Context, refs []Ref) ([]Status, error) {
	statuses := make([]Status, len(refs))
	for i := 0; i < len(refs); {
		s := c.started(refs[i].route)
		changed := s.changed.Next()
		over := ctx.Err() != nil
		// A receipt counts as soon as it is verified, ahead of its own commit.
		// One with rejections is stored first, so the store will have them.
		w := s.snapshot()
		status := Status{protocol.Queued, w.stall}
		if refs[i].position <= w.confirmed {
			status = Status{State: protocol.Delivered}
		}
		if refs[i].position <= w.troubled || !refs[i].fresh {
			read := func(tx *store.Tx) error { status = c.status(tx, refs[i], w.confirmed); return nil }
			if err := c.db.View(read); err != nil {
				return nil, err
			}
		}
		if status.State != protocol.Queued || over {
			statuses[i] = status
			i++
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return statuses, nil
}

// Undelivered returns how many messages are queued for peer, on those lanes or else on all.
func (c *Courier) Undelivered(tx *store.Tx, peer protocol.ID, lanes ...protocol.Lane) (count int) {
	for key, q := range c.queues.Scan(tx, peer[:], nil) {
		if lanes == nil || slices.Contains(lanes, protocol.Lane(key[len(peer)])) {
			count += q.Waiting
		}
	}
	return count
}

// Queued returns the oldest messages queued for peer, up to limit in each lane.
func (c *Courier) Queued(tx *store.Tx, peer protocol.ID, limit int) (refs []Ref) {
	for _, lane := range protocol.Lanes {
		r := route{peer, lane}
		for _, s := range c.waiting(tx, r, 0, limit) {
			refs = append(refs, s.ref(r))
		}
	}
	return refs
}

// waiting returns up to limit slots after a position that are neither settled nor void.
func (c *Courier) waiting(tx *store.Tx, r route, after uint64, limit int) (found []slot) {
	q, _ := c.queues.Get(tx, r.key())
	for s := range slotsAfter(tx, r, max(after, q.Settled)) {
		if len(found) >= min(limit, q.Waiting) {
			break
		}
		if _, void := c.failures.Get(tx, r.at(s.position)); !void {
			found = append(found, s)
		}
	}
	return found
}

// LastRead returns when we last learnt that peer's agent had read something of ours.
func (c *Courier) LastRead(tx *store.Tx, peer protocol.ID) protocol.Time {
	q, _ := c.queues.Get(tx, route{peer, protocol.Ordinary}.key())
	return q.ReadAt
}

// Sent returns how many ordinary messages have ever been queued for peer.
func (c *Courier) Sent(tx *store.Tx, peer protocol.ID) int {
	q, _ := c.queues.Get(tx, route{peer, protocol.Ordinary}.key())
	return int(q.Numbered)
}
