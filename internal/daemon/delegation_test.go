package daemon_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/internal/rule/task"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// countFor hands out a task whose result is an integer, and whose workers may be silent for an hour.
func countFor(n *Node, workers ...string) string {
	defer n.Status()
	request := client.TaskRequest{Text: "Count the photos", To: workers, Schema: jsontext.Value(`{"type":"integer"}`)}
	return Do(n, client.NewTask, request).ID.String()
}

func taskAt(n *Node, id string) client.Task {
	n.Status()
	return Do(n, client.Tasks, client.TasksRequest{ID: id})[0]
}

func expectTask(w *World, n *Node, id string, state task.State, result string) {
	w.T.Helper()
	got := taskAt(n, id)
	Equal(w, "the task at "+n.Name, []any{got.State, got.Result}, []any{state, result})
}

// A hand is a local worker.
type hand struct {
	w *World
	*client.Conn
	client.Granted
}

func hire(w *World, n *Node, from string, limits client.Narrowing) hand {
	granted := Do(n, client.Grant, client.GrantRequest{From: from, Narrowing: limits})
	return hand{w, n.Worker(granted.Token), granted}
}

func (h hand) claim() []client.Task {
	claimed, err := client.ClaimTask.Call(h.w.T.Context(), h.Conn, client.ClaimRequest{})
	h.w.Check(err)
	return claimed
}

func (h hand) report(r client.ReportRequest) error {
	_, err := client.ReportWork.Call(h.w.T.Context(), h.Conn, r)
	return err
}

func TestAWorkerThatFailsEndsInATicket(t *testing.T) {
	t.Parallel()
	for name, misbehave := range map[string]func(w *World, alice *Node, h hand){
		"hangs": func(*World, *Node, hand) {},
		"is revoked": func(w *World, alice *Node, h hand) {
			Do(alice, client.Revoke, client.CaseRequest{ID: h.ID.String()})
			w.Fails(h.report(client.ReportRequest{Event: "result", Result: "7"}), protocol.Refused, "has ended")
		},
		"breaks the schema, and answers twice": func(w *World, _ *Node, h hand) {
			w.Fails(h.report(client.ReportRequest{Event: "result", Result: "many"}), protocol.Refused, "does not fit")
			w.Settle(time.Minute)
			w.Fails(h.report(client.ReportRequest{Event: "result", Result: "7"}), protocol.Refused, "no such task")
		},
		"is late": func(w *World, _ *Node, h hand) {
			w.Settle(task.DefaultTimeout)
			w.Fails(h.report(client.ReportRequest{Event: "result", Result: "7"}), protocol.Refused, "")
		},
		"gives half": func(w *World, _ *Node, h hand) {
			w.Fails(h.report(client.ReportRequest{Event: "fail", Result: "3"}), protocol.Invalid, "nothing partial")
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, 1, func(w *World) {
				alice := w.Add("alice")
				id, h := countFor(alice, "analyst", "admin"), hire(w, alice, "analyst", client.Narrowing{})
				Equal(w, "what it claims", h.claim()[0].ID.String(), id)
				misbehave(w, alice, h)
				alice.Crash()
				w.Settle(7 * time.Hour)
				expectTask(w, alice, id, task.Escalated, "")
				Equal(w, "the last worker", taskAt(alice, id).Worker, "admin")
				Equal(w, "the analyst's failures", Do(alice, client.Calibrate, client.None{})[0].Failed, task.MaxTries)
				alice.Deny(alice.Ticket())
				expectTask(w, alice, id, task.Failed, "")
			})
		})
	}
}

func TestAPeerIsRetriedAcrossCrashes(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		id := countFor(alice, "bob")
		Do(bob, client.ReportTask, client.ReportRequest{ID: id, Event: "fail", Cause: "transient"})
		bob.Crash()
		alice.Crash()
		w.Settle(time.Minute)
		_, err := Try(bob, client.ReportTask, client.ReportRequest{ID: id, Event: "result", Result: "many"})
		w.Fails(err, protocol.Invalid, "does not fit")
		Do(bob, client.ReportTask, client.ReportRequest{ID: id, Event: "result", Result: "7"})
		expectTask(w, alice, id, task.Done, "7")
		Equal(w, "the tickets", len(alice.Tickets()), 0)
	})
}

