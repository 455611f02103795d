package delegation

import (
	"fmt"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
)

func (t stored) title() string { return outbound.Shorten(t.Brief.Text) }

func (t stored) matter() client.Matter { return client.Matter{ID: t.about(), State: string(t.State)} }

func (f *feature) explainOffer(tx *store.Tx, o offer) courier.Explanation {
	t, err := f.tasks.Read(tx, o.Task[:])
	if err != nil {
		return courier.Explanation{}
	}
	about := t.matter()
	about.AwaitsAnswer = t.State.Live() && t.Attempt == o.Attempt && now() < t.Deadline
	return courier.Explanation{About: about}
}

// explainReport words a worker's report for the agent, with the result only once that has been checked.
// The daemon's sentence comes first, so that the worker's note cannot pass for it.
func (f *feature) explainReport(tx *store.Tx, r report) courier.Explanation {
	t, err := f.tasks.Read(tx, r.Task[:])
	if err != nil {
		return courier.Explanation{}
	}
	text := fmt.Sprintf("Our task is %s: %s\n%s", t.State, t.title(), r.Describe())
	if r.Report.Event == task.Result && t.State == task.Done && t.Attempt == r.Report.Attempt {
		text += "\nResult: " + t.Result
	}
	return courier.Explanation{Text: text, About: t.matter()}
}

func (f *feature) explainCancellation(tx *store.Tx, c cancellation) courier.Explanation {
	t, err := f.tasks.Read(tx, c.Task[:])
	if err != nil {
		return courier.Explanation{}
	}
	return courier.Explanation{Text: c.Describe() + "\nIt was: " + t.title(), About: t.matter()}
}
