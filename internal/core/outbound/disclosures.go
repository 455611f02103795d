package outbound

import (
	"slices"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/vault"
	"agentd/protocol"
)

// A disclosure is a message that holds the value of one of our facts. Its key
// is the peer, the fact and the message's place in the journal.
type disclosure struct {
	Message protocol.MessageID `json:"message"`
	Fact    string             `json:"fact"`
	Tier    protocol.Tier      `json:"tier"`
}

func disclosureKey(peer protocol.ID, fact string) []byte {
	return slices.Concat(peer[:], []byte(vault.Key(fact)), []byte{0})
}

func (g *Outbound) arrived(tx *store.Tx, d disclosure) bool {
	ref, ok := g.courier.Locate(tx, d.Message)
	return ok && g.courier.Status(tx, ref).State.Arrived()
}

func (g *Outbound) noteDisclosure(tx *store.Tx, ref courier.Ref, value vault.Value) {
	if !value.Own() {
		return
	}
	key := disclosureKey(ref.Peer(), value.Name)
	for _, first := range g.disclosures.Scan(tx, key, nil) {
		if g.arrived(tx, first) {
			return
		}
		break
	}
	g.disclosures.Put(tx, append(key, store.Number(ref.Index(tx))...), disclosure{ref.ID, value.Name, value.Tier})
}

// ToldTo returns the facts that have reached peer.
func (g *Outbound) ToldTo(tx *store.Tx, peer protocol.ID) []client.Disclosure {
	return g.told(tx, peer[:])
}

// ToldOf returns the peers, present and former, that a fact has reached.
func (g *Outbound) ToldOf(tx *store.Tx, fact string) (told []client.Disclosure) {
	for _, peer := range g.peers.ListEver(tx) {
		told = append(told, g.told(tx, disclosureKey(peer.ID(), fact))...)
	}
	return told
}

func (g *Outbound) told(tx *store.Tx, prefix []byte) (told []client.Disclosure) {
	for key, d := range g.disclosures.Scan(tx, prefix, nil) {
		if (told != nil && vault.Key(told[len(told)-1].Fact) == vault.Key(d.Fact)) || !g.arrived(tx, d) {
			continue
		}
		entry, _ := journal.At(tx, store.ParseNumber(key)).Entry()
		told = append(
			told,
			client.Disclosure{Peer: g.peers.Name(tx, protocol.ID(key)), Fact: d.Fact, Tier: d.Tier, Time: entry.Time},
		)
	}
	return told
}
