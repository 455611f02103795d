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

func (f *feature) outbox(_ context.Context, caller *api.Caller, r client.OutboxRequest) (list []client.Queued, err error) {
	limit, err := api.Limit(r.Limit)
	if err != nil {
		return nil, err
	}
	err = f.db.ViewLatest(func(tx *store.Tx) error {
		list = f.courier.Delayed(tx)
		list = list[:min(len(list), limit)]
		size := 0
		for _, o := range f.oldestQueued(tx, limit-len(list)) {
			s := f.courier.Show(tx, o.index, caller.Role())
			queued := client.Queued{
				Sent: outbound.Sent(o.ref.ID, f.courier.Status(tx, o.ref)), To: f.peers.Name(tx, o.ref.Peer()),
				Kind: s.Kind, Tier: s.Tier, Time: s.Time, By: s.Outer.Deadline(), Text: s.Text,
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

// cancel leaves the urgent lanes alone: an agent must not be able to take back
// an emergency's release or a stop.
func (f *feature) cancel(_ context.Context, _ *api.Caller, r client.CancelRequest) (result client.Cancelled, err error) {
	if r.All == (len(r.IDs) > 0) {
		return result, protocol.Invalid.Errorf("name the messages to cancel, or else all")
	}
	if r.All {
		result.Cancelled, err = f.courier.Cancel(protocol.Ordinary)
		return result, err
	}
	err = f.db.Update(func(tx *store.Tx) error {
		outcomes, err := f.locate(tx, r.IDs)
		for _, o := range outcomes {
			switch state := f.outbound.Status(tx, o).State; {
			case o.Held():
				return protocol.Refused.Errorf("message %s waits for the principal, who can deny it, so nothing was cancelled", o.ID)
			case state.Arrived():
				return protocol.Refused.Errorf("message %s has been delivered already, so nothing was cancelled", o.ID)
			case state == protocol.Queued && o.Ref.Lane().Urgent():
				return protocol.Refused.Errorf("message %s is urgent and cannot be taken back, so nothing was cancelled", o.ID)
			case state == protocol.Queued && f.courier.Void(tx, o.Ref, protocol.ReasonCancelled):
				result.Cancelled++
			}
		}
		return err
	})
	return result, err
}
