package inbox

import (
	"github.com/go-json-experiment/json"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// matters maps the id of a task or a case to the latest item about it.
var matters = store.Table{Name: "inbox-matters"}

// AddAbout is [Add] for a message that is shown with the words of the task or case that it is about.
func AddAbout(tx *store.Tx, item Item, about protocol.MessageID) {
	Add(tx, item)
	encoded, err := json.Marshal(&item)
	tx.Fail(err)
	tx.Put(matters, about[:], encoded)
}

// Awaits reports whether the agent has yet to read the latest word about something.
func Awaits(tx *store.Tx, about protocol.MessageID) bool {
	if _, told := Told(tx, about); told {
		return true
	}
	var item Item
	if json.Unmarshal(tx.Get(matters, about[:]), &item) != nil {
		return false
	}
	return Has(tx, item) || Has(tx, item.Silently())
}
