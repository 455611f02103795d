package outbound

import (
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// eraseBasis takes the names of facts out of what an erased message rested on.
func (g *Outbound) eraseBasis(tx *store.Tx, _ store.Scope, id []byte, b Basis) (Basis, store.Verdict) {
	named := len(b.Facts) > 0 || (b.Approval != nil && len(b.Approval.Hits) > 0)
	ref, found := g.courier.Locate(tx, protocol.MessageID(id))
	if !named || !found || !journal.Erased(tx, ref.Index(tx)) {
		return b, store.Untouched
	}
	b.Facts = nil
	if b.Approval != nil {
		b.Approval = &approval{Ticket: b.Approval.Ticket, Terms: b.Approval.Terms, Asked: b.Approval.Asked}
	}
	return b, store.Erased
}

// eraseDisclosure forgets whom a fact has reached, once that fact has been removed.
func (g *Outbound) eraseDisclosure(
	tx *store.Tx, scope store.Scope, key []byte, d disclosure,
) (disclosure, store.Verdict) {
	entry, _ := journal.At(tx, store.ParseNumber(key)).Entry()
	if _, exists := g.vault.Get(tx, d.Fact); exists || !scope.Covers(entry.Time, protocol.ID(key)) {
		return d, store.Untouched
	}
	return d, store.Deleted
}
