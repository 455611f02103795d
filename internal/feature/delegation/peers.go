package delegation

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/internal/state/inbox"
	"agentd/protocol"
)

var (
	offerKind = courier.Kind{
		Name: "task", Type: protocol.Handoff, Level: protocol.LevelMessages,
		Opens: true, Discord: client.Tasked,
	}
	reportKind = courier.Kind{
		Name: "task-report", Type: protocol.Notification, Level: protocol.LevelMessages,
		Discord: courier.Unseen,
	}
	// It passes at any level, or a worker whose level has fallen would go on with a task that is off.
	cancellationKind = courier.Kind{
		Name: "task-cancel", Type: protocol.Notification,
		Discord: courier.Unseen,
	}
)

// A brief is what is to be done. Its JSON travels as text, so that it is screened and its numbers survive.
type brief struct {
	Text   string `json:"text" screen:"yes"`
	Input  string `json:"input,omitzero" screen:"yes"`
	Schema string `json:"schema,omitzero" screen:"yes"`
}

func (b brief) Validate() error {
	return cmp.Or(
		protocol.CheckText(b.Text),
		protocol.CheckText(b.Text+b.Input+b.Schema),
		task.CheckJSON(cmp.Or(b.Input, "0")),
		task.CheckJSON(cmp.Or(b.Schema, "0")),
	)
}

type offer struct {
	Task     protocol.TaskID `json:"task"`
	Attempt  int             `json:"attempt"`
	Deadline protocol.Time   `json:"deadline"`
	Brief    brief           `json:"brief"`
}

func (o offer) Validate() error { return o.Brief.Validate() }

func (o offer) Describe() string {
	text := fmt.Sprintf("Offers task %.8s (attempt %d), to be done by %s: %s", o.Task, o.Attempt,
		o.Deadline.Local().Format(time.DateTime), o.Brief.Text)
	if o.Brief.Input != "" {
		text += "\nInput: " + o.Brief.Input
	}
	if o.Brief.Schema != "" {
		text += "\nIts result must fit: " + o.Brief.Schema
	}
	return text
}

type report struct {
	Task   protocol.TaskID `json:"task"`
	Report task.Report     `json:"report"`
}

func (r report) Validate() error { return r.Report.Validate() }

// Describe leaves out the result, which counts only once it has been checked.
func (r report) Describe() string {
	return strings.TrimSpace(
		fmt.Sprintf("Reports on task %.8s: %s %s %s", r.Task, r.Report.Event, r.Report.Cause, r.Report.Note),
	)
}

type cancellation struct {
	Task    protocol.TaskID `json:"task"`
	Attempt int             `json:"attempt"`
}

func (cancellation) Validate() error { return nil }

func (c cancellation) Describe() string {
	return fmt.Sprintf("Takes back task %.8s (attempt %d). Stop working on it.", c.Task, c.Attempt)
}

func (f *feature) admitOffer(tx *store.Tx, d courier.Delivery, o offer) protocol.Reason {
	if t, known := f.load(tx, o.Task); o.Task.IsZero() || (known && (t.From != d.Peer.ID() || o.Attempt <= t.Attempt)) {
		return protocol.ReasonMalformed
	}
	return ""
}

// takeOffer stores a peer's task in the same form as our own, with us as its only worker.
func (f *feature) takeOffer(tx *store.Tx, d courier.Delivery, o offer) error {
	before, _ := f.load(tx, o.Task)
	t := stored{
		ID:     o.Task,
		Number: before.Number,
		From:   d.Peer.ID(),
		Brief:  o.Brief,
		Tier:   d.Message.Tier,
		Topic:  d.Message.Topic,
	}
	t.Task = task.Task{
		State:    task.Offered,
		Workers:  []string{f.self.Card.AgentName},
		Attempt:  o.Attempt,
		Deadline: o.Deadline,
	}
	t.Received = now()
	f.save(tx, &t)
	f.keepBriefly(tx, d, t.ID)
	inbox.AddAbout(tx, d.Item, t.about())
	return nil
}

