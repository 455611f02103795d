package pairing

import (
	"context"
	"fmt"
	"math"
	"strings"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
)

// relationship is what a peer's version is made of: what the principal chose, and for which pairing.
func relationship(p peers.Peer) any { return []any{p.ID(), p.Paired, p.Template} }

// findAsShown returns the peer with that name, unless the relationship has changed since it was shown.
func (f *feature) findAsShown(tx *store.Tx, name string, shown client.Version) (peers.Peer, error) {
	peer, err := f.peers.Find(tx, name)
	if err != nil {
		return peer, err
	}
	return peer, f.versions.Check(shown, "your relationship with "+peer.Name, relationship(peer))
}

func (f *feature) set(
	_ context.Context, caller *api.Caller, shown client.Version, r client.SetPeerRequest,
) (client.Narrowed, error) {
	if len(r.Settings) == 0 {
		return client.Narrowed{}, protocol.Invalid.Errorf("name at least one setting, as KEY=VALUE")
	}
	return store.Write(f.db, func(tx *store.Tx) (client.Narrowed, error) {
		peer, err := f.findAsShown(tx, r.Peer, shown)
		if err != nil {
			return client.Narrowed{}, err
		}
		before := peer.Template
		for _, setting := range r.Settings {
			if peer.Template, err = apply(f.peers.Preferences(tx), peer.Template, setting); err != nil {
				return client.Narrowed{}, err
			}
		}
		if peer.Template.TopLevel != before.TopLevel {
			tx.OnCommit(func() { f.links.Renew(peer.ID()) }) // the handshake is how the peer learns of it
		}
		changed := f.change(tx, peer, journal.Act{
			By: caller.Principal(), Kind: "terms", Detail: peer.Template,
			Summary: fmt.Sprintf("Set %s as %s: %s.", peer.Name, peer.Template.Name, peer.Template.Describe()),
		})
		changed.Remark = f.remark(peer, before)
		return changed, nil
	})
}

func apply(preferences peers.Preferences, t tiers.Template, setting string) (tiers.Template, error) {
	key, value, ok := strings.Cut(setting, "=")
	switch {
	case !ok:
		return t, protocol.Invalid.Errorf("write %.64q as KEY=VALUE; now it is %s", setting, t.Describe())
	case strings.EqualFold(strings.TrimSpace(key), "template"):
		return tiers.Find(preferences.Templates(), value)
	default:
		return t.Set(key, value, preferences.Topics())
	}
}

func (f *feature) remove(
	_ context.Context, caller *api.Caller, shown client.Version, r client.PeerRequest,
) (client.Narrowed, error) {
	found, err := store.Read(f.db, func(tx *store.Tx) (peers.Peer, error) { return f.findAsShown(tx, r.Peer, shown) })
	if err != nil {
		return client.Narrowed{}, err
	}
	// A backlog goes first, a page at a time, so that it holds up nothing else.
	queued := outbound.Selection{Peer: found.ID(), Lanes: []protocol.Lane{protocol.Ordinary}, Before: math.MaxUint64}
	backlog, err := f.outbound.Withdraw(queued, protocol.ReasonWithdrawn)
	if err != nil {
		return client.Narrowed{}, err
	}
	removed, err := store.Write(f.db, func(tx *store.Tx) (client.Narrowed, error) {
		peer, _ := f.peers.Get(tx, found.ID())
		peer.Removed = true
		f.links.Forget(tx, peer.ID())
		act := journal.Act{By: caller.Principal(), Kind: "remove", Summary: fmt.Sprintf("Removed %s.", peer.Name)}
		return f.change(tx, peer, act), nil
	})
	removed.Withdrawn += backlog
	return removed, err
}

// change stores peer, at which Outbound withdraws what it no longer allows.
func (f *feature) change(tx *store.Tx, peer peers.Peer, act journal.Act) (n client.Narrowed) {
	act.Peer = peer.ID()
	f.journal.Record(tx, act)
	queued := f.courier.Queued(tx, peer.ID(), courier.Page)
	f.peers.Put(tx, peer)
	for _, ref := range queued {
		if f.courier.Status(tx, ref).State != protocol.Queued {
			n.Withdrawn++
		}
	}
	n.Peer, n.Told = f.describe(tx, peer), f.outbound.ToldTo(tx, peer.ID())
	return n
}
