package vault

import (
	"crypto/rand"
	"encoding/binary"
	"slices"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

var (
	// fingerprints holds those of each of our facts and each borrowed value.
	fingerprints = store.Table{Name: "fingerprints"}
	// editionKey, among the totals, changes whenever they do.
	editionKey = []byte("edition")
)

func newVersion() string { return rand.Text() }

func ownKey(name string) []byte { return []byte("own " + Key(name)) }

func (v *Vault) screenKey() protocol.Key { return v.self.FingerprintKey.MAC([]byte("screen")) }

func putFingerprints(tx *store.Tx, key []byte, list []screen.Fingerprint) {
	tx.Put(totals, editionKey, []byte(newVersion()))
	if len(list) == 0 {
		tx.Delete(fingerprints, key)
		return
	}
	packed, err := binary.Append(nil, binary.BigEndian, list)
	tx.Fail(err)
	tx.Put(fingerprints, key, packed)
}

// A Value is a secret as the screen knows it, which is not in the clear.
type Value struct {
	Name    string        `json:"name"`
	Tier    protocol.Tier `json:"tier"`
	Topic   string        `json:"topic,omitzero"`
	Version string        `json:"version"`
	// Lender is the peer that released it to us, or zero if it is our own.
	Lender protocol.ID `json:"lender,omitzero"`
	// Granted is set if it passes under a [Grant]: ours to one peer, or its lender's to us.
	Granted bool `json:"granted,omitzero"`
}

// Value returns f as the screen knows it.
func (f Fact) Value() Value {
	return Value{Name: f.Name, Tier: f.Tier, Topic: f.Topic, Version: f.Version, Granted: f.Granted}
}

// Same reports whether v and other are one fact, perhaps at different times.
func (v Value) Same(other Value) bool {
	return v.Lender == other.Lender && Key(v.Name) == Key(other.Name)
}

// OpenTo reports whether the agent may write v to a peer. Tiers 3 and 4 may not
// even go back to their lender, since they would travel and rest unsealed.
func (v Value) OpenTo(peer protocol.ID, terms tiers.Terms) bool {
	if v.Lender.IsZero() {
		return terms.Access(v.Tier, v.Topic) == tiers.Open
	}
	return v.Granted || (v.Lender == peer && v.Tier < protocol.TierAuthorized)
}

// Current reports whether nothing has changed about a fact of ours.
func (v *Vault) Current(tx *store.Tx, value Value) bool {
	f, _ := v.Get(tx, value.Name)
	return f.Version == value.Version
}

// CanBorrow reports whether the screen has room for more from lender.
func CanBorrow(tx *store.Tx, lender protocol.ID) bool {
	return tx.Count(totals, lender[:]) < protocol.MaxBorrowed
}

// Borrow has the screen guard a value that a peer released to us. That lasts
// past its erasure, since the agent may remember it.
func (v *Vault) Borrow(tx *store.Tx, lender protocol.ID, name string, tier protocol.Tier, value string) {
	const overhead = 256
	digest := v.self.FingerprintKey.MAC([]byte("borrowed"), lender[:], []byte(value))
	key := slices.Concat([]byte("borrowed "), digest[:])
	if known, _ := v.borrowed.Get(tx, key); tier > max(known.Tier, protocol.TierOpen) {
		tx.Add(totals, lender[:], len(value)+overhead)
		v.borrowed.Put(tx, key, Value{Name: name, Tier: tier, Version: newVersion(), Lender: lender})
		putFingerprints(tx, key, screen.Fingerprints(v.screenKey(), value))
	}
}

// Forget has the screen stop guarding what lender released, and returns how many values that was.
func (v *Vault) Forget(tx *store.Tx, lender protocol.ID) int {
	var keys [][]byte
	for key, value := range v.borrowed.All(tx) {
		if value.Lender == lender {
			keys = append(keys, slices.Clone(key))
		}
	}
	for _, key := range keys {
		v.borrowed.Delete(tx, key)
		putFingerprints(tx, key, nil)
	}
	tx.Delete(totals, lender[:])
	return len(keys)
}

// A Screen finds the values that were in the vault at one moment.
type Screen struct {
	edition string
	values  []Value
	index   *screen.Index
}

// LastScreen returns the screen that was last used, or nil. Scanning with it
// ahead of a transaction is nearly always all the scanning that is needed.
func (v *Vault) LastScreen() *Screen { return v.screen.Load() }

// Screen returns the screen for the vault as it stands in tx.
func (v *Vault) Screen(tx *store.Tx) *Screen {
	edition := tx.Get(totals, editionKey)
	if last := v.screen.Load(); last != nil && last.edition == string(edition) {
		return last
	}
	s := &Screen{edition: string(edition)}
	var lists [][]screen.Fingerprint
	add := func(key []byte, value Value) {
		packed := tx.Get(fingerprints, key)
		list := make([]screen.Fingerprint, len(packed)/8)
		for i := range list {
			list[i] = screen.Fingerprint(binary.BigEndian.Uint64(packed[8*i:]))
		}
		s.values, lists = append(s.values, value), append(lists, list)
	}
	for _, f := range v.facts.All(tx) {
		add(ownKey(f.Name), f.Value())
	}
	for key, value := range v.borrowed.All(tx) {
		add(key, value)
	}
	s.index = screen.NewIndex(v.screenKey(), lists)
	if tx.Err() == nil { // a screen with holes must not outlive its transaction
		v.screen.Store(s)
	}
	return s
}

// Scan returns the values that any of texts holds.
func (s *Screen) Scan(texts []string) (found []Value) {
	var numbers []int
	for _, text := range texts {
		numbers = append(numbers, s.index.Scan(text)...)
	}
	slices.Sort(numbers)
	for _, n := range slices.Compact(numbers) {
		found = append(found, s.values[n])
	}
	return found
}
