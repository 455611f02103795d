package conflict

import (
	"cmp"
	"slices"

	"agentd/protocol"
	"agentd/tiers"
)

// A Report is where and when one side learnt its value of a fact.
type Report struct {
	Source   tiers.Source
	Observed protocol.Time
}

// Weigh is positive if a is the better report, negative if b is, and 0 if only
// the principals can say. The better source wins, and then the newer.
func Weigh(a, b Report) int {
	return cmp.Or(
		cmp.Compare(slices.Index(tiers.Sources, b.Source), slices.Index(tiers.Sources, a.Source)),
		cmp.Compare(a.Observed, b.Observed),
	)
}
