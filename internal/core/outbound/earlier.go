package outbound

import (
	"bytes"
	"math"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/transcripts"
)

// earlier has, at earlierKey, how far [Outbound.GuardEarlier] has read the log.
var earlier, earlierKey = store.Table{Name: "earlier-confidences"}, []byte("next")

// allGuarded says that the rest of the log was guarded as it came.
const allGuarded = math.MaxUint64

// GuardEarlier has the screen guard what peers confided under format 1 of the store, which
// kept no fingerprints of that. Call it once the kinds are registered, and before anything is sent.
func (g *Outbound) GuardEarlier() error {
	for {
		next, err := store.Write(g.db, func(tx *store.Tx) (uint64, error) { return g.guardPage(tx), nil })
		if err != nil || next == allGuarded {
			return err
		}
	}
}

func (g *Outbound) guardPage(tx *store.Tx) (next uint64) {
	const page = 20_000
	from := store.ParseNumber(tx.Get(earlier, earlierKey))
	if from == allGuarded {
		return from
	}
	next = allGuarded
	var confided []uint64
	for row := range journal.From(tx, from) {
		if row.Index >= from+page {
			next = row.Index
			break
		}
		if bytes.Contains(row.Leaf, []byte(transcripts.Received)) && !bytes.Contains(row.Leaf, []byte(`"tier":1`)) {
			confided = append(confided, row.Index)
		}
	}
	for _, index := range confided {
		entry, m, err := g.journal.Message(tx, index)
		if err != nil || entry.Event != transcripts.Received || m.Tier <= protocol.TierOpen {
			continue // what is erased or damaged, the agent cannot read again
		}
		if _, body, err := g.courier.Decode(m); err == nil {
			g.guardBody(tx, entry.Peer, m.Tier, body)
		}
	}
	tx.Put(earlier, earlierKey, store.Number(next))
	return next
}

func (g *Outbound) guardBody(tx *store.Tx, peer protocol.ID, tier protocol.Tier, body courier.Body) {
	g.confide(tx, peer, tier, body)
	if giver, ok := body.(courier.Giver); ok {
		for name, value := range giver.Given() {
			g.vault.Borrow(tx, peer, name, tier, value)
		}
	}
}
