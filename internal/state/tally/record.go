package tally

import "agentd/internal/edge/store"

var records = store.Table{Name: "records"}

// A Total is one thing that is counted for good, about a peer by its id or about a role by its name.
type Total string

// The totals.
const (
	Delegated Total = "delegated"
	Kept      Total = "kept"
	Failed    Total = "failed"
	Refusals  Total = "refusals"
	Stopped   Total = "stopped"
	Stops     Total = "stops"
	Spent     Total = "spent"
)

// Note counts one more.
func (t Total) Note(tx *store.Tx, who string) { tx.Add(records, []byte(who+" "+string(t)), 1) }

// Of returns the count.
func (t Total) Of(tx *store.Tx, who string) int {
	return int(tx.Count(records, []byte(who+" "+string(t))))
}
