package daemon_test

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/courier"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

const (
	running = safetystop.Running
	paused  = safetystop.Paused
	halted  = safetystop.Halted
)

func halt(by, target *Node) client.Stopped {
	r := client.StopRequest{Wait: Patience}
	if by != target {
		r.Peer = target.Name
	}
	return Do(by, client.Halt, r)[0]
}

func resume(n *Node) client.Resumed { return Do(n, client.Resume, client.ResumeRequest{}) }

// stands checks what the daemon says, and what a hook would find without it.
func stands(w *World, n *Node, want safetystop.State) {
	w.T.Helper()
	Equal(w, n.Name+"'s state", n.Status().State, want)
	mark, err := n.Home.ReadStopMark()
	w.Check(err)
	Equal(w, n.Name+"'s stop mark", mark.State, want)
}

func alertsOf(n *Node, kind string) (count int) {
	for _, e := range n.Entries() {
		if e.Event == transcripts.Alert && e.Kind == kind {
			count++
		}
	}
	return count
}

// twins returns two agents of one principal, and that principal's spouse.
func twins(w *World) (laptop, server, bob *Node) {
	principal := identity.NewPrincipal("ALICE", identity.NewSeed())
	laptop, server, bob = w.AddFor(principal, "laptop"), w.AddFor(principal, "server"), w.Add("bob")
	w.Pair(laptop, "spouse", server, "spouse")
	w.Pair(server, "spouse", bob, "spouse")
	return laptop, server, bob
}

func TestAHaltIsAcknowledgedAndOutlastsTimeAndCrashes(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Equal(w, "the answer", halt(bob, alice), client.Stopped{Peer: "alice", Acknowledged: true, State: halted})
		Do(alice, client.Gate, client.GateRequest{})
		w.Settle(time.Second)
		Equal(w, "gated once a hook has asked", halt(bob, alice).Gated, true)
		Do(
			bob,
			client.Pause,
			client.PauseRequest{StopRequest: client.StopRequest{Peer: "alice", Wait: Patience}, For: 1},
		)
		alice.Crash()
		w.Settle(48 * time.Hour)
		stands(w, alice, halted)
		Equal(w, "stops", len(alice.Status().Stops), 1)
		Equal(w, "alerts", alertsOf(alice, "halted"), 1)
		Do(alice, client.Verify, client.None{})
	})
}

func TestAHaltWaitsForADaemonThatIsDown(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Stop()
		Equal(w, "acknowledged", halt(bob, alice).Acknowledged, false)
		bob.Crash()
		w.Settle(time.Hour)
		alice.Start()
		w.Settle(time.Minute)
		stands(w, alice, halted)
	})
}

func TestAHaltPassesQuietHoursAndAFullInbox(t *testing.T) {
	Run(t, 0, func(w *World) {
		w.Limits = courier.Limits{Backlog: 2, PeerBytes: protocol.MaxPeerBytes}
		alice, bob := w.Couple()
		quietFor(w, alice, time.Hour)
		bob.Deliver(alice, "one")
		bob.Deliver(alice, "two")
		Equal(w, "a third", bob.Write(alice, "three").Reason, protocol.ReasonFull)
		Equal(w, "acknowledged", halt(bob, alice).Acknowledged, true)
		stands(w, alice, halted)
	})
}

func TestAStopPassesAWrongClock(t *testing.T) {
	for _, skew := range []time.Duration{time.Hour, -time.Hour} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			rogue := bob.TurnRogue(alice)
			order := func(state safetystop.State) {
				m := w.Message("stop", 1, words{"state": string(state), "why": "runaway"})
				m.Time = m.Time.Add(skew)
				encoded, err := json.Marshal(m)
				w.Check(err)
				e := rogue.Envelope(protocol.Stop, encoded)
				e.Method, e.Headers.Type, e.ID, e.Headers.Time = protocol.Request.Method(), protocol.Request, e.First, m.Time
				rogue.Send(protocol.Stop, e)
			}
			order(paused)
			w.Settle(safetystop.DefaultPause - time.Second)
			stands(w, alice, paused)
			w.Settle(time.Second)
			stands(w, alice, running)
			order(halted)
			stands(w, alice, halted)
		})
	}
}

