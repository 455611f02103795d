package delegation

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// A worker is a peer by its id, a role or a mandate.
const peerPrefix, rolePrefix, mandatePrefix = "peer ", "role ", "mandate "

// stored is one task: ours, or with From one that a peer has handed us.
type stored struct {
	task.Task `json:"task"`
	ID        protocol.MessageID `json:"id"`
	Number    uint64             `json:"number"`
	From      protocol.ID        `json:"from,omitzero"`
	Brief     brief              `json:"brief"`
	Quoted    brief              `json:"quoted,omitzero"`
	Tier      protocol.Tier      `json:"tier"`
	Topic     string             `json:"topic,omitzero"`
	// Message is our latest about it, and Ticket its escalation.
	Message protocol.MessageID `json:"message,omitzero"`
	Ticket  protocol.TicketID  `json:"ticket,omitzero"`
	// Offers are the messages that have offered it to a peer.
	Offers []protocol.MessageID `json:"offers,omitempty"`
	// Unsent are the attempts whose offers did not reach their worker.
	Unsent []int `json:"unsent,omitempty"`
}

var (
	// tasks holds each task encrypted, since what it says may yet be held.
	tasks = store.Table{Name: "tasks"}
	// taskOrder maps a rising number to a task's id.
	taskOrder = store.Table{Name: "task-order", Sequential: true}
)

func taskContext(id protocol.MessageID) []byte { return append([]byte("agentd/1 task"), id[:]...) }

func (f *feature) load(tx *store.Tx, id protocol.MessageID) (stored, bool) {
	if tx.Get(tasks, id[:]) == nil {
		return stored{}, false
	}
	t, err := f.read(tx, id)
	tx.Fail(err)
	return t, err == nil
}

// read returns a task that should be there, and leaves it to the caller what to do if it is not.
func (f *feature) read(tx *store.Tx, id protocol.MessageID) (stored, error) {
	plain, err := f.self.StorageKey.Decrypt(tx.Get(tasks, id[:]), taskContext(id))
	var t stored
	if err != nil || json.Unmarshal(plain, &t) != nil {
		return stored{}, fmt.Errorf("the store is damaged: task %s cannot be read", id)
	}
	return t, nil
}

func (f *feature) save(tx *store.Tx, t *stored) {
	if t.Number == 0 {
		t.Number = 1
		for last := range tx.ScanBack(taskOrder, store.Number(math.MaxUint64)) {
			t.Number += store.ParseNumber(last)
			break
		}
		tx.Put(taskOrder, store.Number(t.Number), new(t.ID)[:])
	}
	plain, err := json.Marshal(t)
	tx.Fail(err)
	tx.Put(tasks, new(t.ID)[:], f.self.StorageKey.Encrypt(plain, taskContext(t.ID)))
}

func (f *feature) find(tx *store.Tx, prefix string) (stored, error) {
	id, err := store.FindUUID(tx, tasks, "task", prefix, protocol.SeeTasks)
	t, _ := f.load(tx, protocol.MessageID(id))
	return t, cmp.Or(err, tx.Err())
}

// onForget erases what came at Tier 3, as the journal does with the message itself.
func (f *feature) onForget(tx *store.Tx, id []byte) error {
	t, _ := f.load(tx, protocol.MessageID(id))
	for i := range t.History {
		t.History[i].Note = ""
	}
	if !t.From.IsZero() {
		t.Brief = brief{Text: journal.ErasedText}
	} else if t.Result != "" {
		t.Result = journal.ErasedText
	}
	t.Quoted = brief{}
	f.save(tx, &t)
	return nil
}

func peerOf(worker string) (id protocol.ID, ok bool) {
	text, ok := strings.CutPrefix(worker, peerPrefix)
	ok = ok && id.UnmarshalText([]byte(text)) == nil
	return id, ok
}
