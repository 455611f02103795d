package messaging

import (
	"cmp"
	"context"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/protocol"
)

func (f *feature) inbox(
	ctx context.Context,
	caller *api.Caller,
	r client.InboxRequest,
) (items []client.Item, err error) {
	limit, err := api.Limit(r.Limit)
	if err != nil {
		return nil, err
	}
	err = api.Poll(ctx, f.db, r.Wait, func(tx *store.Tx) (bool, error) {
		byAgent := caller.Role() == client.Agent
		if err := f.brake.Standing().Err(); err != nil && byAgent { // it came during the wait
			return false, err
		}
		size := 0
		stored, notices := inbox.Oldest(tx, limit), inbox.Notices(tx, limit)
		for len(items) < limit && len(stored)+len(notices) > 0 {
			var item client.Item
			if len(stored) == 0 || (len(notices) > 0 && goesFirst(notices[0], stored[0])) {
				item, notices = f.outbound.ShowNotice(tx, notices[0]), notices[1:]
			} else {
				if byAgent && ctx.Err() == nil {
					f.brake.NoteRead(stored[0].Index)
				}
				item, stored = f.item(tx, stored[0], caller.Role()), stored[1:]
			}
			items = append(items, item)
			size += len(item.Text)
			if size > min(cmp.Or(r.Bytes, client.MaxPageBytes), client.MaxPageBytes) {
				break
			}
		}
		return len(items) > 0, nil
	})
	return items, err
}

// goesFirst orders the inbox: urgent items first, and then the oldest.
func goesFirst(n inbox.Notice, item inbox.Item) bool {
	if urgent := item.Lane != inbox.Silent && item.Lane.Urgent(); urgent != n.Urgent {
		return n.Urgent
	}
	return n.Index < item.Index
}

func (f *feature) item(tx *store.Tx, stored inbox.Item, audience client.Role) client.Item {
	s := f.courier.Show(tx, stored.Index, audience)
	return client.Item{
		ID:          stored.ID,
		From:        f.peers.Name(tx, stored.Peer),
		AgentID:     stored.Peer,
		Kind:        s.Kind,
		Level:       s.Level,
		Tier:        s.Tier,
		Topic:       s.Outer.Topic,
		ReplyTo:     s.Outer.ReplyTo,
		Private:     s.Outer.Private,
		Time:        s.Time,
		Written:     s.Outer.Time,
		By:          s.Outer.By,
		Redelivered: s.Redelivered,
		Authored:    s.Authored,
		Untrusted:   true,
		Text:        s.Text,
		Facts:       s.Facts,
		About:       s.About,
	}
}

func (f *feature) ack(_ context.Context, _ *api.Caller, r client.AckRequest) (acked client.Acked, err error) {
	if err := checkCount(len(r.IDs)); err != nil {
		return acked, err
	}
	err = f.db.Update(func(tx *store.Tx) error {
		for _, id := range r.IDs {
			if inbox.IsNotice(tx, id) {
				if inbox.Dismiss(tx, id) {
					acked.Acknowledged++
				}
				continue
			}
			item, ok := f.courier.Received(tx, id)
			if !ok {
				return protocol.Invalid.Errorf("this agent has received no message %s, so nothing was acknowledged", id)
			}
			if f.courier.Acknowledge(tx, item) {
				acked.Acknowledged++
			}
		}
		return nil
	})
	return acked, err
}
