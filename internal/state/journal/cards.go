package journal

import (
	"bytes"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// cards holds the agent's earlier cards by serial, since what their keys signed must stay verifiable.
var cards = store.Table{Name: "cards"}

// KeepCard keeps the card of an agent whose keys are about to be replaced.
func KeepCard(tx *store.Tx, agent *identity.Agent) {
	encoded, err := protocol.Canonical(agent.SignedCard)
	tx.Fail(err)
	tx.Put(cards, store.Number(uint64(agent.Card.Serial)), encoded)
}

// Signer returns self's card with the key that signed the log's head. After the keys are replaced that is
// the old key, until the log is next opened.
func Signer(db *store.Store, self *identity.Agent) identity.Card {
	card := self.Card
	if head, err := store.Read(db, readHead); err == nil {
		card.Key = signerOf(head, self)
	}
	return card
}

// signerOf returns the key to check head against: the one it names if that is
// or was self's, and otherwise the current one.
func signerOf(head transcripts.Head, self *identity.Agent) protocol.ID {
	if self.Signed(head.Checkpoint.Signer) {
		return head.Checkpoint.Signer
	}
	return self.Card.Signer()
}

// earlierCards returns the cards that the agent had before card, oldest first.
func earlierCards(tx *store.Tx, card identity.Card) (all []identity.Document) {
	for key, encoded := range tx.Scan(cards, nil, nil) {
		if bytes.Equal(key, store.Number(uint64(card.Serial))) {
			break // kept for a replacement that was cut short
		}
		var earlier identity.Document
		tx.Fail(json.Unmarshal(encoded, &earlier))
		all = append(all, earlier)
	}
	return all
}
