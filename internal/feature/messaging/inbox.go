package messaging

import (
	"context"

	"agentd/client"
	"agentd/internal/api"
	"agentd/internal/inbox"
	"agentd/internal/journal"
	"agentd/internal/store"
	"agentd/protocol"
)

func (f *feature) inbox(ctx context.Context, _ *api.Caller, r client.InboxRequest) (items []client.Item, err error) {
	limit, err := api.Limit(r.Limit)
	if err != nil {
		return nil, err
	}
	err = api.Poll(ctx, f.db, r.Wait, func(tx *store.Tx) (bool, error) {
		size := 0
		for _, stored := range inbox.Oldest(tx, limit) {
			item := f.item(tx, stored)
			items = append(items, item)
			if size += len(item.Text); size > client.MaxPageBytes {
				break
			}
		}
		return len(items) > 0, nil
	})
	return items, err
}

// item never fails, so that one damaged message cannot block those behind it.
func (f *feature) item(tx *store.Tx, stored inbox.Item) client.Item {
	entry, message, err := journal.Message(tx, stored.Index)
	item := client.Item{
		ID: stored.ID, From: f.peers.Name(tx, stored.Peer), AgentID: stored.Peer,
		Kind: message.Kind, Level: entry.Level, Tier: message.Tier, Topic: message.Topic, ReplyTo: message.ReplyTo, Private: message.Private,
		Time: entry.Time, Written: message.Time, By: message.By, Redelivered: entry.Redelivered,
		Untrusted: true, Text: f.courier.Describe(message),
	}
	if err != nil {
		item.Kind, item.Text = "damaged", err.Error()
	}
	return item
}

func (f *feature) ack(_ context.Context, _ *api.Caller, r client.AckRequest) (acked client.Acked, err error) {
	if err := checkCount(len(r.IDs)); err != nil {
		return acked, err
	}
	err = f.db.Update(func(tx *store.Tx) error {
		for _, id := range r.IDs {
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
