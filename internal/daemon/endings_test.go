package daemon_test

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/transcripts"
)

// A scene is alice and bob, on a network that a test can cut in either direction.
type scene struct {
	*World
	alice, bob *Node
	// deaf is the node that no frame reaches. With noHandshake neither learns of a change of level.
	deaf        atomic.Pointer[Node]
	noHandshake atomic.Bool
}

func newScene(w *World) *scene {
	alice, bob := w.Couple()
	return sceneOf(w, alice, bob)
}

func sceneOf(w *World, alice, bob *Node) *scene {
	s := &scene{World: w, alice: alice, bob: bob}
	w.Tap(func(f memory.Frame) bool {
		deaf := s.deaf.Load()
		lost := deaf != nil && deaf.ID() == f.To
		return !lost && (!s.noHandshake.Load() || !bytes.Contains(f.Bytes, []byte(protocol.MethodHandshake)))
	})
	return s
}

// reconnect mends the network, and lets everything that can be delivered arrive.
func (s *scene) reconnect() {
	s.deaf.Store(nil)
	s.Settle(time.Minute)
}

// A sending is how alice comes to send bob one kind of message.
type sending struct {
	// before needs a working network. Send does not, and may fail if the message is refused.
	before, send func(*scene)
	// waiter is whose agent must hear if the message does not arrive: alice's, bob's or nobody's.
	waiter string
	lane   protocol.Lane
	// reviewable kinds have free text or a Tier 3 fact. AnyLevel kinds pass at level 0.
	reviewable, anyLevel bool
	// reply kinds are sent by the daemon when something of bob's arrives. Closing ones cannot be cancelled.
	reply, closing bool
	onePrincipal   bool
	// opens is set if it leaves bob with a task or a round.
	opens bool
}

func attempt[In, Out any](n *Node, op client.Op[In, Out], in In) {
	_, _ = Try(n, op, in) // the test judges by what follows
}

func plantedTask(to ...string) client.TaskRequest {
	return client.TaskRequest{
		Text: "Book the " + planted, To: to,
		Input: []byte(`{"where":"` + planted + `"}`), Schema: []byte(`{"title":"` + planted + `"}`),
	}
}

func bobDelegates(s *scene) { Do(s.bob, client.NewTask, plantedTask("alice")) }

func aliceDelegates(s *scene) {
	attempt(s.alice, client.NewTask, plantedTask("bob"))
}

func onlyTask(n *Node) client.Task { return Do(n, client.Tasks, client.TasksRequest{})[0] }

func medical(of *Node) client.EmergencyRequest {
	return client.EmergencyRequest{Peer: of.Name, Condition: "medical", Reason: "a fall, " + planted}
}

func opens(r client.ConflictRequest) func(*scene) {
	r.Peer = "bob"
	return func(s *scene) { attempt(s.alice, client.OpenConflict, r) }
}

// shoeSize and allergy name the facts of [keepsFacts].
const shoeSize, allergy = "shoe size " + planted, "allergy " + planted

func keepsFacts(s *scene) {
	s.alice.Keep(shoeSize, "forty-two "+planted+"42", 1, "")
	s.alice.Keep(allergy, "penicillin"+planted, 4, "", "medical")
}

