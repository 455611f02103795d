package daemon_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// household returns alice and two peers who are both as close as a spouse.
func household(w *World) (alice, bob, carol *Node) {
	alice, bob = w.Couple()
	carol = w.Add("carol")
	w.Pair(alice, "spouse", carol, "spouse")
	return alice, bob, carol
}

func ticketOf(sent client.Sent) protocol.TicketID { return protocol.TicketID(sent.ID) }

func TestAGraveHitHoldsFurtherTextToEveryone(t *testing.T) {
	for _, tier := range []protocol.Tier{3, 4} {
		Run(t, 0, func(w *World) {
			alice, bob, carol := household(w)
			alice.Keep("passport", passport, tier, "")
			alice.Keep("city", "Lisbon", 1, "")
			hit := alice.Write(bob, "it is x4471 9920 zk")
			Equal(w, "the hit", hit.State, protocol.Held)
			Equal(w, "a retry", alice.Write(bob, "it is x4471 9920 zk"), hit)
			Equal(
				w,
				"the agent is told which fact",
				strings.Contains(fmt.Sprint(hit, alice.Tickets()), "passport"),
				false,
			)

			Equal(w, "other words", alice.Write(bob, "it starts with an X").State, protocol.Held)
			Equal(w, "a purpose", alice.Ask(bob, "city").State, protocol.Held)
			Equal(w, "a fact, which has no words of the agent's", alice.Share(bob, "city").State, protocol.Delivered)
			Equal(w, "to another peer", alice.Write(carol, "hello").State, protocol.Held)

			alice.Stop()
			w.Settle(protocol.TicketLife)
			alice.Start()
			Equal(w, "once the ticket is too old to approve", alice.Write(bob, "hello").State, protocol.Held)
			w.Fails(alice.Approve(ticketOf(hit)), protocol.Refused, "expired")
			alice.Deny(ticketOf(hit))
			Equal(w, "once the principal has looked", alice.Write(bob, "hello again").State, protocol.Delivered)
		})
	}
}

func TestAHitOnWhatTheAgentMayReadHoldsThatOneMessage(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("client", "Northwind Traders", 2, "business")
		for n := range 4 {
			Equal(w, "the hit", alice.Write(bob, fmt.Sprint("Northwind Traders, take ", n)).State, protocol.Held)
			Equal(w, "other words", alice.Write(bob, "Teo left his inhaler here").State, protocol.Delivered)
		}
	})
}

func TestATier4HitLeavesOnlyByLoweringTheFact(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", passport, 4, "")
		id := alice.Write(bob, "it is "+passport).ID.String()
		Equal(w, "the tier suggested", Do(alice, client.ShowTicket, client.TicketRequest{ID: id}).LowerTo, 3)
		for tier, words := range map[protocol.Tier]string{0: "to Tier 3 for good", 4: "to Tier 3 for good", 2: "needs a topic", 9: "tier"} {
			_, err := Try(alice, client.Approve, client.ApproveRequest{ID: id, LowerTo: tier})
			Equal(w, fmt.Sprint("the error ", err, " says ", words), strings.Contains(fmt.Sprint(err), words), true)
		}
		Equal(w, "the tier so far", Do(alice, client.Facts, client.FactsRequest{})[0].Tier, 4)
		Do(alice, client.Approve, client.ApproveRequest{ID: id, LowerTo: 3})
		Equal(w, "the tier", Do(alice, client.Facts, client.FactsRequest{})[0].Tier, 3)
		Equal(w, "the inbox", bob.Texts(), []string{"it is " + passport})
		Equal(w, "the message's tier", bob.Inbox()[0].Tier, 3)
		Equal(w, "the agent can read it back", strings.Contains(fmt.Sprint(alice.Entries()), passport), false)
	})
}

