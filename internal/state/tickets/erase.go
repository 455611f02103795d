package tickets

import (
	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// InUse reports whether a ticket is open, or the agent has yet to read how it ended.
func (d *Table) InUse(tx *store.Tx, id protocol.TicketID) bool {
	return tx.Get(d.contents.Table(), id[:]) != nil || inbox.Awaits(tx, protocol.MessageID(id))
}

// erase leaves how a ticket ended. The act that decided it goes, since it repeats the summary.
func (d *Table) erase(tx *store.Tx, scope store.Scope, _ []byte, t Ticket) (Ticket, store.Verdict) {
	if t.Summary == journal.ErasedText || !scope.Covers(t.Opened, t.Peer) {
		return t, store.Untouched
	}
	if d.InUse(tx, t.ID) {
		return t, store.Kept
	}
	t.Summary, t.Purpose, t.Answer = journal.ErasedText, "", identity.Document{}
	return t, store.Erased
}
