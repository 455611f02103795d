package mirror

import (
	"agentd/identity"
	"agentd/internal/edge/store"
)

func newSetups() *store.Records[setup] { return store.NewRecords[setup]("discord") }

// Reencrypt puts the bot's token or the webhook's address under self's newest storage key.
func Reencrypt(tx *store.Tx, self *identity.Agent) {
	setups := newSetups()
	store.Each(tx, setups, func(key []byte, s setup) {
		s.Secret = self.StorageKey.Reencrypt(s.Secret, s.context())
		setups.Put(tx, key, s)
	})
}
