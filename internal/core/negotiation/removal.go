package negotiation

import (
	"slices"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// CallOff is the [Kind.PeerRemoved] of a case that cannot go on without its one peer.
func (d *Table) CallOff(tx *store.Tx, c Case, peer protocol.ID) {
	d.End(tx, c, client.CaseDeclined, d.removed(tx, peer))
}

func (d *Table) removed(tx *store.Tx, peer protocol.ID) string {
	return d.peers.Name(tx, peer) + " is no longer a peer."
}

// callOff also tells the round's other peers.
func (g *Rounds[S, V, R]) callOff(tx *store.Tx, c Case, peer protocol.ID) {
	g.end(tx, c, client.CaseDeclined, g.removed(tx, peer), peer)
}

func (d *Table) peerRemoved(tx *store.Tx, peer protocol.ID, c Case) {
	if kind, known := d.kinds[c.Kind]; known && !c.State.Final() && slices.Contains(c.Others(), peer) {
		kind.PeerRemoved(tx, c, peer)
	}
}
