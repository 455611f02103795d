package scheduling

import (
	"agentd/identity"
	"agentd/internal/edge/store"
)

func newCalendars() *store.Records[stored] { return store.NewRecords[stored]("calendars") }

// Reencrypt puts each calendar's address and times under self's newest storage key.
func Reencrypt(tx *store.Tx, self *identity.Agent) {
	calendars := newCalendars()
	store.Each(tx, calendars, func(key []byte, s stored) {
		s.Secret = self.StorageKey.Reencrypt(s.Secret, secretContext)
		calendars.Put(tx, key, s)
		tx.Put(timesTable, key, self.StorageKey.Reencrypt(tx.Get(timesTable, key), secretContext))
	})
}