func TestAnApprovalWaivesOnlyTheCheckThatHeldIt(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Set(bob, "free-text=review")
		reviewed := alice.Write(bob, "it is "+passport)
		alice.Keep("passport", passport, 3, "")
		w.Check(alice.Approve(ticketOf(reviewed)))
		Equal(w, "the inbox", bob.Texts(), nil)
		w.Check(alice.Approve(alice.Ticket()))
		Equal(w, "the inbox, after a ticket that shows the hit", bob.Texts(), []string{"it is " + passport})
	})
}

func TestABorrowedValueIsScreenedUntilForgotten(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, carol := household(w)
		bob.Keep("wifi", "purple-otter", 2, "household")
		bob.Keep("city", "Lisbon", 1, "")
		bob.Keep("allergy", "penicillin", 4, "", "medical")
		alice.Ask(bob, "wifi")
		alice.Ask(bob, "city")
		Do(alice, client.Claim, bob.Emergency("medical"))
		Equal(w, "Tier 1, passed on", alice.Write(carol, "Lisbon").State, protocol.Delivered)
		Equal(w, "Tier 2, back to its lender", alice.Write(bob, "purple-otter").State, protocol.Delivered)
		w.Settle(25 * time.Hour)
		for _, value := range []string{"purple-otter", "penicillin"} {
			hit := alice.Write(carol, value)
			Equal(w, value+", passed on", hit.State, protocol.Held)
			alice.Deny(ticketOf(hit))
		}
		Equal(w, "forgotten", Do(alice, client.Forget, client.PeerRequest{Peer: "bob"}).Forgotten, 2)
		Equal(w, "after that", alice.Write(carol, "purple-otter").State, protocol.Delivered)
	})
}

func TestTheAgentReadsUpToItsClearance(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		for _, k := range classes {
			alice.Keep(k.String(), "value of "+k.String(), k.tier, k.topic, "medical")
		}
		for i, clearance := range []protocol.Tier{2, 1, 3} {
			if i > 0 { // the first is the default
				Do(alice, client.SetClearance, client.ClearanceRequest{Tier: clearance})
			}
			for _, k := range classes {
				got, _ := Try(alice, client.GetFact, client.FactRequest{Name: k.String()})
				Equal(w, fmt.Sprint(k, " is read at clearance ", clearance), got.Value != "", k.tier <= clearance)
			}
		}
		_, err := Try(alice, client.SetClearance, client.ClearanceRequest{Tier: 4})
		w.Fails(err, protocol.Invalid, "1, 2 or 3")
	})
}

func TestTheAgentCanAddOnlyANewUnmarkedTier4Fact(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		Equal(
			w,
			"the default tier",
			Do(alice, client.SetFact, client.SetFactRequest{Name: "Straße", Value: "first"}).Tier,
			4,
		)
		for _, r := range []client.SetFactRequest{{Name: "STRASSE"}, {Name: "new", Tier: 3}, {Name: "new", Emergencies: []string{"medical"}}} {
			r.Value = "second"
			_, err := Try(alice, client.SetFact, r)
			w.Fails(err, protocol.Refused, "passphrase")
		}
		Equal(w, "the value", AsPrincipal(alice, client.GetFact, client.FactRequest{Name: "straße"}).Value, "first")
	})
}

func TestWhatThePrincipalWritesIsSignedAndNotReviewed(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Deliver(bob, "from the agent")
		alice.Set(bob, "free-text=review")
		alice.Keep("passport", passport, 4, "")
		write := func(text string, tier protocol.Tier) protocol.State {
			return AsPrincipal(
				alice,
				client.Send,
				client.SendRequest{
					Peer:        "bob",
					Text:        text,
					SendOptions: client.SendOptions{Tier: tier, Wait: Patience},
				},
			).State
		}
		Equal(w, "Tier 1", write("in person", 1), protocol.Delivered)
		Equal(w, "Tier 3", write("in confidence", 3), protocol.Delivered)
		Equal(w, "Tier 4", write("never", 4), protocol.Rejected)
		Equal(w, "a Tier 4 value", write(passport, 1), protocol.Held)
		w.Fails(alice.Approve(alice.Ticket()), protocol.Refused, "No approval can send")
		Equal(w, "the inbox", bob.Texts(), []string{"from the agent", "in person", "in confidence"})
		for i, item := range bob.Inbox() {
			Equal(w, item.Text+" is signed", item.Authored, i > 0)
		}
	})
}

