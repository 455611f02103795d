package messaging

import (
	"cmp"
	"context"
	"slices"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

func (f *feature) outbox(
	_ context.Context,
	caller *api.Caller,
	r client.OutboxRequest,
) (list []client.Queued, err error) {
	limit, err := api.Limit(r.Limit)
	if err != nil {
		return nil, err
	}
	err = f.db.ViewLatest(func(tx *store.Tx) error {
		list = f.outbound.Delayed(tx)
		list = list[:min(len(list), limit)]
		size := 0
		for _, o := range f.oldestQueued(tx, limit-len(list)) {
			s := f.courier.Show(tx, o.index, caller.Role())
			queued := client.Queued{
				Sent: outbound.Sent(o.ref.ID, f.courier.Status(tx, o.ref)), To: f.peers.Name(tx, o.ref.Peer()),
				Kind: s.Kind, Tier: s.Tier, Time: s.Time, By: s.Outer.Deadline(), Text: s.Text,
				Closing: f.outbound.Stays(tx, o.ref, outbound.WithTheRest),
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

// cancel withdraws queued messages on the ordinary lane only: an agent must not be able to take back an
// emergency's release or a stop.
func (f *feature) cancel(ctx context.Context, _ *api.Caller, r client.CancelRequest) (client.Cancelled, error) {
	if r.All == (len(r.IDs) > 0) {
		return client.Cancelled{}, protocol.Invalid.Errorf("name the messages to cancel, or else all")
	}
	selection := outbound.Selection{IDs: r.IDs}
	err := f.db.ViewLatest(func(tx *store.Tx) error {
		if r.All {
			selection = f.outbound.Waiting(tx, protocol.Ordinary)
		}
		return f.checkCancellable(tx, r.IDs)
	})
	if err != nil {
		return client.Cancelled{}, err
	}
	cancelled, err := f.outbound.Withdraw(selection, protocol.ReasonCancelled)
	named := make([]client.Matter, len(r.IDs))
	for i, id := range r.IDs {
		named[i] = client.Matter{ID: id, State: string(protocol.Cancelled)}
	}
	f.outbound.Answered(ctx, named...)
	return client.Cancelled{Cancelled: cancelled}, err
}

func (f *feature) checkCancellable(tx *store.Tx, ids []protocol.MessageID) error {
	outcomes, err := f.locate(tx, ids)
	if err != nil {
		return err
	}
	named := func(id protocol.MessageID) bool { return slices.Contains(ids, id) }
	for _, o := range outcomes {
		var why string
		switch state := f.outbound.Status(tx, o).State; {
		case o.Held():
			why = "waits for the principal, who can deny it"
		case state.Arrived():
			why = "has been delivered already"
		case state == protocol.Queued && o.Ref.Lane().Urgent():
			why = "is urgent and cannot be taken back"
		case state == protocol.Queued && f.outbound.Stays(tx, o.Ref, named):
			why = "only tells the peer how something has ended, and must still leave"
		default:
			continue
		}
		return protocol.Refused.Errorf("message %s %s, so nothing was cancelled", o.ID, why)
	}
	return nil
}
