package vault

import (
	"bytes"
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers/screen"
)

// CanBorrow reports whether the screen has room for more from lender.
func CanBorrow(tx *store.Tx, lender protocol.ID) bool {
	return tx.Count(totals, lender[:]) < protocol.MaxBorrowed
}

// Borrow has the screen guard a value that a peer released to us. That lasts
// past its erasure, since the agent may remember it.
func (v *Vault) Borrow(tx *store.Tx, lender protocol.ID, name string, tier protocol.Tier, value string) {
	v.borrow(tx, "borrowed", Value{Name: name, Tier: tier, Lender: lender}, value)
}

// BorrowGranted has the screen know a value that a peer has granted to us. For us it is Tier 1, so
// it holds no message and a peer can jam nothing with it. It is only kept from Discord, as Tier 2 is.
func (v *Vault) BorrowGranted(tx *store.Tx, lender protocol.ID, name, value string) {
	v.borrow(tx, "granted", Value{Name: name, Tier: protocol.TierFamily, Lender: lender, Granted: true}, value)
}

func (v *Vault) borrow(tx *store.Tx, how string, about Value, value string) {
	const overhead = 256
	digest := v.self.FingerprintKey.MAC([]byte(how), about.Lender[:], []byte(value))
	key := slices.Concat([]byte("borrowed "), digest[:])
	if known, _ := v.borrowed.Get(tx, key); about.Tier <= max(known.Tier, protocol.TierOpen) {
		return
	}
	tx.Add(totals, about.Lender[:], len(value)+overhead)
	about.Version = newVersion()
	v.borrowed.Put(tx, key, about)
	v.putGuard(tx, key, guard{Guard: screen.NewGuard(v.screenKey(), value, ""), Allowance: freshAllowance(tx, true)})
}

// quotes has a row for each piece of each text that a peer wrote above Tier 1. Its key is the
// piece's fingerprint and then the peer, and its value the tier and, from Tier 3, the time. They are too many to keep in memory.
var quotes = store.Table{Name: "quotes"}

// Confide has the screen guard a text that a peer wrote to us above Tier 1, for as long as it does a borrowed value.
func (v *Vault) Confide(tx *store.Tx, lender protocol.ID, tier protocol.Tier, text string) {
	filter := v.quoteFilter(tx)
	list, numbers := screen.Quotes(v.screenKey(), text)
	for _, number := range numbers {
		if CanBorrow(tx, lender) {
			v.Borrow(tx, lender, "", tier, number)
		}
	}
	row := []byte{byte(tier)}
	if tier >= protocol.TierAuthorized {
		row = append(row, store.Number(uint64(protocol.At(time.Now())))...)
	}
	for _, q := range list {
		key := slices.Concat(store.Number(uint64(q)), lender[:])
		if known := tx.Get(quotes, key); known == nil || protocol.Tier(known[0]) <= tier {
			tx.Put(quotes, key, row)
			filter.Add(q) // if tx is undone, the filter only passes one more
		}
	}
	if tx.Get(totals, lender[:]) == nil { // which is how Now knows that the lender is not forgotten
		tx.Add(totals, lender[:], 0)
	}
}

// quoteFilter returns a filter that passes every quote. Only the writer may call it: one that
// was made from a snapshot would lack what was added meanwhile.
func (v *Vault) quoteFilter(tx *store.Tx) *screen.Filter {
	if filter := v.quoted.Load(); filter != nil && !filter.Full() {
		return filter
	}
	var all []screen.Fingerprint
	for key := range tx.Scan(quotes, nil, nil) {
		all = append(all, screen.Fingerprint(store.ParseNumber(key[:min(len(key), 8)])))
	}
	filter := screen.NewFilter(len(all) + 1)
	for _, q := range all {
		filter.Add(q)
	}
	before := v.quoted.Swap(filter)
	tx.OnUndo(func() { v.quoted.Store(before) }) // rows that tx deleted come back
	return filter
}

// quoteHits returns one hit for each peer whose words are among found. Words that
// recipient wrote count as theirs alone, whoever else wrote them too.
func quoteHits(tx *store.Tx, found []screen.Quote, recipient protocol.ID) (hits []Hit) {
	const maxWords = 64
	for _, q := range found {
		var value Value
		erased := true // so that the agent can only have remembered the words, or guessed them
		for key, row := range tx.Scan(quotes, store.Number(uint64(q.Fingerprint)), nil) {
			lender := protocol.ID(key[8:])
			erased = erased && !stillReadable(protocol.Tier(row[0]), protocol.Time(store.ParseNumber(row)))
			if lender == recipient || value.Tier < protocol.Tier(row[0]) {
				value = Value{Lender: lender, Tier: protocol.Tier(row[0])}
			}
			if lender == recipient {
				break
			}
		}
		if value.Tier == 0 || erased && value.Lender == recipient { // or sealing it would confirm a guess
			continue
		}
		at := slices.IndexFunc(hits, func(h Hit) bool { return h.Lender == value.Lender })
		if at < 0 {
			at, hits = len(hits), append(hits, Hit{Value: value, Cause: screen.Matched})
		}
		h := &hits[at]
		if h.Tier, h.Grave = max(h.Tier, value.Tier), h.Grave || erased; len(h.Words) < maxWords {
			h.Words = append(h.Words, q.Words)
		}
	}
	return hits
}

// Forget has the screen stop guarding what lender released or wrote, and returns how many values that was.
func (v *Vault) Forget(tx *store.Tx, lender protocol.ID) int {
	var keys [][]byte
	for key, value := range v.borrowed.All(tx) {
		if value.Lender == lender {
			keys = append(keys, slices.Clone(key))
		}
	}
	for _, key := range keys {
		v.borrowed.Delete(tx, key)
		v.deleteGuard(tx, key)
	}
	for _, key := range keysIn(tx, quotes, nil) {
		if bytes.HasSuffix(key, lender[:]) {
			tx.Delete(quotes, key)
		}
	}
	tx.Delete(totals, lender[:])
	return len(keys)
}