func (f *feature) keepBriefly(tx *store.Tx, d courier.Delivery, id protocol.TaskID) {
	if d.Message.Tier >= protocol.TierAuthorized {
		f.forget(tx, now().Add(protocol.SecretLife), id[:])
	}
}

var afterReport = map[task.Event]task.State{
	task.Accept:   task.Accepted,
	task.Progress: task.Accepted,
	task.Result:   task.Done,
	task.Decline:  task.Failed,
	task.Fail:     task.Failed,
}

// reportToPeer sends our agent's report on a peer's task. A result is checked against the schema here too,
// where the agent can still put it right.
func (f *feature) reportToPeer(_ context.Context, _ *api.Caller, r client.ReportRequest) (client.Task, error) {
	t, err := store.Read(f.db, func(tx *store.Tx) (stored, error) { return f.find(tx, r.ID) })
	said, wrong := parseReport(r, t.Attempt)
	if err = cmp.Or(err, wrong); err != nil {
		return client.Task{}, err
	}
	if fits, err := task.ParseSchema(t.Brief.Schema); err == nil && said.Event == task.Result {
		if err := fits(said.Result); err != nil {
			return client.Task{}, protocol.Invalid.Errorf(
				"the result does not fit the task's schema, and was not sent: %w",
				err,
			)
		}
	}
	var shown client.Task
	outcome, err := store.Write(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		t, _ = f.load(tx, t.ID)
		peer, paired := f.peers.Get(tx, t.From)
		if !paired || !t.State.Live() || t.Attempt != said.Attempt || now() >= t.Deadline {
			return outbound.Outcome{}, protocol.Refused.Errorf(
				"it is %s, past its deadline or our own, and so takes no report",
				t.State,
			)
		}
		draft, err := f.reports.Draft(protocol.Message{Tier: protocol.TierOpen}, report{t.ID, said})
		if err != nil {
			return outbound.Outcome{}, err
		}
		outcome := f.outbound.Submit(tx, outbound.To(peer), draft)
		if !outcome.Refused() {
			t.State, t.Message = afterReport[said.Event], outcome.ID
			f.save(tx, &t)
			shown = f.show(tx, t)
		}
		return outcome, nil
	})
	return shown, cmp.Or(err, outcome.Err())
}

func (f *feature) admitReport(tx *store.Tx, d courier.Delivery, r report) protocol.Reason {
	t, ok := f.load(tx, r.Task)
	ours := ok && t.From.IsZero() && t.State.Live()
	if !ours || t.Worker() != peerPrefix+d.Peer.ID().String() || t.Attempt != r.Report.Attempt {
		return protocol.ReasonUnasked
	}
	return ""
}

// takeReport applies a worker's report. The agent is told only once the daemon has nothing more to try.
func (f *feature) takeReport(tx *store.Tx, d courier.Delivery, r report) error {
	t, _ := f.load(tx, r.Task)
	f.keepBriefly(tx, d, t.ID)
	t, counted := f.take(tx, t, r.Report)
	if counted && (t.State == task.Done || (t.State == task.Escalated && r.Report.Event != task.Result)) {
		inbox.Forget(tx, t.about()) // the report says more
		inbox.AddAbout(tx, d.Item, t.about())
	}
	return nil
}

func (f *feature) admitCancellation(tx *store.Tx, d courier.Delivery, c cancellation) protocol.Reason {
	if t, _ := f.load(tx, c.Task); t.From != d.Peer.ID() {
		return protocol.ReasonUnasked
	}
	return ""
}

func (f *feature) takeCancellation(tx *store.Tx, d courier.Delivery, c cancellation) error {
	// The parent cancels only what it does not count as done. If we do count it as done, our result came
	// too late.
	if t, _ := f.load(tx, c.Task); (t.State.Live() || t.State == task.Done) && t.Attempt == c.Attempt {
		t.State = task.Cancelled
		f.save(tx, &t)
		inbox.AddAbout(tx, d.Item, t.about())
	}
	return nil
}
