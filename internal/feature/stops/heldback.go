package stops

import (
	"context"
	"math"
	"slices"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/safetystop"
)

// heldBack is what a resume acts on: the stops, and the messages that they keep from leaving.
type heldBack struct {
	stops   safetystop.Stops
	waiting outbound.Selection
	// queued are the ids of those in waiting that have one. The selection's own bound moves with every log entry.
	queued []protocol.MessageID
	// closing counts those of queued that a drop would leave.
	closing int
}

// heldBack returns the stops and the queue as they are now. It reads outside the store's writer, since a
// queue may be long.
func (f *feature) heldBack() (heldBack, error) {
	return store.Read(f.db, func(tx *store.Tx) (heldBack, error) {
		held := heldBack{stops: f.brake.Stops(), waiting: f.outbound.Waiting(tx, protocol.Ordinary, protocol.Emergency)}
		for _, peer := range f.peers.List(tx) {
			for _, ref := range f.courier.Queued(tx, peer.ID(), math.MaxInt) {
				if !slices.Contains(held.waiting.Lanes, ref.Lane()) {
					continue
				}
				held.queued = append(held.queued, ref.ID)
				if f.outbound.Stays(tx, ref, outbound.WithTheRest) {
					held.closing++
				}
			}
		}
		return held, nil
	})
}

// state is what the version is made of.
func (h heldBack) state() any { return []any{h.stops.IDs(), h.queued, h.closing, h.waiting.KeptBack} }

func (h heldBack) lacks(stop protocol.MessageID) bool { return !slices.Contains(h.stops.IDs(), stop) }

func (f *feature) showResume(context.Context, *api.Caller, client.None) (client.Resumable, error) {
	held, err := f.heldBack()
	if err != nil {
		return client.Resumable{}, err
	}
	shown := client.Resumable{
		Waiting: len(held.queued) + len(held.waiting.KeptBack), Closing: held.closing,
		Version: f.versions.Of(held.state()),
	}
	err = f.db.View(func(tx *store.Tx) error {
		for _, stop := range held.stops {
			shown.Stops = append(shown.Stops, client.Stop{Stop: stop, Summary: f.brake.Describe(tx, stop)})
		}
		return nil
	})
	return shown, err
}
