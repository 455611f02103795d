package daemon_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/conflict"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// expectCase checks the state of a case at each node, and that its status or result has those words.
func expectCase(w *World, id protocol.CaseID, state client.CaseState, text string, nodes ...*Node) {
	w.T.Helper()
	for _, n := range nodes {
		if c := caseAt(n, id); c.State != state || !strings.Contains(c.Status+c.Result, text) {
			w.T.Fatalf("%s should have it %s, with %q, and has %+v", n.Name, state, text, c)
		}
	}
}

func score(n *Node, id protocol.CaseID, scores ...int) {
	n.Inbox() // so that the invitation has arrived
	Do(
		n,
		client.Score,
		client.ScoreRequest{ID: id.String(), Preference: client.Preference{Scores: scores}, Wait: Patience},
	)
}

func TestAPreferenceIsAProposalUntilBothConfirm(t *testing.T) {
	for state, decide := range map[client.CaseState]func(w *World, bob *Node){
		client.CaseAgreed:   func(w *World, bob *Node) { w.Check(bob.Approve(bob.Ticket())) },
		client.CaseDeclined: func(_ *World, bob *Node) { bob.Deny(bob.Ticket()) },
		client.CaseExpired:  func(w *World, _ *Node) { w.Settle(protocol.TicketLife) },
	} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			id := Do(alice, client.OpenConflict, dinner("bob", 90, 60, 100)).ID
			expectCase(w, id, client.CaseOpen, "waits for bob", alice)
			Equal(w, "bob's agent is asked", strings.Contains(bob.Texts()[0], "2. pizza"), true)
			alice.Crash()
			bob.Crash()
			w.Settle(time.Minute)
			score(bob, id, 30, 70, conflict.Veto)
			w.Check(alice.Approve(alice.Ticket()))
			expectCase(w, id, client.CaseProposed, "pizza", alice, bob)
			decide(w, bob)
			expectCase(w, id, state, "pizza", alice, bob)
			Equal(w, "tickets left", len(alice.Tickets())+len(bob.Tickets()), 0)
		})
	}
}

func TestAPreferenceCanEndWithoutAProposal(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		id := Do(alice, client.OpenConflict, dinner("bob", 90, conflict.Veto, conflict.Veto)).ID
		score(bob, id, conflict.Veto, 50, 50)
		expectCase(w, id, client.CaseDone, "No option", alice, bob)

		id = Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
		bob.Inbox()
		Do(bob, client.Withdraw, client.CaseRequest{ID: id.String()})
		expectCase(w, id, client.CaseDeclined, "", alice, bob)
	})
}

func TestAHeldOpeningLeavesNobodyWaiting(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Set(bob, "free-text=review")
		id := Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
		expectCase(w, id, client.CaseOpen, "held", alice)
		Equal(w, "trying again", Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID, id)
		alice.Deny(alice.Ticket())
		expectCase(w, id, client.CaseDeclined, "not sent", alice)

		id = Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
		Do(alice, client.Withdraw, client.CaseRequest{ID: id.String()})
		expectCase(w, id, client.CaseDeclined, "withdrew", alice)
		Equal(w, "alice's tickets", len(alice.Tickets()), 0)
		Equal(w, "bob's cases", len(Do(bob, client.Cases, client.CasesRequest{})), 0)
	})
}

func TestARoundIsVoidUnlessItsSidesRevealWhatTheyCommittedTo(t *testing.T) {
	nonce := protocol.Bytes(bytes.Repeat([]byte{1}, conflict.NonceSize))
	committed := conflict.Preference{Scores: []int{10, 20, 30}}
	for what, c := range map[string]struct {
		reveals *conflict.Preference
		state   client.CaseState
		says    string
	}{
		"the same":       {&committed, client.CaseProposed, "sushi"},
		"something else": {&conflict.Preference{Scores: []int{100, 0, 0}}, client.CaseVoid, "bob did not keep to the round"},
		"nothing":        {nil, client.CaseVoid, "bob committed and never revealed"},
	} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			rogue := bob.TurnRogue(alice)
			id := Do(alice, client.OpenConflict, dinner("bob", 50, 50, 50)).ID
			move := func(m members) {
				m["case"] = id
				Equal(
					w,
					what+": the rejection",
					rogue.Say(protocol.Ordinary, protocol.Notification, w.Message("preference", 1, m)),
					"",
				)
			}
			for _, e := range rogue.Heard() {
				Equal(w, "scores before it has committed", bytes.Contains(e.Body, []byte(`"scores"`)), false)
			}
			value, err := protocol.Canonical(committed)
			w.Check(err)
			move(
				members{
					"commitment": conflict.NewRound(protocol.MessageID(id), bob.ID()).Play(value, nonce).Seats[0].Commitment,
				},
			)
			if c.reveals != nil {
				move(members{"value": c.reveals, "nonce": nonce})
			} else {
				w.Settle(protocol.TicketLife)
			}
			expectCase(w, id, c.state, c.says, alice)
			Equal(w, what+": it is recorded", logged(alice, "voids"), c.state == client.CaseVoid)
		})
	}
}

func TestAPeerCanOpenOnlySoManyCases(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		rogue := bob.TurnRogue(alice)
		for i := range protocol.MaxCases + 1 {
			why := rogue.Say(
				protocol.Ordinary,
				protocol.Notification,
				w.Message("referral", 1, members{"case": protocol.MessageID{1, byte(i)}, "kind": "boundary"}),
			)
			Equal(w, fmt.Sprint("case ", i, " is refused"), why == protocol.ReasonLimit, i == protocol.MaxCases)
		}
		w.Settle(protocol.TicketLife)
		Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3))
	})
}

