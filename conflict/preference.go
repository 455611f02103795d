package conflict

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"agentd/protocol"
)

// Veto is the score of an option that a side will not have.
const Veto = -1

// A Preference is one side's scores for the shared options, each from 0 to 100 or [Veto].
type Preference struct {
	Scores []int `json:"scores"`
	// WalkAway is the score of having no agreement at all.
	WalkAway int `json:"walk-away"`
}

// Check checks p against the number of options.
func (p Preference) Check(options int) error {
	switch {
	case len(p.Scores) != options:
		return protocol.Invalid.Errorf("there are %d scores for %d options", len(p.Scores), options)
	case p.WalkAway < 0 || p.WalkAway > 100 || slices.ContainsFunc(p.Scores, func(s int) bool { return s < Veto || s > 100 }):
		return protocol.Invalid.Errorf(
			"a score is from 0 to 100, or a veto (%d); the walk-away score is from 0 to 100",
			Veto,
		)
	default:
		return nil
	}
}

// Bargain returns the Nash bargaining choice: of the options that neither side
// would walk away from, the one with the greatest product of their gains. Of
// equals it takes the greater sum, which rules out any that another beats for
// both, and then draws lots.
func Bargain(a, b Preference, lot [NonceSize]byte) (option int, ok bool) {
	type rank struct {
		product, sum int
		drawn        [sha256.Size]byte
	}
	var best rank
	for i := range a.Scores {
		gainA, gainB := a.Scores[i]-a.WalkAway, b.Scores[i]-b.WalkAway
		r := rank{gainA * gainB, gainA + gainB, sha256.Sum256(append(lot[:], byte(i)))}
		better := cmp.Or(
			cmp.Compare(r.product, best.product),
			cmp.Compare(r.sum, best.sum),
			bytes.Compare(r.drawn[:], best.drawn[:]),
		) > 0
		if gainA >= 0 && gainB >= 0 && (better || !ok) {
			option, ok, best = i, true, r
		}
	}
	return option, ok
}
