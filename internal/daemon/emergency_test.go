package daemon_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/transcripts"
)

func reports(n *Node) []client.Report {
	n.Status() // once every daemon is idle
	return Do(n, client.Reports, client.None{})
}

func TestAReportStaysOpenUntilBothHaveAcknowledgedIt(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		alice.Keep("diary", "I never liked the sofa", 4, "")
		Equal(
			w,
			"the facts",
			Do(bob, client.Claim, alice.Emergency("Medical")).Facts,
			map[string]string{"allergy": "penicillin"},
		)

		for _, n := range []*Node{alice, bob} {
			r := reports(n)[0]
			Equal(w, "alerted", n.Alerted("emergency"), true)
			Equal(
				w,
				"the report",
				[]any{r.Names, r.Reason, r.Open},
				[]any{[]string{"allergy"}, "there has been an accident", true},
			)
			w.Check(r.Signed.Verify(alice.ID()))
			_, err := Try(n, client.Deny, client.TicketRequest{ID: r.Ticket.String()})
			w.Fails(err, protocol.Refused, "cannot be denied")
		}
		w.Settle(2 * protocol.TicketLife)
		w.Check(alice.Approve(alice.Ticket()))
		Equal(w, "open after one", []bool{reports(alice)[0].Open, reports(bob)[0].Open}, []bool{true, true})
		bob.Set(alice, "level=0")
		w.Check(bob.Approve(bob.Ticket()))
		w.Settle(Patience.Duration())
		Equal(w, "open after both", []bool{reports(alice)[0].Open, reports(bob)[0].Open}, []bool{false, false})
		Do(alice, client.Verify, client.None{})
		Do(bob, client.Verify, client.None{})
	})
}

func TestAReasonThatHitsTheScreenIsLeftOut(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		alice.Keep("diagnosis", "early glaucoma", 4, "")
		r := bob.Emergency("medical")
		r.Reason = "It is her Early Glaucoma"
		Equal(w, "the names", Do(alice, client.Declare, r).Names, []string{"allergy"})
		Equal(w, "the claim", Do(alice, client.Claim, r).State, client.Released)
		Equal(w, "bob has the facts", bob.Given(), []string{"penicillin"})
		Equal(w, "either log has the reason", logged(alice, "glaucoma") || logged(bob, "glaucoma"), false)
	})
}

func TestUnreadReportsSlowAClaimAndOnlyAtLastStopIt(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Unbudgeted()
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		claim := func() client.Claimed { return Do(bob, client.Claim, alice.Emergency("medical")) }
		for i := range protocol.MaxSlowReports {
			if i >= protocol.MaxReports {
				Equal(w, "too soon", claim().Reason, protocol.ReasonReports)
				w.Settle(protocol.ReportGap)
			}
			Equal(w, fmt.Sprint("claim ", i+1), claim().Facts, map[string]string{"allergy": "penicillin"})
			Equal(w, "a ticket for each", len(alice.Tickets()), i+1)
		}
		w.Settle(protocol.ReportGap)
		Equal(w, "one too many", claim().Reason, protocol.ReasonReports)
		Equal(w, "another condition", Do(bob, client.Claim, alice.Emergency("child-safety")).State, client.Released)
	})
}

func TestUnreadReportsLetNoValuePastAFullScreen(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Edit(
			func(tx *store.Tx) { tx.Add(store.Table{Name: "vault-totals"}, bob.Card.Agent[:], protocol.MaxBorrowed) },
		)
		alice.Start()
		w.Settle(time.Minute)
		for range protocol.MaxReports {
			Equal(w, "a declaration", Do(bob, client.Declare, alice.Emergency("medical")).Reason, "")
		}
		w.Settle(protocol.ReportGap)
		Equal(w, "one too many", Do(bob, client.Declare, alice.Emergency("medical")).Reason, protocol.ReasonReports)
	})
}

func TestAClaimFromANonContactOnlyRaisesAnAlert(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Set(bob, "emergency=child-safety")
		Equal(w, "the claim", Do(bob, client.Claim, alice.Emergency("medical")).Reason, protocol.ReasonContact)
		Equal(w, "alice is told", alice.Alerted("emergency"), true)
		Equal(w, "tickets", len(alice.Tickets()), 0)
	})
}

func TestAQueuedReleaseFollowsThePrincipalAndNotTheAgent(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		bob.Stop()
		declared := Do(alice, client.Declare, bob.Emergency("medical"))
		_, err := Try(alice, client.Cancel, client.CancelRequest{IDs: []protocol.MessageID{declared.ID}})
		w.Fails(err, protocol.Refused, "cannot be taken back")
		Equal(w, "withdrawn", alice.Set(bob, "emergency=none").Withdrawn, 1)
		bob.Start()
		w.Settle(Patience.Duration())
		Equal(w, "bob's values", bob.Given(), nil)
		w.Check(alice.Approve(alice.Ticket()))
		Equal(w, "the report waits for bob, who will never get it", reports(alice)[0].Open, false)
	})
}