func TestAReplayedHaltOrResumeDoesNothing(t *testing.T) {
	Run(t, 0, func(w *World) {
		laptop, server, _ := twins(w)
		var tape []memory.Frame
		w.Tap(func(f memory.Frame) bool { tape = append(tape, f); return true })
		halt(laptop, server)
		Do(laptop, client.Resume, client.ResumeRequest{Peer: "server", Wait: Patience})
		w.Tap(nil)
		for _, want := range []safetystop.State{running, halted} {
			server.Crash()
			for _, f := range tape {
				w.Inject(f)
			}
			stands(w, server, want)
			halt(laptop, server)
		}
	})
}

func TestALateResumeClearsNoNewerHalt(t *testing.T) {
	Run(t, 0, func(w *World) {
		laptop, server, bob := twins(w)
		halt(bob, server)
		seen := server.Status().Stops[0].ID
		halt(bob, server)
		Equal(
			w,
			"here",
			Do(server, client.Resume, client.ResumeRequest{Stops: []protocol.MessageID{seen}}).State,
			halted,
		)

		halt(laptop, server)
		w.Tap(func(f memory.Frame) bool { return f.From != laptop.ID() })
		Equal(
			w,
			"the answer",
			Do(laptop, client.Resume, client.ResumeRequest{Peer: "server", Wait: Patience}).State,
			"",
		)
		halt(bob, server)
		w.Tap(nil)
		w.Settle(time.Hour)
		stands(w, server, halted)
		Equal(w, "stops", len(server.Status().Stops), 1)
	})
}

func TestOnlyTheSamePrincipalResumesFromAfar(t *testing.T) {
	Run(t, 0, func(w *World) {
		laptop, server, bob := twins(w)
		r := client.ResumeRequest{Peer: "server", Wait: Patience}
		halt(bob, server)
		w.Settle(time.Second)
		_, err := Try(bob, client.Resume, r)
		w.Fails(err, protocol.Refused, "only ALICE")
		_, err = client.Resume.Call(w.T.Context(), laptop.Agent, r)
		w.Fails(err, protocol.Refused, "only the principal")
		Equal(w, "the answer", Do(laptop, client.Resume, r).State, running)
		stands(w, server, running)

		halt(bob, server)
		m := w.Message("resume", 1, members{"stops": []protocol.MessageID{server.Status().Stops[0].ID}})
		Equal(
			w,
			"without the principal's key",
			laptop.TurnRogue(server).Say(protocol.Stop, protocol.Request, m),
			protocol.ReasonPrincipal,
		)

		other := identity.NewPrincipal("ALICE", identity.NewSeed())
		namesake := w.AddFor(other, "namesake")
		w.Pair(server, "spouse", namesake, "spouse")
		signed := other.Author(m, namesake.ID(), server.ID())
		Equal(
			w,
			"with another's",
			namesake.TurnRogue(server).Say(protocol.Stop, protocol.Request, signed),
			protocol.ReasonPrincipal,
		)
		stands(w, server, halted)
	})
}

func TestAPeerThatMayOnlyPauseAsksForAHalt(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Set(bob, "stop=pause")
		halt(bob, alice)
		Equal(w, "the answer", halt(bob, alice).State, paused)
		w.Settle(safetystop.DefaultPause)
		stands(w, alice, running)
		Do(
			bob,
			client.Pause,
			client.PauseRequest{
				StopRequest: client.StopRequest{Peer: "alice", Wait: Patience},
				For:         client.In(100 * time.Hour),
			},
		)
		w.Settle(safetystop.MaxPeerPause)
		stands(w, alice, running)
		w.Check(alice.Approve(alice.Ticket()))
		stands(w, alice, halted)
	})
}

func TestAPeerThatMayNotStopOnlyRaisesAnAlert(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Set(bob, "stop=none")
		got := halt(bob, alice)
		Equal(w, "the answer", []any{got.Acknowledged, got.State}, []any{false, running})
		stands(w, alice, running)
		Equal(w, "alerts and tickets", []int{alertsOf(alice, "stop-denied"), len(alice.Tickets())}, []int{1, 0})
	})
}

