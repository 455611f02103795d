package delegation

import (
	"cmp"
	"strings"

	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/protocol"
)

// A worker is a peer by its id, a role or a mandate.
const peerPrefix, rolePrefix, mandatePrefix = "peer ", "role ", "mandate "

// stored is one task: ours, or with From one that a peer has handed us.
type stored struct {
	task.Task `json:"task"`
	ID        protocol.TaskID `json:"id"`
	Number    uint64          `json:"number"`
	From      protocol.ID     `json:"from,omitzero"`
	Brief     brief           `json:"brief"`
	Quoted    brief           `json:"quoted,omitzero"`
	Tier      protocol.Tier   `json:"tier"`
	Topic     string          `json:"topic,omitzero"`
	// Message is our latest about it, and Ticket its escalation.
	Message protocol.MessageID `json:"message,omitzero"`
	Ticket  protocol.TicketID  `json:"ticket,omitzero"`
	// Offers are the messages that have offered it to a peer.
	Offers []protocol.MessageID `json:"offers,omitempty"`
	// Unsent are the attempts whose offers did not reach their worker.
	Unsent []int `json:"unsent,omitempty"`
	// Received is when a peer's task came.
	Received protocol.Time `json:"received,omitzero"`
	// Erased is set once an erasure has taken its words.
	Erased bool `json:"erased,omitzero"`
}

// about is the task's id where that of any matter may stand: in a notice, or an item of the inbox.
func (t stored) about() protocol.MessageID { return protocol.MessageID(t.ID) }

func (f *feature) load(tx *store.Tx, id protocol.TaskID) (stored, bool) {
	return f.tasks.Get(tx, id[:])
}

func (f *feature) save(tx *store.Tx, t *stored) {
	if t.Number == 0 {
		t.Number = f.tasks.Enter(tx, t.ID[:])
	}
	f.tasks.Put(tx, t.ID[:], *t)
}

func (f *feature) find(tx *store.Tx, prefix string) (stored, error) {
	id, err := store.FindUUID(tx, f.tasks.Table(), "task", prefix, protocol.SeeTasks)
	t, _ := f.load(tx, protocol.TaskID(id))
	return t, cmp.Or(err, tx.Err())
}

func peerOf(worker string) (id protocol.ID, ok bool) {
	text, ok := strings.CutPrefix(worker, peerPrefix)
	ok = ok && id.UnmarshalText([]byte(text)) == nil
	return id, ok
}
