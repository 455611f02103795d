package daemon_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func caseQuotes(n *Node, id protocol.CaseID, text string) bool {
	return strings.Contains(fmt.Sprint(caseAt(n, id)), text)
}

func TestATier3ValueInAQuestionIsErasedAfterADay(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", passport, 3, "")
		plain := Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
		r := dinner("bob", 1, 2, 3)
		r.Question, r.Options[2] = "What about "+passport+"?", "renew "+passport
		id := Do(alice, client.OpenConflict, r).ID
		w.Settle(wholeDay + time.Hour) // the day counts from the approval
		w.Check(alice.Approve(alice.Ticket()))
		score(bob, id, 1, 2, 3)
		bob.Crash()
		w.Settle(protocol.SecretLife - time.Hour)
		expectCase(w, id, client.CaseProposed, passport, alice, bob)

		w.Settle(2 * time.Hour)
		for _, n := range []*Node{alice, bob} {
			Equal(w, n.Name+" has the value", caseQuotes(n, id, passport), false)
			Equal(w, n.Name+" has the other question", caseQuotes(n, plain, "Where to eat?"), true)
			Equal(w, n.Name+"'s tickets", len(n.Tickets()), 0)
		}
		expectCase(w, id, client.CaseExpired, "", alice, bob)
	})
}

func TestATier3QuestionCanBeAgreedWithinItsDay(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", passport, 3, "")
		r := dinner("bob", 1, 2, 3)
		r.Options[2] = "renew " + passport
		id := Do(alice, client.OpenConflict, r).ID
		w.Check(alice.Approve(alice.Ticket()))
		score(bob, id, 1, 2, 3)
		for _, n := range []*Node{alice, bob} {
			Equal(
				w,
				n.Name+" is told of the day",
				caseAt(n, id).Deadline <= protocol.At(time.Now()).Add(protocol.SecretLife),
				true,
			)
			w.Check(n.Approve(n.Ticket()))
		}
		expectCase(w, id, client.CaseAgreed, passport, alice, bob)
		w.Settle(protocol.SecretLife)
		expectCase(w, id, client.CaseAgreed, "", alice, bob)
		Equal(w, "either has the value", caseQuotes(alice, id, passport) || caseQuotes(bob, id, passport), false)
	})
}

func TestAHeldQuestionIsKeptOnlyIfItLeftBelowTier3(t *testing.T) {
	for _, approved := range []bool{true, false} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			alice.Set(bob, "free-text=review")
			id := Do(alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
			if approved {
				w.Check(alice.Approve(alice.Ticket()))
			} else {
				alice.Deny(alice.Ticket())
			}
			w.Settle(protocol.SecretLife)
			Equal(w, "it is kept", caseQuotes(alice, id, "Where to eat?"), approved)
		})
	}
}

func TestATier3ValueInATitleReachesNoFile(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", passport, 3, "")
		r := anHourWith("bob")
		r.Title = "Renew " + passport
		id := Do(alice, client.Schedule, r).ID
		for _, n := range []*Node{alice, alice, bob} { // the title, and then the time
			w.Check(n.Approve(n.Ticket()))
		}
		expectCase(w, id, client.CaseAgreed, "", alice, bob)
		for _, n := range []*Node{alice, bob} {
			file, err := os.ReadFile(caseAt(n, id).File)
			w.Check(err)
			Equal(
				w,
				n.Name+" has the value",
				strings.Contains(string(file), passport) || caseQuotes(n, id, passport),
				false,
			)
		}
	})
}

// The value becomes Tier 3 between two approvals, so it leaves at Tier 1 for carol and at Tier 3 for bob.
func TestATitleIsErasedIfItLeftAtTier3ForAnyPeer(t *testing.T) {
	for _, peers := range [][]string{{"bob", "carol"}, {"carol", "bob"}} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			carol := w.Add("carol")
			w.Pair(alice, "business-partner", carol, "business-partner")
			alice.Set(bob, "free-text=review")
			r := anHourWith(peers...)
			r.Title = "Renew " + passport
			id := Do(alice, client.Schedule, r).ID
			for _, ticket := range alice.Tickets() {
				if ticket.Peer == "carol" {
					w.Check(alice.Approve(ticket.ID))
				}
			}
			alice.Keep("passport", passport, 3, "")
			for range 2 { // the review, and then the hit
				w.Check(alice.Approve(alice.Ticket()))
			}
			for _, n := range []*Node{alice, bob, carol} {
				w.Check(n.Approve(n.Ticket()))
			}
			expectCase(w, id, client.CaseAgreed, "", alice, bob, carol)
			Equal(w, "carol, at Tier 1, has the title", caseQuotes(carol, id, passport), true)
			for _, n := range []*Node{alice, bob} {
				file, err := os.ReadFile(caseAt(n, id).File)
				w.Check(err)
				Equal(
					w,
					n.Name+" has the value",
					strings.Contains(string(file), passport) || caseQuotes(n, id, passport),
					false,
				)
			}
		})
	}
}

// Each ballot repeats the tools' names, and travels at Tier 1.
func TestAnAssessmentCannotQuoteATier3Value(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", passport, 3, "")
		request := client.AssessRequest{
			Peers:   []string{"bob"},
			Tools:   []string{"scan " + passport},
			Ratings: []string{"low"},
		}
		id := Do(alice, client.Assess, request).ID
		w.Check(alice.Approve(alice.Ticket()))
		expectCase(w, id, client.CaseDeclined, "", alice, bob)
		w.Settle(protocol.SecretLife + time.Minute)
		for _, n := range []*Node{alice, bob} {
			Equal(w, n.Name+" has the value", caseQuotes(n, id, passport), false)
		}
	})
}

func TestATier3ValueInADisputeIsErasedAfterADay(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		learn(bob, "Thursday", 1, "inference")
		learn(alice, "Tuesday", 3, "record")
		id := dispute(alice).ID
		w.Check(alice.Approve(alice.Ticket()))
		Equal(
			w,
			"bob's ticket has it",
			strings.Contains(
				Do(bob, client.ShowTicket, client.TicketRequest{ID: bob.Ticket().String()}).Content,
				"Tuesday",
			),
			true,
		)
		w.Settle(protocol.SecretLife)
		Equal(w, "bob's tickets", len(bob.Tickets()), 0)
		expectCase(w, id, client.CaseExpired, "", bob)
	})
}

func TestASealedPurposeIsForThePrincipalAndForADay(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", passport, 3, "")
		bob.Keep("visa", "a value to ask for", 3, "")
		Do(alice, client.Ask, client.AskRequest{Peer: "bob", Name: "visa", Purpose: "to go with " + passport})
		w.Check(alice.Approve(alice.Ticket()))
		id := bob.Ticket()
		Equal(w, "what the agent lists", bob.Tickets()[0].Purpose, "")
		Equal(
			w,
			"what the principal sees",
			Do(bob, client.ShowTicket, client.TicketRequest{ID: id.String()}).Purpose,
			"to go with "+passport,
		)
		Equal(w, "the store has the value", bytes.Contains(bob.Copy(), []byte(passport)), false)
		w.Settle(protocol.SecretLife)
		Equal(w, "open tickets", len(bob.Tickets()), 0)
	})
}
