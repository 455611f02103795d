package outbound

import (
	"slices"

	"agentd/internal/edge/store"
	"agentd/internal/state/vault"
	"agentd/protocol"
)

// stillGranted reports whether each fact that a message gives under a grant still has it.
func (g *Outbound) stillGranted(tx *store.Tx, peer protocol.ID, basis Basis) bool {
	revoked := func(v vault.Value) bool { return v.Granted && !g.vault.Granted(tx, v.Name, peer) }
	return !slices.ContainsFunc(basis.Facts, revoked)
}

// underGrants fits d to the grants that it needs. Words that hold a granted value become private,
// so that neither side posts a reply that quotes them. And its deadline is the first grant's end,
// since a daemon that was asleep then may reach the peer before any timer has fired.
func (g *Outbound) underGrants(tx *store.Tx, peer protocol.ID, d *Draft, j judgement) {
	if d.message.Signature != nil && d.Author == nil { // nobody is here to sign it again
		return
	}
	var written []vault.Value
	for _, hit := range j.allowed {
		if hit.Granted && hit.Own() {
			written = append(written, hit.Value)
		}
	}
	m, changed := d.message, false
	for _, value := range slices.Concat(d.Facts, written) {
		if !value.Granted {
			continue
		}
		if grant, _ := g.vault.GrantTo(tx, value.Name, peer); grant.Until != 0 && grant.Until < m.Deadline() {
			m.By = grant.Until
		}
		m.Private, changed = m.Private || len(written) > 0, true
	}
	if !changed {
		return
	}
	if d.Author != nil {
		m = d.Author.Author(m, g.self, peer)
	}
	d.message, d.encoded = m, nil
}

// NoteGranted keeps a fact that a peer gave us from Discord, if it came under a grant.
func (g *Outbound) NoteGranted(tx *store.Tx, from protocol.ID, given Given) {
	if given.Granted {
		g.vault.BorrowGranted(tx, from, given.Name, given.Value)
	}
}

// Private reports whether g, which came in m, is more than an open fact of its sender's.
func (g Given) Private(m protocol.Message) bool { return g.Granted || m.Tier > protocol.TierOpen }
