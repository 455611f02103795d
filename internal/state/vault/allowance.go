package vault

import (
	"encoding/binary"
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/tiers/screen"
)

// allowanceDays is how long a candidate counts against an allowance: a month, and the rest of the day on which it came.
const allowanceDays = 32

var (
	// candidates has the day on which each was admitted, by allowance, shape and candidate.
	candidates = store.Table{Name: "candidates"}
	// newestKey and drawnKey, among the totals, are the number of the newest allowance, and of the newest that was drawn on.
	newestKey, drawnKey = []byte("newest allowance"), []byte("drawn allowance")
)

// An allowance counts the candidates of one shape that some values have been compared with.
type allowance struct {
	Used int `json:"used"`
	// Day is when it was last drawn on or cleared of old candidates, and Today how many came then.
	Day   uint64 `json:"day"`
	Today int    `json:"today"`
	// Spent is set once a candidate has been turned away, until there is room again.
	Spent bool `json:"spent,omitzero"`
}

// freshAllowance returns the number of an allowance that nothing has drawn on. Values that are
// stored together share one, so a candidate costs one row however many of them there are.
func freshAllowance(tx *store.Tx, byAgent bool) int {
	const mostByAgent = 64 // each makes a message with a number dearer, so past that the agent's facts share the newest
	if newest := tx.Count(
		totals,
		newestKey,
	); newest <= tx.Count(totals, drawnKey) &&
		(!byAgent || newest < mostByAgent) {
		tx.Add(totals, newestKey, 1)
	}
	return int(tx.Count(totals, newestKey))
}

func allowanceKey(d screen.Draw) []byte {
	const longest = 4 + 1 + 4 // with a candidate
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, longest), uint32(d.Allowance)), byte(d.Shape))
}

// A ration makes the draws of one message.
type ration struct {
	vault *Vault
	tx    *store.Tx
	// spent lists the shapes whose allowance ran out with this message.
	spent []screen.Shape
	// hurried is set if it drew on one that has had many new numbers today.
	hurried bool
}

// admit implements [screen.Setting.Admit].
func (r *ration) admit(d screen.Draw) bool {
	const manyInADay = 20
	tx, key := r.tx, allowanceKey(d)
	candidate := binary.BigEndian.AppendUint32(key, d.Candidate)
	if d.Limit() == 0 {
		return false
	}
	today := uint64(time.Now().Unix() / (24 * 60 * 60))
	a, _ := r.vault.allowances.Get(tx, key)
	if today > a.Day && a.Used > 0 { // a clock that is set back frees nothing
		a = allowance{Used: expire(tx, key, today), Day: today, Spent: a.Spent}
		r.vault.allowances.Put(tx, key, a)
	}
	switch {
	case tx.Get(candidates, candidate) != nil:
		return true
	case a.Used >= d.Limit():
		if !a.Spent && !d.Joined {
			a.Spent, r.spent = true, append(r.spent, d.Shape)
			r.vault.allowances.Put(tx, key, a)
		}
		return false
	}
	a = allowance{Used: a.Used + 1, Day: max(a.Day, today), Today: a.Today + 1}
	r.vault.allowances.Put(tx, key, a)
	tx.Put(candidates, candidate, store.Number(a.Day))
	if int64(d.Allowance) > tx.Count(totals, drawnKey) {
		tx.Put(totals, drawnKey, store.Number(uint64(d.Allowance)))
	}
	r.hurried = r.hurried || d.Shape.Numeric() && a.Today >= manyInADay
	// The comparison has been made, and a call that then fails may still show how it went.
	tx.IfUndone(func(tx *store.Tx) { (&ration{vault: r.vault, tx: tx}).admit(d) })
	return true
}

// expire removes an allowance's candidates that are a month old, and returns how many are left.
func expire(tx *store.Tx, key []byte, today uint64) (left int) {
	var old [][]byte
	for candidate, day := range tx.Scan(candidates, key, nil) {
		if store.ParseNumber(day)+allowanceDays <= today {
			old = append(old, slices.Clone(candidate))
		} else {
			left++
		}
	}
	for _, candidate := range old {
		tx.Delete(candidates, candidate)
	}
	return left
}