// sendings has a row for each kind, with [planted] in all that an agent can write in it.
var sendings = map[string]sending{
	"message": {waiter: "alice", reviewable: true, send: func(s *scene) {
		attempt(s.alice, client.Send, client.SendRequest{
			Peer: "bob", Text: "Dinner at " + planted, SendOptions: client.SendOptions{Topic: planted},
		})
	}},
	"ask": {waiter: "alice", reviewable: true, send: func(s *scene) {
		attempt(s.alice, client.Ask, client.AskRequest{Peer: "bob", Name: planted, Purpose: "to get " + planted})
	}},
	"answer": {waiter: "bob", reply: true, before: keepsFacts, send: func(s *scene) {
		Do(s.bob, client.Ask, client.AskRequest{Peer: "alice", Name: shoeSize, Purpose: planted})
	}},
	"share": {waiter: "alice", before: keepsFacts, send: func(s *scene) {
		attempt(s.alice, client.Share, client.ShareRequest{Peer: "bob", Name: shoeSize})
	}},
	"task": {waiter: "alice", opens: true, reviewable: true, send: aliceDelegates},
	"task-report": {waiter: "alice", reviewable: true, before: bobDelegates, send: func(s *scene) {
		attempt(s.alice, client.ReportTask, client.ReportRequest{
			ID: onlyTask(s.alice).ID.String(), Event: "result", Result: `"` + planted + `"`, Note: planted,
		})
	}},
	"task-cancel": {closing: true, anyLevel: true, before: aliceDelegates, send: func(s *scene) {
		Do(s.alice, client.CancelTask, client.CaseRequest{ID: onlyTask(s.alice).ID.String()})
	}},
	"schedule": {waiter: "alice", opens: true, reviewable: true, send: func(s *scene) {
		r := anHourWith("bob")
		r.Title, r.Wait = "Lunch "+planted, 0
		attempt(s.alice, client.Schedule, r)
	}},
	"preference": {waiter: "alice", opens: true, reviewable: true, send: opens(client.ConflictRequest{
		Kind: "preference", Question: "Which " + planted, Options: []string{planted + " sea", planted + " hills"},
		Preference: client.Preference{Scores: []int{80, 40}},
	})},
	"assessment": {waiter: "alice", opens: true, reviewable: true, send: func(s *scene) {
		attempt(s.alice, client.Assess, client.AssessRequest{
			Peers: []string{"bob"}, Tools: []string{planted}, Ratings: []string{"high"},
		})
	}},
	"information": {waiter: "alice", before: keepsFacts, send: opens(client.ConflictRequest{
		Kind: "information", Name: shoeSize,
	})},
	"referral": {waiter: "alice", send: opens(client.ConflictRequest{Kind: "boundary"})},
	"nudge": {send: func(s *scene) {
		if nudged, err := nudgeBob(s.alice, "listen"); err == nil {
			s.Settle(time.Until(nudged.Leaves.Local()))
		}
	}},
	"claim": {waiter: "alice", lane: protocol.Emergency, send: func(s *scene) {
		attempt(s.alice, client.Claim, medical(s.bob))
	}},
	"emergency": {waiter: "alice", lane: protocol.Emergency, before: keepsFacts, send: func(s *scene) {
		attempt(s.alice, client.Declare, medical(s.bob))
	}},
	"claim-refusal": {
		lane:     protocol.Emergency,
		anyLevel: true,
		reply:    true,
		closing:  true,
		before:   keepsFacts,
		send: func(s *scene) {
			Do(s.bob, client.Claim, medical(s.alice))
			s.alice.Set(s.bob, "emergency=none")
		},
	},
	"acknowledgement": {
		lane: protocol.Emergency, anyLevel: true, closing: true,
		before: func(s *scene) { Do(s.bob, client.Declare, medical(s.alice)) },
		send:   func(s *scene) { s.Check(s.alice.Approve(s.alice.Ticket())) },
	},
	"stop": {waiter: "alice", lane: protocol.Stop, anyLevel: true, send: func(s *scene) {
		Do(
			s.alice,
			client.Pause,
			client.PauseRequest{StopRequest: client.StopRequest{Peer: "bob", Note: planted}, For: 1},
		)
	}},
	"standing": {lane: protocol.Stop, anyLevel: true, reply: true, send: func(s *scene) {
		Do(
			s.bob,
			client.Pause,
			client.PauseRequest{StopRequest: client.StopRequest{Peer: "alice", Note: planted}, For: 1},
		)
		s.Settle(2 * time.Second)
	}},
	"resume": {onePrincipal: true, lane: protocol.Stop, anyLevel: true, send: func(s *scene) {
		Do(s.alice, client.Resume, client.ResumeRequest{Peer: "bob"})
	}},
}

// An ending is one way for a message to end.
type ending struct {
	// applies leaves out the kinds that cannot end this way.
	applies func(sending) bool
	// before comes ahead of the sending, and end after it, while the network is still cut.
	before, end func(*scene)
	// want is the state of the message, or "" if it is never queued. InFlight lets it through, and not its receipt.
	want     protocol.State
	inFlight bool
	// apart is set if the two can no longer tell each other anything.
	apart bool
	// read is set if alice's agent reads what it is told before the network is back.
	read bool
}

func everyKind(sending) bool     { return true }
func needsLevel(k sending) bool  { return !k.anyLevel }
func isOrdinary(k sending) bool  { return k.lane == protocol.Ordinary }
func isReviewed(k sending) bool  { return k.reviewable }
func isDroppable(k sending) bool { return k.lane != protocol.Stop }

func cancelAll(s *scene)   { Do(s.alice, client.Cancel, client.CancelRequest{All: true}) }
func reviewTexts(s *scene) { s.alice.Set(s.bob, "free-text=review") }