func TestAForgedReportOrAcknowledgementIsRejected(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		carol := w.Add("carol")
		w.Pair(alice, "spouse", carol, "spouse")
		rogue, other := bob.TurnRogue(alice), carol.TurnRogue(alice)
		say := func(m protocol.Message) protocol.Reason {
			return rogue.Say(protocol.Emergency, protocol.Notification, rogue.Box(m, rogue.Next(protocol.Emergency)))
		}
		facts := words{"note": "a value"}
		with := func(change members) members {
			r := report(alice)
			maps.Copy(r, change)
			return release(w, rogue.Agent, r, facts)
		}
		altered := w.Message("emergency", 4, with(nil))
		altered.Body = []byte(strings.Replace(string(altered.Body), "medical", "child-safety", 1))
		Equal(w, "a report that was altered", say(altered), protocol.ReasonMalformed)
		for what, body := range map[string]members{
			"signed by another":       release(w, other.Agent, report(alice), facts),
			"made for another":        with(members{"to": carol.ID()}),
			"that names other facts":  with(members{"names": []string{}}),
			"of an unknown condition": with(members{"condition": "boredom"}),
			"of an unrelated claim":   with(members{"claim": rogue.Next(protocol.Stop)}),
			"that is missing":         {"facts": facts},
		} {
			Equal(w, "a report "+what, say(w.Message("emergency", 4, body)), protocol.ReasonMalformed)
		}
		unasked := w.Message("emergency", 4, with(members{"claim": rogue.Next(protocol.Stop)}))
		unasked.ReplyTo = rogue.Next(protocol.Stop)
		Equal(w, "a report of a claim that nobody made", say(unasked), protocol.ReasonUnasked)
		Equal(w, "values", alice.Given(), nil)

		Equal(w, "a proper report", say(w.Message("emergency", 4, with(nil))), "")
		Equal(
			w,
			"acknowledged by the agent",
			say(w.Message("acknowledgement", 1, members{"report": reports(alice)[0].ID})),
			protocol.ReasonMalformed,
		)
		Equal(w, "it counts", reports(alice)[0].PeerAcknowledged, false)
	})
}

func TestCorrectingAFactKeepsItsQueuedRelease(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		bob.Stop()
		Do(alice, client.Declare, client.EmergencyRequest{Peer: "bob", Condition: "medical", Reason: "a fall"})
		alice.Keep("allergy", "amoxicillin", 4, "", "medical")
		bob.Start()
		w.Settle(time.Minute)
		Equal(w, "items", len(bob.Inbox()), 1)
		Equal(w, "facts", bob.Inbox()[0].Facts, map[string]string{"allergy": "amoxicillin"})
	})
}

func TestAReasonCannotBeUsedToTestGuesses(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("pin", "4821", 4, "")
		for _, reason := range []string{"4821 4823", "4820 4822"} {
			Do(alice, client.Claim, client.EmergencyRequest{Peer: "bob", Condition: "medical", Reason: reason, Wait: 1})
		}
		for _, t := range bob.Tickets() {
			Equal(w, "the reason that arrives, after a hit", t.Purpose, "")
		}
		Equal(
			w,
			"alice's first ticket",
			slices.ContainsFunc(alice.Tickets(), func(t client.Ticket) bool { return t.Kind == "left-out" }),
			true,
		)
	})
}

func TestDeclarationsCannotUseUpAContactsClaims(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		for range protocol.MaxReports {
			Do(alice, client.Declare, client.EmergencyRequest{Peer: "bob", Condition: "medical", Reason: "a drill"})
		}
		request := client.EmergencyRequest{Peer: "alice", Condition: "medical", Reason: "a fall", Wait: 9}
		Equal(w, "the claim", Do(bob, client.Claim, request).State, client.Released)
	})
}

func TestAReleaseThatWasDroppedIsAcknowledgedToNobody(t *testing.T) {
	acknowledge := func(s *scene) { s.Check(s.alice.Approve(s.alice.Ticket())) }
	drop := func(s *scene) { s.haltAndDrop(s.alice) }
	for name, steps := range map[string][]func(*scene){"first": {drop, acknowledge}, "afterwards": {acknowledge, drop}} {
		for _, tooLate := range []bool{false, true} {
			t.Run(fmt.Sprint("dropped ", name, ", too late: ", tooLate), func(t *testing.T) {
				Run(t, 0, func(w *World) {
					s := newScene(w)
					keepsFacts(s)
					s.deaf.Store(s.bob)
					if tooLate {
						s.deaf.Store(s.alice)
					}
					Do(s.alice, client.Declare, medical(s.bob))
					w.Settle(time.Second)
					s.deaf.Store(nil)
					w.Tap(func(memory.Frame) bool { return false })
					for _, step := range steps {
						step(s)
					}
					w.Tap(func(memory.Frame) bool { return true })
					s.reconnect()
					if tooLate { // the principal has yet to read that it was given after all
						acknowledge(s)
						w.Check(s.bob.Approve(s.bob.Ticket()))
						s.reconnect()
						Equal(w, "bob's report is open", reports(s.bob)[0].Open, false)
					}
					Equal(w, "alice's report is open", reports(s.alice)[0].Open, false)
					Equal(w, "what bob rejected", count(s.bob, transcripts.Rejected, "acknowledgement"), 0)
					Do(s.alice, client.Verify, client.None{})
				})
			})
		}
	}
}
