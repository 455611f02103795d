package delegation

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/internal/api"
	"agentd/internal/store"
	"agentd/internal/task"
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
}

var (
	// tasks holds each task encrypted, since what it says may yet be held.
	tasks = store.Table{Name: "tasks"}
	// taskOrder maps a rising number to a task's id.
	taskOrder = store.Table{Name: "task-order", Sequential: true}
)

func taskContext(id protocol.MessageID) []byte { return append([]byte("agentd/1 task"), id[:]...) }

func (f *feature) load(tx *store.Tx, id protocol.MessageID) (t stored, ok bool) {
	sealed := tx.Get(tasks, id[:])
	if sealed == nil {
		return t, false
	}
	plain, err := f.self.StorageKey.Decrypt(sealed, taskContext(id))
	if err != nil || json.Unmarshal(plain, &t) != nil {
		tx.Fail(fmt.Errorf("the store is damaged: task %s cannot be read", id))
		return t, false
	}
	return t, true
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
	id, err := store.FindUUID(tx, tasks, "task", prefix, "`agentd task list` shows them")
	t, _ := f.load(tx, protocol.MessageID(id))
	return t, cmp.Or(err, tx.Err())
}

// onForget erases what came at Tier 3, as the journal does with the message itself.
func (f *feature) onForget(tx *store.Tx, id []byte) error {
	const erased = "(This has been erased.)"
	t, _ := f.load(tx, protocol.MessageID(id))
	for i := range t.History {
		t.History[i].Note = ""
	}
	if !t.From.IsZero() {
		t.Brief = brief{Text: erased}
	} else if t.Result != "" {
		t.Result = erased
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

func (f *feature) name(tx *store.Tx, worker string) string {
	if id, ok := peerOf(worker); ok {
		return f.peers.Name(tx, id)
	}
	if id, ok := strings.CutPrefix(worker, mandatePrefix); ok {
		return mandatePrefix + id[:8]
	}
	return strings.TrimPrefix(worker, rolePrefix)
}

func (t stored) forWorker(typedOnly bool) client.Task {
	if typedOnly {
		t.Quoted = brief{Input: task.Typed(t.Quoted.Input)}
	}
	shown := client.Task{ID: t.ID, State: t.State, Deadline: t.Deadline, Text: t.Brief.Text, Quoted: t.Quoted.Text, Untrusted: t.Quoted != brief{}}
	for target, text := range map[*jsontext.Value]string{&shown.Input: t.Brief.Input, &shown.Schema: t.Brief.Schema, &shown.QuotedInput: t.Quoted.Input} {
		if text != "" {
			*target = jsontext.Value(text)
		}
	}
	return shown
}

func (f *feature) show(tx *store.Tx, t stored) client.Task {
	shown := t.forWorker(false)
	if shown.Result, shown.Untrusted = t.Result, true; !t.From.IsZero() {
		shown.From = f.peers.Name(tx, t.From)
	} else {
		shown.Worker = f.name(tx, t.Worker())
	}
	for _, step := range t.History {
		step.Worker = f.name(tx, step.Worker)
		shown.History = append(shown.History, step)
	}
	if sent, found := f.gate.Locate(tx, t.Message); found && sent.Held() {
		shown.Ticket = protocol.TicketID(sent.ID)
	} else if t.State == task.Escalated {
		shown.Ticket = t.Ticket
	}
	return shown
}

func (f *feature) listTasks(ctx context.Context, caller *api.Caller, r client.TasksRequest) (list []client.Task, err error) {
	limit, err := api.Limit(r.Limit)
	if err != nil {
		return nil, err
	}
	err = api.Poll(ctx, f.db, r.Wait, func(tx *store.Tx) (bool, error) {
		if err := f.brake.Standing().Err(); err != nil && caller.Principal() == nil { // a stop ends the wait
			return false, err
		}
		if r.ID != "" {
			t, err := f.find(tx, r.ID)
			if err != nil {
				return false, err
			}
			list = []client.Task{f.show(tx, t)}
			return t.State.Final() || list[0].Ticket != protocol.TicketID{}, nil
		}
		size := 0
		for _, id := range tx.ScanBack(taskOrder, store.Number(math.MaxUint64)) {
			t, ok := f.load(tx, protocol.MessageID(id))
			if size += len(tx.Get(tasks, id)); !ok || size > client.MaxPageBytes {
				break
			}
			if list = append(list, f.show(tx, t)); len(list) == limit {
				break
			}
		}
		return true, nil
	})
	return list, err
}
