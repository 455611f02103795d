package journal

import (
	"context"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/transcripts"
)

// verifyPage keeps each snapshot short, since an open one stops the store from
// reusing its pages.
const verifyPage = 4096

// Verify checks the whole log of the agent on card, up to its latest
// checkpoint, and returns the number of entries.
func Verify(ctx context.Context, db *store.Store, card identity.Card) (uint64, error) {
	var v *transcripts.Verifier
	err := db.View(func(tx *store.Tx) error {
		head, err := readHead(tx)
		if err != nil {
			return err
		}
		if v, err = transcripts.NewVerifier(card, head, earlierCards(tx, card)...); err != nil {
			return err
		}
		// Only this snapshot can tell an entry past the checkpoint from one
		// that the daemon has appended since.
		for r := range From(tx, v.Size()) {
			return transcripts.Unsigned(r.Index)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for from := uint64(0); from < v.Size(); from += verifyPage {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		page := func(tx *store.Tx) error { return verifyRange(tx, v, from, min(from+verifyPage, v.Size())) }
		if err := db.View(page); err != nil {
			return 0, err
		}
	}
	return v.Size(), v.Finish()
}

func verifyRange(tx *store.Tx, v *transcripts.Verifier, from, to uint64) error {
	for key, value := range tx.Scan(entries, nil, store.Number(from)) {
		r, hashes := row(key, value)
		if r.Index >= to {
			break
		}
		record := transcripts.Record{
			Index:    r.Index,
			Hashes:   hashes,
			Leaf:     r.Leaf,
			Content:  tx.Get(contents, key),
			Evidence: tx.Get(evidence, key),
		}
		if by, erased := erasure(tx, r.Index); erased && by > r.Index {
			record.Erasure = At(tx, by).Leaf
		}
		if err := v.Add(record); err != nil {
			return err
		}
	}
	return nil
}
