// Package task is the life of one task, whether a peer or a local worker does it.
//
// Its parent feeds each [Report] to [Task.Take], and the passing of time to
// [Task.Tick]. Every way in which a worker can fail ends in a retry, a redirect
// or an escalation. Only a timely result that fits the schema ends in success.
package task

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"agentd/protocol"
)

// A State is how far a task has come. Clients see it too, so package protocol defines it.
type State = protocol.TaskState

// The states.
const (
	Offered   = protocol.TaskOffered
	Accepted  = protocol.TaskAccepted
	Waiting   = protocol.TaskWaiting
	Escalated = protocol.TaskEscalated
	Done      = protocol.TaskDone
	Failed    = protocol.TaskFailed
	Cancelled = protocol.TaskCancelled
)

// An Event is what a worker says.
type Event string

// The events.
const (
	Accept   Event = "accept"
	Progress Event = "progress"
	Result   Event = "result"
	Decline  Event = "decline"
	Fail     Event = "fail"
)

// Events lists every event.
var Events = []Event{Accept, Progress, Result, Decline, Fail}

// A Cause is why a worker did not do it, and decides what happens next.
type Cause string

// The causes.
const (
	Transient Cause = "transient" // it is tried again
	Mismatch  Cause = "mismatch"  // it goes to the next worker
	Safety    Cause = "safety"    // it goes to the principal
	Other     Cause = "other"     // and so does this
)

// Causes lists every cause.
var Causes = []Cause{Transient, Mismatch, Safety, Other}

// A Report is one word from a worker.
type Report struct {
	Attempt int    `json:"attempt"`
	Event   Event  `json:"event" screen:"no: it is one of five words"`
	Cause   Cause  `json:"cause,omitzero" screen:"no: it is one of four words"`
	Note    string `json:"note,omitzero" screen:"yes"`
	Result  string `json:"result,omitzero" screen:"yes"`
}

// Validate checks that r makes sense by itself.
func (r Report) Validate() error {
	switch fails := r.Event == Decline || r.Event == Fail; {
	case !slices.Contains(Events, r.Event), fails != slices.Contains(Causes, r.Cause), !fails && r.Cause != "":
		return protocol.Invalid.Errorf(
			"a report is accept, progress, result, decline or fail; the last two have a cause: transient, mismatch, safety or other",
		)
	case r.Event == Result:
		return cmp.Or(protocol.CheckText(r.Result), protocol.CheckPurpose("note", r.Note))
	case r.Result != "":
		return protocol.Invalid.Errorf("only a result can carry one: nothing partial reaches the parent")
	default:
		return protocol.CheckPurpose("note", r.Note)
	}
}

// The limits of a task.
const (
	// MaxTries bounds the attempts by one worker, and MaxWorkers those who are asked.
	MaxTries   = 3
	MaxWorkers = 4
	// DefaultTimeout is how long a worker may be silent, and DefaultLife how long it all may take.
	DefaultTimeout = time.Hour
	DefaultLife    = 24 * time.Hour

	firstBackoff = time.Second
	maxHistory   = 100
)

// A Step is one line of a task's history.
type Step struct {
	Time   protocol.Time `json:"time"`
	Worker string        `json:"worker"`
	What   string        `json:"what"`
	Note   string        `json:"note,omitzero"` // the worker's words
}

// A Task is the parent's record. No method changes its receiver.
type Task struct {
	State State `json:"state"`
	// Workers are asked in order, and At is the one whose turn it is.
	Workers []string `json:"workers"`
	At      int      `json:"at"`
	// Attempt numbers each offer, so that a word about an earlier one counts for nothing.
	Attempt int `json:"attempt"`
	Tries   int `json:"tries"`
	// Due is when [Task.Tick] next has something to do.
	Due      protocol.Time `json:"due"`
	Deadline protocol.Time `json:"deadline"`
	Timeout  int64         `json:"timeout_ms"`
	Result   string        `json:"result,omitzero"`
	History  []Step        `json:"history"`
}

// New returns a task that is on offer to the first of workers.
func New(workers []string, timeout time.Duration, deadline, now protocol.Time) Task {
	return Task{Workers: workers, Timeout: timeout.Milliseconds(), Deadline: deadline}.offer("offered", now)
}

// Worker returns whose turn it is.
func (t Task) Worker() string { return t.Workers[t.At] }

func (t Task) note(what, note string, now protocol.Time) Task {
	t.History = append(slices.Clone(t.History[max(0, len(t.History)+1-maxHistory):]), Step{now, t.Worker(), what, note})
	return t
}

// Heard gives the worker its time again.
func (t Task) Heard(now protocol.Time) Task {
	t.Due = min(now+protocol.Time(t.Timeout), t.Deadline)
	return t
}

func (t Task) offer(what string, now protocol.Time) Task {
	t.State, t.Attempt, t.Tries = Offered, t.Attempt+1, t.Tries+1
	return t.Heard(now).note(what, "", now)
}

// Take returns the task after a report from the worker whose turn it is, and
// whether that counted. Fits checks a result.
func (t Task) Take(r Report, fits func(result string) error, now protocol.Time) (_ Task, counted bool) {
	if t = t.Tick(now); !t.State.Live() || r.Attempt != t.Attempt {
		return t, false
	}
	switch r.Event {
	case Accept, Progress:
		t.State = Accepted
		return t.Heard(now).note(string(r.Event), r.Note, now), true
	case Result:
		if fits(r.Result) != nil { // why not could quote it
			return t.note("its result did not fit the schema", "", now).fail(Transient, now), true
		}
		t.State, t.Result = Done, r.Result
		return t.note("done", r.Note, now), true
	default:
		return t.note(fmt.Sprintf("%s (%s)", r.Event, r.Cause), r.Note, now).fail(r.Cause, now), true
	}
}

// Tick returns the task as it stands now.
func (t Task) Tick(now protocol.Time) Task {
	switch {
	case now < t.Due || (!t.State.Live() && t.State != Waiting):
		return t
	case now >= t.Deadline:
		return t.escalate("its deadline passed", now)
	case t.State == Waiting:
		return t.offer("offered again", now)
	default:
		return t.note("silent for too long", "", now).fail(Transient, now)
	}
}

func (t Task) fail(cause Cause, now protocol.Time) Task {
	switch {
	case cause == Transient && t.Tries < MaxTries:
		t.State, t.Due = Waiting, min(now.Add(firstBackoff<<(4*(t.Tries-1))), t.Deadline)
		return t
	case cause != Transient && cause != Mismatch:
		return t.escalate("escalated", now)
	case t.At+1 < len(t.Workers):
		t.At, t.Tries = t.At+1, 0
		return t.offer("redirected", now)
	default:
		return t.escalate("escalated, with nobody left to ask", now)
	}
}

func (t Task) escalate(what string, now protocol.Time) Task {
	t.State = Escalated
	return t.note(what, "", now)
}

// Again starts an escalated task over.
func (t Task) Again(now protocol.Time) Task {
	t.At, t.Tries, t.Deadline = 0, 0, max(t.Deadline, now.Add(DefaultLife))
	return t.offer("offered again, on the principal's word", now)
}

// End ends a task without success.
func (t Task) End(state State, what string, now protocol.Time) Task {
	if t.State.Final() {
		return t
	}
	t.State = state
	return t.note(what, "", now)
}
