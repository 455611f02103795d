package outbound

import (
	"context"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// A reply is the latest message that answers a request of ours.
type reply struct {
	Item  inbox.Item `json:"item"`
	Final bool       `json:"final"`
}

// Awaited reports whether d answers a request of this kind that we made of its
// sender, and that has had no final reply.
func (s Sender[T]) Awaited(tx *store.Tx, d courier.Delivery) bool {
	ref, ok := s.outbound.courier.Locate(tx, d.Message.ReplyTo)
	if !ok || ref.Peer() != d.Peer.ID() {
		return false
	}
	entry, _ := journal.At(tx, ref.Index(tx)).Entry()
	last, _ := s.outbound.replies.Get(tx, ref.ID[:])
	return entry.Kind == s.kind.Name && !last.Final
}

// Sent returns the body of a message of this kind that we sent, if it can still be read.
func (s Sender[T]) Sent(tx *store.Tx, id protocol.MessageID) (body T, ok bool) {
	ref, ok := s.outbound.courier.Locate(tx, id)
	if !ok {
		return body, false
	}
	d, _ := s.outbound.queuedDraft(tx, ref) // without one it has no body
	body, ok = d.body.(T)
	return body, ok
}

// NoteReply records that d answers a request of ours.
func (g *Outbound) NoteReply(tx *store.Tx, d courier.Delivery, final bool) {
	g.replies.Put(tx, d.Message.ReplyTo[:], reply{d.Item, final})
}

// A Reply is what has come of a request. Without one, Body is zero.
type Reply[T courier.Body] struct {
	Request client.Sent
	Replied bool
	Tier    protocol.Tier
	Body    T
}

// AwaitReply waits for the reply to a request, unless that will never arrive. A
// reply that it returns is taken out of the inbox; a later one stays there, and
// so does one for a caller that has gone.
func AwaitReply[T courier.Body](
	ctx context.Context,
	db *store.Store,
	g *Outbound,
	request Outcome,
	wait client.Seconds,
) (r Reply[T], err error) {
	var last reply
	err = api.Poll(ctx, db, wait, func(tx *store.Tx) (bool, error) {
		r.Request = g.Status(tx, request)
		last, r.Replied = g.replies.Get(tx, request.ID[:])
		return r.Replied || (r.Request.State != protocol.Queued && !r.Request.State.Arrived()), nil
	})
	if err != nil {
		return r, err
	}
	if !r.Replied {
		g.Answered(ctx, client.Matter{ID: request.ID, State: string(r.Request.State)})
		return r, nil
	}
	state := g.brake.Standing()
	if state.State.Freezes(last.Item.Lane) {
		return Reply[T]{Request: r.Request}, state.Err()
	}
	read := func(tx *store.Tx) error {
		_, m, err := g.journal.Message(tx, last.Item.Index)
		if err != nil {
			return err
		}
		r.Tier = m.Tier
		return json.Unmarshal(m.Body, &r.Body)
	}
	if last.Item.Lane == protocol.Stop { // which has nothing for the inbox, and must wait for no commit
		err = db.View(read)
		return r, err
	}
	taken, err := store.Write(db, func(tx *store.Tx) (bool, error) {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		taken := g.courier.Acknowledge(tx, last.Item)
		return taken, read(tx)
	})
	if err != nil {
		return r, err
	}
	g.brake.NoteRead(last.Item.Index)
	if taken {
		g.ifUnheard(ctx, func(tx *store.Tx) { inbox.Add(tx, last.Item) })
	}
	return r, nil
}
