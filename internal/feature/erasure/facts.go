package erasure

import (
	"slices"
	"strconv"
	"strings"

	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/transcripts"
)

// factRemoved is the kind of the act that removes a fact.
const factRemoved = "remove-fact"

// factActs are the kinds of act whose summary begins by quoting a fact's name.
var factActs = []string{"fact", "read", "grant", "revoke", factRemoved}

// aboutAFact reports whether entry says that one of our facts was set, read, granted or removed.
func aboutAFact(entry transcripts.Entry) bool {
	return entry.Event == transcripts.Fact || (entry.Event == transcripts.Act && slices.Contains(factActs, entry.Kind))
}

// considerFact erases an entry about a fact that is no longer in the vault.
func (p *pass) considerFact(tx *store.Tx, index uint64, entry transcripts.Entry) {
	if !p.scope.Covers(entry.Time, entry.Peer) {
		return
	}
	if _, exists := p.vault.Get(tx, factNamedAt(tx, index, entry)); exists {
		return
	}
	p.journal.Erase(tx, index, p.why)
	p.Records++
	if entry.Kind == factRemoved {
		p.firstKept = new(uint64) // the retention passed over its earlier entries while it existed
	}
}

// factNamedAt returns the name that an entry about a fact quotes. Such an entry has no field for it.
func factNamedAt(tx *store.Tx, index uint64, entry transcripts.Entry) string {
	content := journal.Content(tx, index)
	text := string(content)
	if entry.Event == transcripts.Act {
		text = journal.Summary(content)
	}
	_, rest, _ := strings.Cut(text, `"`)
	quoted, _ := strconv.QuotedPrefix(`"` + rest)
	name, _ := strconv.Unquote(quoted) // a damaged entry names no fact, and so is erased
	return name
}