func (s *scene) haltAndDrop(n *Node) {
	Do(n, client.Halt, client.StopRequest{})
	shown := Do(n, client.ShowResume, client.None{})
	dropped := Do(n, client.Resume, client.ResumeRequest{Drop: true}).Dropped
	Equal(s.World, "the messages dropped, against those shown", dropped, shown.Droppable())
}

// sleep lets d pass with both daemons off, which spares the retries.
func (s *scene) sleep(d time.Duration) {
	s.alice.Stop()
	s.bob.Stop()
	s.Settle(d)
	s.alice.Start()
	s.bob.Start()
	s.Settle(time.Second)
}

var endings = map[string]ending{
	"delivered": {applies: everyKind, want: protocol.Delivered},
	"refused": {
		applies: func(k sending) bool { return needsLevel(k) && !k.reply }, apart: true,
		before: func(s *scene) { s.alice.Set(s.bob, "level=0") },
	},
	"rejected": {applies: needsLevel, want: protocol.Rejected, apart: true, end: func(s *scene) {
		s.noHandshake.Store(true)
		s.bob.Set(s.alice, "level=0")
	}},
	"denied": {applies: isReviewed, before: reviewTexts, end: func(s *scene) { s.alice.Deny(s.alice.Ticket()) }},
	"ticket expired": {applies: isReviewed, before: reviewTexts, end: func(s *scene) {
		s.sleep(protocol.TicketLife)
	}},
	"ticket void": {applies: isReviewed, before: reviewTexts, end: func(s *scene) {
		s.alice.Set(s.bob, "nudges=off")
	}},
	"cancelled": {applies: isOrdinary, want: protocol.Cancelled, end: cancelAll},
	"cancelled too late": {
		applies:  func(k sending) bool { return isOrdinary(k) && !k.reply },
		inFlight: true, want: protocol.Delivered, end: cancelAll,
	},
	"cancelled too late, and erased": {
		applies:  func(k sending) bool { return k.opens },
		inFlight: true, read: true, want: protocol.Delivered, end: func(s *scene) {
			cancelAll(s)
			s.alice.Ack(itemIDs(s.alice.Inbox())...)
			Do(s.alice, client.Erase, client.EraseRequest{All: true})
		},
	},
	"dropped": {applies: isDroppable, want: protocol.Cancelled, end: func(s *scene) { s.haltAndDrop(s.alice) }},
	"expired": {applies: everyKind, want: protocol.Expired, end: func(s *scene) {
		s.sleep(protocol.MaxAge)
	}},
	"narrowed": {applies: needsLevel, want: protocol.Cancelled, apart: true, end: func(s *scene) {
		s.alice.Set(s.bob, "level=0")
	}},
	"peer removed": {applies: everyKind, want: protocol.Cancelled, apart: true, end: func(s *scene) {
		Do(s.alice, client.RemovePeer, client.PeerRequest{Peer: "bob"})
	}},
	"erased": {applies: everyKind, want: protocol.Delivered, end: func(s *scene) {
		Do(s.alice, client.Erase, client.EraseRequest{All: true})
		s.alice.Stop()
		s.alice.Start()
	}},
}

func TestEveryKindOfMessageMeetsEveryEnding(t *testing.T) {
	var kinds []string
	Run(t, 0, func(w *World) { kinds = w.Add("alice").Daemon.Kinds() })
	if len(kinds) != len(sendings) {
		t.Errorf("there are %d kinds of message, and %d rows in sendings", len(kinds), len(sendings))
	}
	for _, kind := range kinds {
		k, ok := sendings[kind]
		if !ok {
			t.Errorf("the kind %q has no row in sendings", kind)
			continue
		}
		for name, e := range endings {
			if e.applies(k) {
				t.Run(kind+"/"+name, func(t *testing.T) {
					t.Parallel()
					Run(t, 0, func(w *World) { cross(w, kind, k, e) })
				})
			}
		}
	}
}

