package delegation

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/protocol"
)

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
	shown := client.Task{
		ID:        t.ID,
		State:     t.State,
		Deadline:  t.Deadline,
		Text:      t.Brief.Text,
		Quoted:    t.Quoted.Text,
		Untrusted: t.Quoted != brief{},
	}
	for target, text := range map[*jsontext.Value]string{&shown.Input: t.Brief.Input, &shown.Schema: t.Brief.Schema, &shown.QuotedInput: t.Quoted.Input} {
		if text != "" {
			*target = jsontext.Value(text)
		}
	}
	return shown
}

func (f *feature) show(tx *store.Tx, t stored) client.Task {
	shown := t.forWorker(false)
	shown.Result, shown.Untrusted = t.Result, true
	if !t.From.IsZero() {
		shown.From = f.peers.Name(tx, t.From)
	} else {
		shown.Worker = f.name(tx, t.Worker())
	}
	for _, step := range t.History {
		step.Worker = f.name(tx, step.Worker)
		shown.History = append(shown.History, client.TaskStep(step))
	}
	if sent, found := f.outbound.Locate(tx, t.Message); found && sent.Held() {
		shown.Ticket = protocol.TicketID(sent.ID)
	} else if t.State == task.Escalated {
		shown.Ticket = t.Ticket
	}
	return shown
}

func (f *feature) listTasks(
	ctx context.Context,
	caller *api.Caller,
	r client.TasksRequest,
) (list []client.Task, err error) {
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
		list = api.Newest(tx, f.tasks, limit, f.show)
		return true, nil
	})
	if err == nil && r.ID != "" && r.Wait > 0 { // a mere look may be the person's, at the command line
		f.outbound.Answered(ctx, client.Matter{ID: protocol.MessageID(list[0].ID), State: string(list[0].State)})
	}
	return list, err
}
