package stops

import (
	"context"

	"github.com/google/uuid"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/safetystop"
)

// stopFor stops our agent because a peer's principal asked through Discord, since their daemon may be
// asleep. It counts as that peer's own order, and returns what was granted.
func (f *feature) stopFor(
	_ context.Context,
	_ *api.Caller,
	r client.StopForRequest,
) (granted safetystop.Standing, err error) {
	id, o := protocol.MessageID(uuid.New()), order{r.State, safetystop.Requested, r.For.Duration().Milliseconds()}
	if err := o.Validate(); err != nil {
		return granted, err
	}
	err = f.db.UpdateUrgent(func(tx *store.Tx) error {
		peer, paired := f.peers.Get(tx, r.Peer)
		if !paired || !f.admits(tx, peer, id, o) {
			return protocol.Refused.Errorf("that peer is not paired, or has sent too many stops")
		}
		granted = f.obey(tx, peer, id, o, "Its principal asked through Discord.")
		return nil
	})
	if granted.State != "" {
		return granted, nil // it holds even if it could not be logged yet
	}
	return granted, err
}
