package delegation

import (
	"fmt"
	"strings"
	"time"

	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

const ticketKind = "task"

// escalations is the [tickets.Handler] of tasks that have not been done.
type escalations struct{ *feature }

func (f escalations) task(tx *store.Tx, t tickets.Ticket) (stored, error) {
	id, err := tickets.Content[protocol.TaskID](tx, f.tickets, t)
	found, _ := f.load(tx, id)
	return found, err
}

func (f escalations) Explain(tx *store.Tx, ticket tickets.Ticket) (tickets.Explanation, error) {
	t, err := f.task(tx, ticket)
	content := t.Brief.Text + "\n"
	for _, step := range t.History {
		content += strings.TrimSuffix(
			fmt.Sprintf("\n%s  %s: %s: %s", step.Time.Local().Format(time.DateTime), f.name(tx, step.Worker),
				step.What, step.Note),
			": ",
		)
	}
	return tickets.Explanation{
		Content:   content,
		Reasons:   []string{"It cannot be put right by trying again or asking another, or it is about safety."},
		Approving: "It is tried again from the start.",
		Denying:   "It is given up, and your agent sees that it failed.",
	}, err
}

func (f escalations) Approve(tx *store.Tx, ticket tickets.Ticket, _ tickets.Decision) (protocol.MessageID, error) {
	t, err := f.task(tx, ticket)
	if err == nil {
		f.tellDecision(tx, f.advance(tx, t, t.Again(now())), "Your principal has it tried again.")
	}
	return protocol.MessageID{}, err
}

func (f escalations) Drop(tx *store.Tx, ticket tickets.Ticket, how tickets.Ending) error {
	t, err := f.task(tx, ticket)
	if err != nil { // a damaged ticket can still be denied
		return nil
	}
	t = f.advance(tx, t, t.End(task.Failed, "given up: its ticket is "+string(how), now()))
	if how == tickets.Denied {
		f.tellDecision(tx, t, "Your principal gave it up.")
	}
	return nil
}
