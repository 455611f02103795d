package journal

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/internal/store"
	"agentd/protocol"
)

// cards holds the agent's earlier cards by serial, since what their keys signed must stay verifiable.
var cards = store.Table{Name: "cards"}

// KeepCard keeps the card of an agent whose keys are about to be replaced.
func KeepCard(tx *store.Tx, agent *identity.Agent) {
	encoded, err := protocol.Canonical(agent.SignedCard)
	tx.Fail(err)
	tx.Put(cards, store.Number(uint64(agent.Card.Serial)), encoded)
}

// Signer returns self's card with the key that signed the log's head. That is an
// earlier one from when the keys are replaced until the log is next opened.
func Signer(db *store.Store, self *identity.Agent) identity.Card {
	card := self.Card
	if head, err := store.Read(db, readHead); err == nil && self.Signed(head.Checkpoint.Signer) {
		card.Key = head.Checkpoint.Signer
	}
	return card
}

// Cards returns every card that the agent has had, oldest first, given the present one.
func Cards(tx *store.Tx, present identity.Document) (all []identity.Document) {
	for _, encoded := range tx.Scan(cards, nil, nil) {
		var card identity.Document
		if tx.Fail(json.Unmarshal(encoded, &card)); !bytes.Equal(card.Signature, present.Signature) {
			all = append(all, card)
		}
	}
	return append(all, present)
}