func TestAReceivedSecretIsErasedAfterADay(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, ticket := askedForPassport(w)
		alice.Keep("wifi", "purple-otter", 2, "household")
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		alice.Share(bob, "wifi")
		w.Check(alice.Approve(ticket))
		Do(alice, client.Declare, bob.Emergency("medical"))
		w.Settle(24*time.Hour - time.Minute)
		Equal(w, "within the day", bob.Given(), []string{"penicillin", "purple-otter", passport})
		bob.Crash()
		w.Settle(2 * time.Minute)
		Equal(w, "after it", bob.Given(), []string{"purple-otter"})
		for _, n := range []*Node{alice, bob} {
			Equal(w, n.Name+"'s log has a secret", logged(n, passport) || logged(n, "penicillin"), false)
			Equal(
				w,
				"entries that say so",
				len(Do(n, client.Log, client.LogRequest{Grep: "its time being up"}).Entries),
				2,
			)
			Do(n, client.Verify, client.None{})
		}
	})
}

func TestNarrowingWithdrawsAndSaysWhatWasTold(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, carol := household(w)
		alice.Keep("wifi", "purple-otter", 2, "household")
		alice.Keep("salary", "71,400 a year", 2, "finance")
		alice.Keep("city", "Lisbon", 1, "")
		told := func(list []client.Disclosure) (names []string) {
			for _, d := range list {
				names = append(names, d.Peer+" "+d.Fact)
			}
			return names
		}
		bob.Ask(alice, "wifi")
		bob.Ask(alice, "wifi")
		alice.Deliver(carol, "the password is purple-otter")
		w.Settle(time.Minute)
		bob.Stop()
		alice.Share(bob, "salary")
		alice.Share(bob, "city")

		narrowed := alice.Set(bob, "topics=household")
		Equal(w, "withdrawn by narrowing", narrowed.Withdrawn, 1)
		Equal(w, "told", told(narrowed.Told), []string{"bob wifi"})
		removed := Do(alice, client.RemovePeer, client.PeerRequest{Peer: "bob"})
		Equal(w, "withdrawn by removing", removed.Withdrawn, 1)
		Equal(w, "told", told(removed.Told), []string{"bob wifi"})
		Equal(
			w,
			"who has the fact that is raised",
			told(alice.Move("WiFi", 4).Told),
			[]string{"carol wifi", "bob wifi"},
		)
	})
}

func TestSharingNeedsNoPassphraseAfterARestart(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, ticket := askedForPassport(w)
		alice.Keep("wifi", "purple-otter", 2, "household")
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		alice.Keep("diary", "I never liked the sofa", 4, "")
		bob.Stop()
		w.Check(alice.Approve(ticket))
		alice.Crash()
		bob.Start()
		w.Settle(time.Minute)

		Equal(w, "what was approved before", bob.Given(), []string{passport})
		Equal(w, "an answer", bob.Ask(alice, "wifi").Value, "purple-otter")
		Equal(w, "a share", alice.Share(bob, "wifi").State, protocol.Delivered)
		Equal(w, "reading", Do(alice, client.GetFact, client.FactRequest{Name: "wifi"}).Value, "purple-otter")
		Equal(w, "a claim", Do(bob, client.Claim, alice.Emergency("medical")).Facts["allergy"], "penicillin")
		Equal(w, "a new ticket", bob.Ask(alice, "passport").State, client.Pending)
		Do(alice, client.SetFact, client.SetFactRequest{Name: "pin", Value: "8841-7730"})
		Equal(w, "the screen", alice.Write(bob, "i NEVER liked the sofa").State, protocol.Held)
		_, err := client.Approve.Call(
			w.T.Context(),
			alice.Agent,
			client.ApproveRequest{ID: alice.Tickets()[0].ID.String()},
		)
		w.Fails(err, protocol.Refused, "passphrase")
	})
}
