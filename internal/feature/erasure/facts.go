package erasure

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/tiers"
	"agentd/transcripts"
)

// The kinds of the acts that remove a fact, and that add many.
const (
	factRemoved   = "remove-fact"
	factsImported = "import-facts"
)

// factActs are the kinds of act that name facts.
var factActs = []string{"fact", "read", "grant", "revoke", factRemoved, factsImported}

// aboutAFact reports whether entry says that one of our facts was set, imported, read, granted or removed.
func aboutAFact(entry transcripts.Entry) bool {
	return entry.Event == transcripts.Fact || (entry.Event == transcripts.Act && slices.Contains(factActs, entry.Kind))
}

// considerFact erases an entry about a fact that is no longer in the vault.
func (p *pass) considerFact(tx *store.Tx, index uint64, entry transcripts.Entry) {
	if !p.scope.Covers(entry.Time, entry.Peer) {
		return
	}
	removed := func(name string) bool {
		_, exists := p.vault.Get(tx, name)
		return !exists
	}
	if !slices.ContainsFunc(factsNamedAt(tx, index, entry), removed) {
		return
	}
	p.journal.Erase(tx, index, p.why)
	p.Records++
	if entry.Kind == factRemoved {
		p.firstKept = new(uint64) // the retention passed over its earlier entries while it existed
	}
}

// factsNamedAt returns the names in an entry about facts. Only an import has more than one.
func factsNamedAt(tx *store.Tx, index uint64, entry transcripts.Entry) (names []string) {
	if entry.Kind != factsImported {
		return []string{factNamedAt(tx, index, entry)}
	}
	var document struct {
		Body struct {
			Facts []tiers.Fact `json:"detail"`
		} `json:"body"`
	}
	if json.Unmarshal(journal.Content(tx, index), &document) != nil {
		return []string{""} // which is no fact's name, so a damaged entry is erased
	}
	for _, fact := range document.Body.Facts {
		names = append(names, fact.Name)
	}
	return names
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