func learn(n *Node, value string, tier protocol.Tier, source string) {
	AsPrincipal(n, client.SetFact, client.SetFactRequest{Name: "dentist", Value: value, Tier: tier, Source: source})
}

func dispute(alice *Node) client.Case {
	return Do(
		alice,
		client.OpenConflict,
		client.ConflictRequest{Peer: "bob", Kind: "information", Name: "dentist", Wait: Patience},
	)
}

func TestTheBetterSourceWinsOnlyWithApproval(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bobs := func() string { return Do(bob, client.GetFact, client.FactRequest{Name: "dentist"}).Value }
		learn(alice, "Tuesday", 1, "record")
		learn(bob, "Thursday", 1, "record")
		id := dispute(alice).ID
		for _, n := range []*Node{alice, bob} {
			Equal(
				w,
				"a tie goes to "+n.Name,
				strings.Contains(n.Tickets()[0].Summary, "neither source is better"),
				true,
			)
			n.Deny(n.Ticket())
		}
		expectCase(w, id, client.CaseDone, "kept our value", alice, bob)

		w.Settle(time.Hour)
		learn(bob, "Thursday", 1, "inference")
		id = dispute(alice).ID
		expectCase(w, id, client.CaseDone, "Our value has the better", alice)
		Equal(w, "before the approval", bobs(), "Thursday")
		w.Check(bob.Approve(bob.Ticket()))
		Equal(w, "after it", bobs(), "Tuesday")
		expectCase(w, dispute(alice).ID, client.CaseDone, "the same value", alice, bob)
	})
}

func TestADisputeShowsNothingOfAGuardedFact(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		learn(alice, "Tuesday", 1, "record")
		missing := dispute(alice)
		learn(bob, "Tuesday", 4, "record")
		withheld := dispute(alice)
		expectCase(w, withheld.ID, client.CaseDone, missing.Status, alice, bob)

		var seen []string
		for _, value := range []string{"Tuesday", "Thursday"} {
			learn(bob, value, 3, "record")
			id := dispute(alice).ID
			seen = append(seen, caseAt(bob, id).Status)
			for _, ticket := range bob.Tickets() {
				bob.Deny(ticket.ID)
			}
			expectCase(w, id, client.CaseDone, missing.Status, alice)
		}
		Equal(w, "what bob's agent sees of a right guess", seen[0], seen[1])
		Equal(w, "alice has bob's value", logged(alice, "Thursday"), false)
	})
}

func TestFiveRefusalsInADayRaiseOneTicket(t *testing.T) {
	for _, name := range []string{"withheld", "missing"} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			bob.Keep("withheld", "a confidential value", 4, "")
			learn(alice, "Tuesday", 1, "record")
			dispute(alice)
			for refusals := 2; refusals <= 11; refusals++ {
				alice.Ask(bob, name)
				Equal(w, fmt.Sprint("tickets after ", refusals), len(bob.Tickets()), min(refusals/5, 1))
			}
			bob.Deny(bob.Ticket())
			w.Check(alice.Approve(alice.Ticket()))
			expectCase(w, Do(bob, client.Cases, client.CasesRequest{})[0].ID, client.CaseDone, "two people", alice, bob)
		})
	}
}

func TestARelationshipConflictFreezesTheThread(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		request := client.ConflictRequest{Peer: "bob", Kind: "relationship", Question: "who forgot the anniversary"}
		id := Do(alice, client.OpenConflict, request).ID
		for n, other := range map[*Node]*Node{alice: bob, bob: alice} {
			Equal(w, n.Name+"'s ticket", strings.Contains(n.Tickets()[0].Summary, "for the humans"), true)
			Equal(w, n.Name+"'s agent", n.Write(other, "about that").Reason, protocol.ReasonFrozen)
			Equal(w, n.Name+" has the agent's words", logged(n, "anniversary"), false)
		}
		w.Check(alice.Approve(alice.Ticket()))
		bob.Deny(bob.Ticket())
		expectCase(w, id, client.CaseDone, "two people", alice, bob)
		alice.Deliver(bob, "hello again")
	})
}

func TestCoordinationNeedsItsLevelAtBothEnds(t *testing.T) {
	for level, layers := range [][]int{{0}, {0, 1}, {0, 1, 2}} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Add("alice"), w.Add("bob", layers...)
			w.Pair(alice, "spouse", bob, "spouse")
			why := fmt.Sprint("takes level 3, and with bob it is level ", level)
			_, err := nudgeBob(alice, "listen")
			w.Fails(err, protocol.Refused, why)
			for _, kind := range []string{"information", "preference", "boundary", "relationship"} {
				r := dinner("bob", 1, 2, 3)
				r.Kind = kind
				_, err = Try(alice, client.OpenConflict, r)
				w.Fails(err, protocol.Refused, why)
			}
			if _, err = Try(alice, client.Schedule, anHourWith("bob")); level == 0 {
				w.Fails(err, protocol.Refused, "takes level 1")
			} else {
				w.Check(err)
			}

			rogue, id := bob.TurnRogue(alice), protocol.MessageID{1}
			for kind, body := range map[string]members{
				"nudge":       {"word": fmt.Sprintf("%-24s", "listen")},
				"referral":    {"case": id, "kind": "relationship"},
				"information": {"case": id, "fact": fact("a value")},
				"preference":  {"case": id, "confirm": true},
			} {
				m := rogue.Box(w.Message(kind, 1, body), rogue.Next(protocol.Ordinary))
				Equal(
					w,
					"a rogue's "+kind,
					rogue.Say(protocol.Ordinary, protocol.Notification, m),
					protocol.ReasonLevel,
				)
			}
		})
	}
}
