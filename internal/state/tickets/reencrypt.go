package tickets

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

func contentsUnder(keys protocol.Keys) store.Encrypted[jsontext.Value] {
	return store.NewEncrypted[jsontext.Value]("ticket-contents", "ticket", keys)
}

// Reencrypt puts the content of each open ticket under self's newest storage key.
func Reencrypt(tx *store.Tx, self *identity.Agent) {
	d := &Table{tickets: store.NewRecords[Ticket](records.Name), contents: contentsUnder(self.StorageKey)}
	var open [][]byte
	for id := range tx.Scan(d.contents.Table(), nil, nil) {
		open = append(open, slices.Clone(id))
	}
	for _, id := range open {
		if t, err := d.tickets.Read(tx, id); err == nil {
			d.contentOf(t).Reencrypt(tx, id)
		}
	}
}
