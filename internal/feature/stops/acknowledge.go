package stops

import (
	"context"
	"slices"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/safetystop"
)

// A debt is an acknowledgement that we owe a peer, for a stop or a resume that is now on disk.
type debt struct {
	Peer  protocol.ID        `json:"peer"`
	To    protocol.MessageID `json:"to"`
	State safetystop.State   `json:"state"`
	// Halted is set if a halt holds that the peer ordered itself, or is one of Stops.
	Halted bool `json:"halted,omitzero"`
	// Stops are those that hold, if the peer is another agent of our principal.
	Stops safetystop.Stops `json:"stops,omitempty"`
}

// acknowledge records that d is to be acknowledged after this commit. The answer says whether the hook is
// active. Finding that out means reading the runtimes' settings, and a stop must not wait for it.
func (f *feature) acknowledge(tx *store.Tx, d courier.Delivery, state safetystop.State, stops safetystop.Stops) {
	owed := debt{Peer: d.Peer.ID(), To: d.Item.ID, State: state}
	if f.isOurs(d.Peer) {
		owed.Stops = stops[:min(len(stops), maxNamed)]
	}
	owed.Halted = slices.ContainsFunc(stops, func(s safetystop.Stop) bool {
		return s.State == safetystop.Halted && (s.By == d.Peer.ID() || f.isOurs(d.Peer))
	})
	f.owed.Put(tx, store.Number(d.Item.Index), owed)
	tx.OnCommit(f.owing.Ring)
}

// acknowledgeAll sends what is owed, also from before a crash, until ctx ends.
func (f *feature) acknowledgeAll(ctx context.Context) {
	const retry = 5 * time.Second
	for {
		var again <-chan time.Time
		if f.settle(ctx) != nil {
			again = time.After(retry)
		}
		select {
		case <-ctx.Done():
			return
		case <-f.owing:
		case <-again:
		}
	}
}

func (f *feature) settle(ctx context.Context) error {
	keys, err := store.Read(f.db, func(tx *store.Tx) (keys [][]byte, _ error) {
		for key := range f.owed.All(tx) {
			keys = append(keys, slices.Clone(key))
		}
		return keys, nil
	})
	if len(keys) == 0 {
		return err
	}
	gated := f.protection(ctx).Gated
	return f.db.UpdateUrgent(func(tx *store.Tx) error {
		for _, key := range keys {
			owed, _ := f.owed.Get(tx, key)
			f.owed.Delete(tx, key)
			if peer, paired := f.peers.Get(tx, owed.Peer); paired {
				f.standings.Reply(tx, peer, owed.To, owed.standing(gated))
			}
		}
		return nil
	})
}

func (d debt) standing(gated bool) standing {
	reply := standing{State: d.State, Gated: gated, Halted: d.Halted}
	for _, s := range d.Stops {
		reply.Holding = append(reply.Holding, holding{s.ID, int64(protocol.At(time.Now()) - s.Since)})
	}
	return reply
}