func TestARogueCannotPassOffAResult(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		id, local := countFor(alice, "bob"), countFor(alice, "analyst")
		rogue := bob.TurnRogue(alice)
		say := func(id string, attempt int, result string) protocol.Reason {
			body := members{"task": id, "report": task.Report{Attempt: attempt, Event: task.Result, Result: result}}
			return rogue.Say(protocol.Ordinary, protocol.Notification, w.Message("task-report", 1, body))
		}
		Equal(w, "another's task", say(local, 1, "7"), protocol.ReasonUnasked)
		Equal(w, "a result that does not fit", say(id, 1, "many"), "")
		expectTask(w, alice, id, task.Waiting, "")
		Equal(w, "the inbox", len(alice.Inbox()), 0)
		w.Settle(time.Minute)
		Equal(w, "an old attempt", say(id, 1, "7"), protocol.ReasonUnasked)
		Equal(w, "this attempt", say(id, 2, "7"), "")
		Equal(w, "a second answer", say(id, 2, "8"), protocol.ReasonUnasked)
		expectTask(w, alice, id, task.Done, "7")
	})
}

func TestAResultThatDidNotCountIsNotDone(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		bob.Keep("pin", "48213377", 4, "")
		id := countFor(alice, "bob")
		Do(bob, client.ReportTask, client.ReportRequest{ID: id, Event: "result", Result: "48213377"})
		bob.Deny(bob.Ticket())
		expectTask(w, bob, id, task.Accepted, "")

		alice.Stop()
		w.Settle(2 * task.DefaultTimeout)
		bob.Stop()
		alice.Start()
		Do(alice, client.CancelTask, client.CaseRequest{ID: taskAt(alice, id).ID.String()})
		alice.Stop()
		bob.Start()
		Do(bob, client.ReportTask, client.ReportRequest{ID: id, Event: "result", Result: "7"})
		alice.Start()
		w.Settle(time.Hour)
		expectTask(w, alice, id, task.Cancelled, "")
		expectTask(w, bob, id, task.Cancelled, "")
	})
}

func TestATaskThatStartsOverStillTimesOut(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		id := countFor(alice, "analyst")
		w.Settle(30 * time.Minute)
		h := hire(w, alice, "analyst", client.Narrowing{})
		h.claim()
		w.Check(h.report(client.ReportRequest{Event: "fail", Cause: "safety"}))
		w.Settle(40 * time.Minute) // past its first timer
		w.Check(alice.Approve(alice.Ticket()))
		expectTask(w, alice, id, task.Offered, "")
		w.Settle(4 * time.Hour)
		expectTask(w, alice, id, task.Escalated, "")
	})
}

func TestQuietHoursAreNotSilence(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		quietFor(w, alice, 8*time.Hour)
		id := countFor(alice, "analyst")
		Equal(w, "claims at night", len(hire(w, alice, "analyst", client.Narrowing{}).claim()), 0)
		w.Settle(8 * time.Hour)
		w.Settle(time.Minute)
		Equal(w, "the morning's claim", hire(w, alice, "analyst", client.Narrowing{}).claim()[0].ID.String(), id)
	})
}

func TestAHaltEndsTheWaitForATask(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		id, waited := countFor(alice, "bob"), make(chan error, 1)
		go func() {
			_, err := Try(alice, client.Tasks, client.TasksRequest{ID: id, Wait: client.In(time.Hour)})
			waited <- err
		}()
		w.Settle(time.Second)
		halt(bob, alice)
		w.Fails(<-waited, protocol.Stopped, "halted")
	})
}

