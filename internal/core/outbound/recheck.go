package outbound

import (
	"slices"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

// Recheck voids each queued message and open ticket that the vault, as it now
// stands, no longer allows. It is part of the transaction that changes the vault,
// so that nothing can leave in between. It returns the number of messages voided at
// once: of a long queue, the rest follows as [courier.Courier.Review] says.
func (g *Outbound) Recheck(tx *store.Tx) (withdrawn int) {
	for _, peer := range g.peers.List(tx) {
		withdrawn += g.recheckPeer(tx, peer)
	}
	return withdrawn
}

// peerChanged runs in the transaction that ends a relationship or changes its terms.
func (g *Outbound) peerChanged(tx *store.Tx, peer peers.Peer) {
	g.recheckPeer(tx, peer)
	if peer.Removed {
		g.tickets.PeerRemoved(tx, peer.ID())
		g.vault.RevokePeer(tx, peer.ID())
	}
}

func (g *Outbound) recheckPeer(tx *store.Tx, peer peers.Peer) (withdrawn int) {
	withdrawn = g.courier.Review(tx, peer.ID())
	for _, t := range g.tickets.List(tx) {
		if t.Peer != peer.ID() || t.Sticky || !holdsDraft(t) || !g.stillOpen(tx, t) {
			continue
		}
		if h, err := tickets.Content[held](tx, g.tickets, t); err != nil || g.stale(tx, t, h) {
			g.tickets.Lapse(tx, t, tickets.Void)
		}
	}
	return withdrawn
}

// VoidApprovals voids each held draft, and each queued message that rests on an
// approval or a fact. It is for when decisions made since may be missing.
func (g *Outbound) VoidApprovals(tx *store.Tx) {
	tx.Put(restores, lastRestore, store.Number(logSize(tx)))
	tx.Put(restores, restoredAt, store.Number(uint64(protocol.At(time.Now()))))
	for _, peer := range g.peers.List(tx) {
		g.courier.Review(tx, peer.ID())
	}
	for _, t := range g.tickets.List(tx) {
		if holdsDraft(t) && g.stillOpen(tx, t) {
			g.tickets.Lapse(tx, t, tickets.Void)
		}
	}
}

func (g *Outbound) queuedDraft(tx *store.Tx, ref courier.Ref) (Draft, error) {
	_, m, err := g.journal.Message(tx, ref.Index(tx))
	if err != nil {
		return Draft{}, err
	}
	basis, _ := g.bases.Get(tx, ref.ID[:])
	return g.redraft(m, basis)
}

// stillOpen is for a ticket from a list, which the ending of an earlier one may have closed.
func (g *Outbound) stillOpen(tx *store.Tx, t tickets.Ticket) bool {
	t, _ = g.tickets.Get(tx, t.ID)
	return t.Ending == ""
}

// restores holds the size of the log, and the time, at the latest [Outbound.VoidApprovals].
var restores, lastRestore, restoredAt = store.Table{Name: "restores"}, []byte("last"), []byte("time")

// predatesRestore reports whether a message rests on something that may have been taken back since.
func (g *Outbound) predatesRestore(tx *store.Tx, ref courier.Ref) bool {
	if ref.Index(tx) >= store.ParseNumber(tx.Get(restores, lastRestore)) {
		return false
	}
	_, rests := g.bases.Get(tx, ref.ID[:])
	return rests
}

// allows reports whether a queued message may still leave.
func (g *Outbound) allows(tx *store.Tx, ref courier.Ref) bool {
	peer, paired := g.peers.Get(tx, ref.Peer())
	if !paired || g.predatesRestore(tx, ref) {
		return false
	}
	d, err := g.queuedDraft(tx, ref)
	if err != nil || !g.stillGranted(tx, peer.ID(), d.Basis) {
		return false
	}
	j := g.judge(tx, peer, &d, queued)
	guessed := func(h vault.Hit) bool { return h.Grave && h.Cause == screen.Guessed }
	if j.Holds != 0 && slices.ContainsFunc(j.hits, guessed) { // the agent will see which message was withdrawn
		g.reportLeftOut(tx, peer, &d, j)
	}
	return j.Verdict == tiers.Verdict{} && g.current(tx, d.Basis)
}
