package delegation

import (
	"cmp"
	"context"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/mandate"
	"agentd/internal/rule/task"
	"agentd/internal/state/tally"
	"agentd/protocol"
	"agentd/transcripts"
)

var errNoMandate = protocol.Refused.Errorf("this worker's mandate has ended, or its token is wrong; stop working")

// assume makes the connection a worker's. It loses the agent's authority even if the token is wrong, so
// that a worker never falls back to being the agent.
func (f *feature) assume(_ context.Context, caller *api.Caller, r client.TokenRequest) (client.None, error) {
	var id protocol.MandateID
	err := f.db.View(func(tx *store.Tx) error {
		copy(id[:], tx.Get(tokens, transcripts.Digest([]byte(strings.TrimSpace(r.Token)))))
		return nil
	})
	caller.Demote(id)
	if err == nil && id.IsZero() {
		err = errNoMandate
	}
	return client.None{}, err
}

func (f *feature) own(tx *store.Tx, caller *api.Caller) (held, error) {
	id := caller.Mandate()
	if m, ok := f.mandates.Get(tx, id[:]); ok && now() < m.Until {
		return m, nil
	}
	return held{}, errNoMandate
}

func (f *feature) ownMandate(_ context.Context, caller *api.Caller, _ client.None) (client.Mandate, error) {
	m, err := store.Read(f.db, func(tx *store.Tx) (held, error) { return f.own(tx, caller) })
	return m.Mandate, err
}

func (f *feature) spend(tx *store.Tx, m held) error {
	m.Credits--
	if m.Credits < 0 {
		return protocol.Refused.Errorf("this worker has no credits left")
	}
	f.mandates.Put(tx, m.ID[:], m)
	tally.Spent.Note(tx, m.Role)
	return nil
}

// workFact gives a worker a fact of its mandate. The refusal is the same for a fact that is missing and
// one that is beyond the mandate.
func (f *feature) workFact(_ context.Context, caller *api.Caller, r client.FactRequest) (client.Fact, error) {
	found, err := store.Write(f.db, func(tx *store.Tx) (*client.Fact, error) {
		m, err := f.own(tx, caller)
		if err != nil {
			return nil, err
		}
		fact, ok := f.vault.Get(tx, r.Name)
		// The agent has every token, so no mandate can reach past its own clearance.
		if !ok || !mandate.Limits(m.Limits).AllowsFact(fact.Name, fact.Tier) ||
			fact.Tier > f.peers.Preferences(tx).Clearance {
			tally.Refusals.Note(tx, m.Role)
			return nil, nil
		}
		value, err := f.vault.Open(tx, fact, nil)
		if err != nil {
			return nil, err
		}
		return &client.Fact{Fact: fact.Fact, Value: value}, f.spend(tx, m)
	})
	if err != nil || found == nil {
		return client.Fact{}, cmp.Or(
			err,
			protocol.Refused.Errorf("there is no fact of that name in this worker's mandate"),
		)
	}
	return *found, nil
}

// queues maps a local worker and a task's number to the id of a task that is on offer to it.
var queues = store.Table{Name: "task-queues", Sequential: true}

func queuePrefix(worker string) []byte { return append([]byte(worker), 0) }

// current returns the task that m's worker has, or else the next that is on offer to it.
func (f *feature) current(tx *store.Tx, m held) (t stored, ok bool) {
	if t, ok = f.load(tx, m.Task); ok && t.State == task.Accepted && t.Attempt == m.Attempt {
		return t, true
	}
	if f.peers.Preferences(tx).Quiet.Holds(time.Now()) {
		return stored{}, false
	}
	for _, worker := range []string{mandatePrefix + m.ID.String(), rolePrefix + m.Role} {
		for _, id := range tx.Scan(queues, queuePrefix(worker), nil) {
			return f.load(tx, protocol.TaskID(id))
		}
	}
	return stored{}, false
}

func (f *feature) claim(
	ctx context.Context,
	caller *api.Caller,
	r client.ClaimRequest,
) (claimed []client.Task, err error) {
	for deadline := time.Now().Add(r.Wait.Duration()); err == nil && claimed == nil; {
		var waiting bool
		err = api.Poll(ctx, f.db, client.In(time.Until(deadline)), func(tx *store.Tx) (bool, error) {
			m, err := f.own(tx, caller)
			_, waiting = f.current(tx, m)
			return waiting, cmp.Or(err, f.brake.Standing().Err())
		})
		if err != nil || !waiting {
			break
		}
		claimed, err = store.Write(f.db, func(tx *store.Tx) ([]client.Task, error) {
			if err := ctx.Err(); err != nil { // a worker that has gone takes no task
				return nil, err
			}
			return f.accept(tx, caller)
		})
	}
	return claimed, err
}

// accept gives a task to a worker, and returns nothing if another worker was quicker.
func (f *feature) accept(tx *store.Tx, caller *api.Caller) ([]client.Task, error) {
	m, err := f.own(tx, caller)
	t, ok := f.current(tx, m)
	if err != nil || !ok {
		return nil, err
	}
	if t.State == task.Offered {
		if t, ok = f.take(tx, t, task.Report{Attempt: t.Attempt, Event: task.Accept}); !ok {
			return nil, nil
		}
		m.Task, m.Attempt = t.ID, t.Attempt
		err = f.spend(tx, m)
	}
	return []client.Task{t.forWorker(m.TypedOnly)}, err
}

func (f *feature) reportWork(_ context.Context, caller *api.Caller, r client.ReportRequest) (client.Task, error) {
	var counted, unfit bool
	shown, err := store.Write(f.db, func(tx *store.Tx) (client.Task, error) {
		m, err := f.own(tx, caller)
		report, wrong := parseReport(r, m.Attempt)
		t, ok := f.load(tx, m.Task)
		if err = cmp.Or(err, wrong); err != nil || !ok || !strings.HasPrefix(t.ID.String(), strings.ToLower(r.ID)) {
			return client.Task{}, err
		}
		t, counted = f.take(tx, t, report)
		unfit = report.Event == task.Result && t.State != task.Done
		return client.Task{ID: t.ID, State: t.State, Deadline: t.Deadline}, nil
	})
	switch {
	case err != nil:
		return shown, err
	case !counted:
		return client.Task{}, protocol.Refused.Errorf(
			"this worker has no such task, or no longer: it has ended, or was taken back for silence",
		)
	case unfit:
		return shown, protocol.Refused.Errorf("the result does not fit the schema, so this attempt has failed")
	default:
		return shown, nil
	}
}

func parseReport(r client.ReportRequest, attempt int) (report task.Report, err error) {
	report = task.Report{Attempt: attempt, Note: r.Note, Result: r.Result}
	if report.Event, err = protocol.Choose("event", r.Event, task.Events); err != nil {
		return report, err
	}
	if usual, fails := map[task.Event]task.Cause{task.Decline: task.Mismatch, task.Fail: task.Other}[report.Event]; fails {
		report.Cause, err = protocol.Choose("cause", cmp.Or(r.Cause, string(usual)), task.Causes)
	}
	return report, cmp.Or(err, report.Validate())
}
