package demo

import (
	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/internal/rule/task"
	"agentd/protocol"
)

func (h *household) tasks() {
	id := h.delegate("Back up the photos", `{"type": "object", "required": ["copied"]}`)
	h.answer(client.ReportRequest{ID: id, Event: "fail", Cause: "transient", Note: "The disk is busy."})
	h.answer(client.ReportRequest{ID: id, Event: "result", Result: `{"copied": 412}`})
	t := h.outcome(id, task.Done)
	h.say(
		"The daemon tries again by itself, and checks the result against the schema: it is %s, with %s.",
		t.State,
		t.Result,
	)

	id = h.delegate("Wipe the old disk", "true")
	h.answer(client.ReportRequest{ID: id, Event: "decline", Cause: "safety", Note: "It has the only copy of 2019."})
	t = h.outcome(id, task.Escalated)
	do(h, h.alice, client.Deny, client.TicketRequest{ID: t.Ticket.String()})
	h.say(
		"It is escalated, with its history. Alice gives it up, and her agent sees that it has %s.",
		h.outcome(id, task.Failed).State,
	)
	h.skim(h.alice)
}

func (h *household) delegate(text, schema string) string {
	h.say("%s hands %s a task: %q.", h.alice.name, h.server.name, text)
	task := client.TaskRequest{Text: text, To: []string{h.server.name}, Schema: jsontext.Value(schema)}
	return do(h, h.alice, client.NewTask, task).ID.String()
}

// answer has the server wait for an offer, and report on it.
func (h *household) answer(r client.ReportRequest) {
	h.await("an offer", func() bool {
		handed := do(h, h.server, client.Tasks, client.TasksRequest{Limit: 1})
		return len(handed) == 1 && handed[0].State == task.Offered
	})
	h.skim(h.server)
	do(h, h.server, client.ReportTask, r)
	if r.Cause != "" {
		h.say("%s reports %s (%s): %q", h.server.name, r.Event, r.Cause, r.Note)
	}
}

func (h *household) outcome(id string, want task.State) client.Task {
	t := only(h, do(h, h.alice, client.Tasks, client.TasksRequest{ID: id, Wait: waitForReceipt.Wait}), "task")
	h.expect(t.State == want, "the task to be "+string(want))
	return t
}

// skim empties m's inbox without a word.
func (h *household) skim(m *member) {
	for _, item := range do(h, m, client.Inbox, client.InboxRequest{}) {
		do(h, m, client.Ack, client.AckRequest{IDs: []protocol.MessageID{item.ID}})
	}
}
