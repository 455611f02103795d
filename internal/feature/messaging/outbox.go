package messaging

import (
	"cmp"
	"context"
	"slices"

	"agentd/client"
	"agentd/internal/api"
	"agentd/internal/courier"
	"agentd/internal/journal"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/protocol"
)

func (f *feature) outbox(_ context.Context, _ *api.Caller, r client.OutboxRequest) (list []client.Queued, err error) {
	limit, err := api.Limit(r.Limit)
	if err != nil {
		return nil, err
	}
	err = f.db.ViewLatest(func(tx *store.Tx) error {
		size := 0
		for _, o := range f.oldestQueued(tx, limit) {
			entry, message, err := journal.Message(tx, o.index)
			queued := client.Queued{
				Sent: sent(o.ref.ID, f.courier.Status(tx, o.ref)), To: f.peers.Name(tx, o.ref.Peer()),
				Kind: message.Kind, Tier: message.Tier, Time: entry.Time, By: message.Deadline(), Text: f.courier.Describe(message),
			}
			if err != nil {
				queued.Kind, queued.Text = "damaged", err.Error()
			}
			list = append(list, queued)
			if size += len(queued.Text); size > client.MaxPageBytes {
				break
			}
		}
		return nil
	})
	return list, err
}

type indexed struct {
	ref   courier.Ref
	index uint64
}

func (f *feature) oldestQueued(tx *store.Tx, limit int) []indexed {
	var found []indexed
	for _, peer := range f.peers.List(tx) {
		for _, ref := range f.courier.Queued(tx, peer.ID(), limit) {
			found = append(found, indexed{ref, ref.Index(tx)})
		}
	}
	slices.SortFunc(found, func(a, b indexed) int { return cmp.Compare(a.index, b.index) })
	return found[:min(limit, len(found))]
}

func (f *feature) cancel(_ context.Context, _ *api.Caller, r client.CancelRequest) (result client.Cancelled, err error) {
	if r.All == (len(r.IDs) > 0) {
		return result, protocol.Invalid.Errorf("name the messages to cancel, or else all")
	}
	if r.All {
		return f.cancelAll()
	}
	err = f.db.Update(func(tx *store.Tx) error {
		refs, err := f.locate(tx, r.IDs)
		for _, ref := range refs {
			if f.courier.Void(tx, ref, protocol.ReasonCancelled) {
				result.Cancelled++
			} else if f.courier.Status(tx, ref).State.Arrived() {
				return protocol.Refused.Errorf("message %s has been delivered already, so nothing was cancelled", ref.ID)
			}
		}
		return err
	})
	return result, err
}

func (f *feature) cancelAll() (result client.Cancelled, err error) {
	var peers []policy.Peer
	if err := f.db.View(func(tx *store.Tx) error { peers = f.peers.List(tx); return nil }); err != nil {
		return result, err
	}
	for _, peer := range peers {
		n, err := f.courier.VoidAll(peer.ID(), protocol.ReasonCancelled, nil)
		if result.Cancelled += n; err != nil {
			return result, err
		}
	}
	return result, nil
}
