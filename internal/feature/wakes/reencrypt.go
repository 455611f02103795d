package wakes

import (
	"agentd/identity"
	"agentd/internal/edge/store"
)

func newWakes() *store.Records[stored] { return store.NewRecords[stored]("wakes") }

// Reencrypt puts each wake's token under self's newest storage key.
func Reencrypt(tx *store.Tx, self *identity.Agent) {
	wakes := newWakes()
	store.Each(tx, wakes, func(key []byte, s stored) {
		s.Token = self.StorageKey.Reencrypt(s.Token, tokenContext)
		wakes.Put(tx, key, s)
	})
}