func cross(w *World, kind string, k sending, e ending) {
	open := newScene
	if k.onePrincipal {
		open = newSceneOfOnePrincipal
	}
	s := open(w)
	if k.closing && e.want == protocol.Cancelled && !e.apart {
		e.want = protocol.Delivered
	}
	for _, step := range []func(*scene){k.before, e.before} {
		if step != nil {
			step(s)
			w.Settle(time.Second)
		}
	}
	s.alice.Ack(itemIDs(s.alice.Inbox())...)
	s.deaf.Store(s.bob)
	if e.inFlight {
		s.deaf.Store(s.alice)
	}
	k.send(s)
	id := firstSent(s.alice, kind)
	if e.want != "" {
		Equal(w, "the message before its end", s.alice.State(id), protocol.Queued)
	}
	if e.end != nil {
		e.end(s)
	}
	s.reconnect()

	state := s.alice.State(id)
	if state.Arrived() {
		state = protocol.Delivered
	}
	Equal(w, "the message", state, e.want)
	refusedInCall := e.want == "" && e.end == nil
	if (e.want != protocol.Delivered || e.inFlight) && !e.read {
		s.expectNothingWaits(k, e, refusedInCall)
	}
	if !e.apart || e.want == protocol.Rejected {
		s.expectSameState()
		Equal(w, "what is still queued", Do(s.alice, client.Outbox, client.OutboxRequest{}), []client.Queued{})
	}
	if k.closing && e.want == protocol.Delivered {
		Equal(w, "the closing words that arrived", count(s.bob, transcripts.Received, kind), 1)
	}
	Do(s.alice, client.Verify, client.None{})
}

func newSceneOfOnePrincipal(w *World) *scene {
	principal := identity.NewPrincipal("ALICE", identity.NewSeed())
	alice, bob := w.AddFor(principal, "alice"), w.AddFor(principal, "bob")
	w.Pair(alice, "spouse", bob, "spouse")
	return sceneOf(w, alice, bob)
}

func itemIDs(items []client.Item) (ids []protocol.MessageID) {
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return ids
}

func firstSent(n *Node, kind string) protocol.MessageID {
	for _, entry := range n.Entries() {
		if entry.Event == transcripts.Sent && entry.Kind == kind {
			return entry.ID
		}
	}
	return protocol.MessageID{}
}

func count(n *Node, event transcripts.Event, kind string) int {
	return len(
		slices.DeleteFunc(n.Entries(), func(e client.LogEntry) bool { return e.Event != event || e.Kind != kind }),
	)
}

func notices(n *Node) []client.Item {
	return slices.DeleteFunc(n.Inbox(), func(item client.Item) bool { return item.Kind != client.NoticeKind })
}

// expectNothingWaits checks a message that alice has given up on.
func (s *scene) expectNothingWaits(k sending, e ending, refusedInCall bool) {
	s.T.Helper()
	for _, task := range Do(s.alice, client.Tasks, client.TasksRequest{}) {
		if task.From == "" {
			Equal(s.World, "alice's task is live", task.State.Live(), false)
		} else if !e.inFlight {
			Equal(s.World, "alice takes her report for delivered", task.State == protocol.TaskDone, false)
		}
	}
	for _, c := range Do(s.alice, client.Cases, client.CasesRequest{}) {
		Equal(s.World, "alice's case is open", c.State == client.CaseOpen, false)
	}
	for _, r := range reports(s.alice) {
		if k.waiter != "" {
			Equal(s.World, "the report says why nothing was given", r.Why != "", true)
		}
	}
	switch {
	case refusedInCall || k.waiter == "":
		if !k.closing {
			Equal(s.World, "notices that nobody needs", notices(s.alice), []client.Item{})
		}
	case k.waiter == "alice":
		Equal(s.World, "alice's agent is told", len(s.alice.Inbox()) > 0, true)
		Equal(s.World, "and woken", Do(s.alice, client.AwaitDue, client.DueRequest{}).Newest > 0, true)
	case !e.apart:
		// He has a notice too if his request's receipt was lost until its deadline.
		Equal(s.World, "the answers that bob's agent gets", len(s.bob.Inbox())-len(notices(s.bob)), 1)
	}
}

// expectSameState checks that neither has a task, a case or a release that the other is done with, or never heard of.
func (s *scene) expectSameState() {
	s.T.Helper()
	unfinished := func(n *Node) (list []string) {
		for _, task := range Do(n, client.Tasks, client.TasksRequest{}) {
			if (task.State.Live() && protocol.At(time.Now()) < task.Deadline) || task.State == protocol.TaskDone {
				list = append(list, fmt.Sprint("task ", task.ID, task.State == protocol.TaskDone))
			}
		}
		for _, c := range Do(n, client.Cases, client.CasesRequest{}) {
			// A boundary's case lasts until that side's own principal has seen it.
			if c.Kind != "boundary" && (!c.State.Final() || c.State == client.CaseAgreed) {
				list = append(list, fmt.Sprint("case ", c.ID, " ", c.State))
			}
		}
		for _, r := range reports(n) {
			if r.State == client.Released {
				list = append(list, fmt.Sprint("release ", r.ID))
			}
		}
		return list
	}
	Equal(s.World, "alice's tasks, cases and releases, against bob's", unfinished(s.alice), unfinished(s.bob))
}
