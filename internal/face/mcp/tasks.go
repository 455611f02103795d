package mcp

import (
	"context"

	"agentd/client"
	"agentd/internal/rule/task"
	"agentd/protocol"
)

// reported is how a task stands after a report. It leaves out the task's text, which the agent has read.
type reported struct {
	ID       protocol.TaskID   `json:"id"`
	State    task.State        `json:"state"`
	Deadline protocol.Time     `json:"deadline"`
	Ticket   protocol.TicketID `json:"ticket,omitzero"`
}

func (s *Server) reportTask(ctx context.Context, r client.ReportRequest) (answer, error) {
	t, err := call(ctx, s, client.ReportTask, r)
	if err != nil {
		return answer{}, err
	}
	a := answer{body: reported{t.ID, t.State, t.Deadline, t.Ticket}}
	if t.Ticket != (protocol.TicketID{}) {
		a.advice = []string{"The report waits for your principal, and leaves if they approve. Do not make it again."}
	}
	return a, nil
}
