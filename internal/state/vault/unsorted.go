package vault

import (
	"encoding/binary"
	"slices"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/tiers/screen"
)

// unsorted has the bare fingerprints that format 1 kept of each value. A fact's stay in
// use until its value can be opened, and a borrowed value's for good, since it is gone.
var unsorted = store.Table{Name: "fingerprints"}

func unsortedGuard(tx *store.Tx, key []byte) guard {
	var list []screen.Fingerprint
	for packed := range slices.Chunk(tx.Get(unsorted, key), 8) {
		if len(packed) == 8 {
			list = append(list, screen.Fingerprint(binary.BigEndian.Uint64(packed)))
		}
	}
	return guard{Guard: screen.Unsorted(list)}
}

// UpgradeGuards gives a guard to each fact that lacks one, if its value can be opened.
// Principal is nil at the daemon's start, which leaves those of Tier 4 until they log in.
func (v *Vault) UpgradeGuards(db *store.Store, principal *identity.Principal) error {
	if v.upgraded.Load() {
		return nil
	}
	type upgrade struct {
		fact  Fact
		guard guard
	}
	var due []upgrade
	complete := true
	err := db.View(func(tx *store.Tx) error {
		for _, key := range keysIn(tx, v.facts.Table(), nil) {
			if tx.Get(v.guards.Table(), append([]byte("own "), key...)) != nil {
				continue
			}
			// A damaged fact keeps what it has, and must not keep the daemon from starting.
			f, _ := v.facts.Read(tx, key)
			if value, err := v.Open(tx, f, principal); err == nil {
				due = append(due, upgrade{f, v.newGuard(f, value, false)})
			} else if principal == nil {
				complete = false
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	const page = 500
	for upgrades := range slices.Chunk(due, page) {
		err := db.Update(func(tx *store.Tx) error {
			for _, u := range upgrades {
				if v.Current(tx, u.fact.Value()) {
					v.putGuard(tx, ownKey(u.fact.Name), u.guard)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	v.upgraded.Store(complete)
	return nil
}