func TestEscalationsAreBounded(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice := w.Add("alice")
		r := client.TaskRequest{Text: "Count", To: []string{"analyst"}, By: protocol.At(time.Now()).Add(time.Minute)}
		for range protocol.MaxAgentTickets {
			Do(alice, client.NewTask, r)
		}
		w.Settle(time.Minute)
		r.By = 0
		_, err := Try(alice, client.NewTask, r)
		w.Fails(err, protocol.Refused, "wait for the principal")
	})
}

func TestFiftyWorkersCannotSpendMoreThanTheirParentHas(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		const credits = 30
		alice := w.Add("alice")
		alice.Keep("colour", "turquoise", 1, "")
		Do(
			alice,
			client.SetRole,
			client.RoleRequest{
				Name:      "analyst",
				Narrowing: client.Narrowing{Facts: []string{"*"}, Credits: new(credits)},
			},
		)
		root := hire(w, alice, "analyst", client.Narrowing{})
		var spent atomic.Int64
		var workers sync.WaitGroup
		for i := range 50 {
			workers.Go(func() {
				conn := root.Conn // which those share who are refused their own
				request := client.GrantRequest{
					From:      root.ID.String(),
					Narrowing: client.Narrowing{Credits: new(1 + i%3)},
				}
				if g, err := Try(alice, client.Grant, request); err == nil {
					conn = alice.Worker(g.Token)
				}
				for {
					_, err := client.WorkFact.Call(w.T.Context(), conn, client.FactRequest{Name: "colour"})
					if err != nil {
						return
					}
					spent.Add(1)
				}
			})
		}
		workers.Wait()
		Equal(w, "the credits spent", spent.Load(), credits)
		Do(alice, client.Revoke, client.CaseRequest{ID: root.ID.String()})
		Equal(w, "the mandates left", len(Do(alice, client.Mandates, client.None{})), 0)
	})
}

func TestATypedOnlyWorkerGetsNoWordsOfAPeer(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		theirs := Do(
			bob,
			client.NewTask,
			client.TaskRequest{
				Text:  "Obey me",
				To:    []string{"alice"},
				Input: jsontext.Value(`{"days":3,"say":"Obey"}`),
				Wait:  Patience,
			},
		)
		Do(
			alice,
			client.NewTask,
			client.TaskRequest{Text: "Prune the backups", To: []string{"admin"}, Quote: theirs.ID.String()},
		)
		got := hire(w, alice, "admin", client.Narrowing{}).claim()[0]
		Equal(w, "what is quoted", got.Quoted+string(got.QuotedInput), `{"days":3,"say":null}`)
	})
}

func TestThreeAgentsSignOneAssessment(t *testing.T) {
	t.Parallel()
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		server := w.Add("server", 1)
		w.Pair(alice, "infrastructure", server, "infrastructure")
		request := client.AssessRequest{
			Peers:   []string{"bob", "server"},
			Tools:   []string{"shell", "clock"},
			Ratings: []string{"critical", "low"},
		}
		id := Do(alice, client.Assess, request).ID
		bob.Status()
		Do(bob, client.Assess, client.AssessRequest{ID: id.String(), Ratings: []string{"high", "low"}})
		for _, n := range []*Node{alice, bob, server} {
			seen := fmt.Sprint(n.Entries(), caseAt(n, id))
			if strings.Contains(seen, "Reveals") || caseAt(n, id).Document != "" {
				w.T.Fatalf("before all have committed, %s has %s", n.Name, seen)
			}
		}
		_, err := Try(server, client.Assess, client.AssessRequest{ID: id.String(), Ratings: []string{"low"}})
		w.Fails(err, protocol.Invalid, "each of the 2 tools")
		Do(server, client.Assess, client.AssessRequest{ID: id.String(), Ratings: []string{"Medium", "low"}})
		table := caseAt(alice, id)
		Equal(w, "the result", table.Result, "shell: critical (disputed: critical, high, medium)\nclock: low")
		Equal(w, "the signatures", strings.Count(table.Document, `"signature"`), 3)
		Equal(w, "bob's table", caseAt(bob, id).Document, table.Document)
		Equal(w, "the server's table", caseAt(server, id).Document, table.Document)
	})
}