func TestEmergenciesPassAPauseButNotAHalt(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		Do(alice, client.Pause, client.PauseRequest{})
		Equal(
			w,
			"a claim of a paused agent",
			Do(bob, client.Claim, alice.Emergency("medical")).Facts["allergy"],
			"penicillin",
		)
		Equal(w, "its declaration", Do(alice, client.Declare, bob.Emergency("medical")).State, protocol.Delivered)
		halt(alice, alice)
		Equal(w, "facts from a halted agent", len(Do(bob, client.Claim, alice.Emergency("medical")).Facts), 0)
		_, err := Try(alice, client.Declare, bob.Emergency("medical"))
		w.Fails(err, protocol.Stopped, "halted")
	})
}

func TestAHaltFreezesTheOutboxAndAResumeCanDropIt(t *testing.T) {
	for _, drop := range []bool{false, true} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			alice.Keep("colour", "turquoise", 1, "")
			bob.Stop()
			alice.Send(bob, "queued")
			halt(alice, alice)
			bob.Start()
			bob.Deliver(alice, "stored all the same")
			w.Settle(time.Hour)
			Equal(w, "what left", bob.Texts(), nil)
			got, want := Do(alice, client.Resume, client.ResumeRequest{Drop: drop}), []string{"queued", "next"}
			if drop {
				want = want[1:]
			}
			Equal(w, "dropped and leaving", []int{got.Dropped, got.Leaving}, []int{2 - len(want), len(want) - 1})
			alice.Deliver(bob, "next")
			Equal(w, "bob's inbox", bob.Texts(), want)
			Equal(w, "alice's inbox", peerTexts(alice), []string{"stored all the same"})

			halt(alice, alice)
			Equal(w, "a halted agent's answer", bob.Ask(alice, "colour").Value, "")
		})
	}
}

func TestHaltingAllReachesEveryPeerAndKeepsTheNoteHere(t *testing.T) {
	Run(t, 0, func(w *World) {
		laptop, server, bob := twins(w)
		for _, s := range Do(server, client.Halt, client.StopRequest{All: true, Why: "it mentions the surprise", Wait: Patience}) {
			Equal(w, s.Peer+" acknowledged", s.Acknowledged, true)
		}
		for _, n := range []*Node{laptop, server, bob} {
			stands(w, n, halted)
			Equal(w, n.Name+" has the note", logged(n, "surprise"), n == server)
		}
	})
}

// chatter has n send until it is refused, or has sent limit messages.
func chatter(n, to *Node, limit int) (sent int) {
	texts := make([]string, limit)
	for i := range texts {
		texts[i] = "still there?"
	}
	return len(Do(n, client.SendBatch, client.BatchRequest{Peer: to.Name, Texts: texts}).IDs)
}

func TestALoopThatOnlySendsIsStoppedWithOneAlert(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Equal(w, "sent", chatter(alice, bob, 3000), 2400)
		alice.Crash()
		Equal(w, "after a restart", alice.Write(bob, "again").Reason, protocol.ReasonBudget)
		for range 6 {
			w.Settle(time.Hour)
			Equal(w, "an hour's refill is small", chatter(alice, bob, 200) <= 120, true)
		}
		Equal(w, "alerts", alertsOf(alice, "budget"), 1)
		Equal(w, "it can still halt a peer", halt(alice, bob).Acknowledged, true)
		Equal(w, "a reset", Do(alice, client.SetBudget, client.BudgetRequest{}).Credits, 120)
		alice.Deliver(bob, "sorry")
	})
}

func TestAStrictBudgetHaltsUntilItIsReviewed(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.SetBudget, client.BudgetRequest{Mode: "strict"})
		Equal(w, "sent", chatter(alice, bob, 500), 400)
		w.Settle(48 * time.Hour)
		stands(w, alice, halted)
		Equal(w, "credits and alerts", []int{alice.Status().Budget.Credits, alertsOf(alice, "budget")}, []int{0, 1})
		resume(alice)
		Equal(w, "the budget", alice.Status().Budget, client.Budget{Mode: safetystop.Strict, Credits: 20, Size: 20})
	})
}

func TestAShadowBudgetOnlyRecords(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.SetBudget, client.BudgetRequest{Mode: "shadow"})
		Equal(w, "sent", chatter(alice, bob, 2410), 2410)
		Equal(w, "would have been refused", alice.Status().Budget.Refused, 10)
		Equal(w, "notes and alerts", []int{alertsOf(alice, "shadow"), len(alice.Status().Alerts)}, []int{1, 0})
	})
}
