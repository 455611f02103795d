package outbound

import (
	"math"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/tiers"
)

// Recheck voids each queued message and open ticket that the vault, as it now
// stands, no longer allows. It returns the number of messages. It is part of the
// transaction that changes the vault, so that nothing can leave in between.
func (g *Outbound) Recheck(tx *store.Tx) (withdrawn int) {
	for _, peer := range g.peers.List(tx) {
		withdrawn += g.recheckPeer(tx, peer)
	}
	return withdrawn
}

func (g *Outbound) recheckPeer(tx *store.Tx, peer peers.Peer) (withdrawn int) {
	for _, ref := range g.courier.Queued(tx, peer.ID(), math.MaxInt) {
		d, err := g.queuedDraft(tx, ref)
		if err == nil && !peer.Removed && g.allowed(tx, peer, d) {
			continue
		}
		if g.courier.Void(tx, ref, protocol.ReasonWithdrawn) {
			withdrawn++
			g.drop(tx, peer.ID(), d)
		}
	}
	for _, t := range g.tickets.List(tx) {
		if t.Peer != peer.ID() || t.Sticky || !holdsDraft(t) {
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
	for _, peer := range g.peers.List(tx) {
		for _, ref := range g.courier.Queued(tx, peer.ID(), math.MaxInt) {
			if _, rests := g.bases.Get(tx, ref.ID[:]); rests {
				g.courier.Void(tx, ref, protocol.ReasonWithdrawn)
			}
		}
	}
	for _, t := range g.tickets.List(tx) {
		if holdsDraft(t) {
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

// allowed overlooks distrust, which is about what the agent writes after a hit.
func (g *Outbound) allowed(tx *store.Tx, peer peers.Peer, d Draft) bool {
	j := g.judge(tx, peer, &d)
	return j.Refusal == "" && j.Holds&^tiers.HoldDistrust == 0 && g.current(tx, d.Basis)
}
