package vault

import (
	"agentd/identity"
	"agentd/internal/edge/store"
)

// Reencrypt puts the grants, and the values that the daemon can open, under self's newest
// storage key. No fact's version changes, so whatever rests on one still stands.
func Reencrypt(tx *store.Tx, self *identity.Agent) {
	v := New(self, nil) // nothing is sealed to the principal here
	store.Each(tx, v.facts, func(key []byte, f Fact) {
		if !f.sealed() {
			tx.Put(values, key, self.StorageKey.Reencrypt(tx.Get(values, key), f.context()))
		}
	})
	for _, key := range keysIn(tx, v.grants.Table(), nil) {
		v.grants.Reencrypt(tx, key)
	}
}
