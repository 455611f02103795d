package daemon_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

const passport = "X4471-9920-ZK"

// askedForPassport returns a couple, and alice's ticket for bob's request.
func askedForPassport(w *World) (alice, bob *Node, ticket protocol.TicketID) {
	w.T.Helper()
	alice, bob = w.Couple()
	alice.Keep("passport", passport, 3, "")
	Equal(w, "the first answer", bob.Ask(alice, "passport").State, client.Pending)
	return alice, bob, alice.Ticket()
}

func TestWithheldMissingAndDeniedLookTheSame(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("tier4", "a confidential value", 4, "")
		alice.Keep("marks", "a marked value", 4, "", "medical")
		alice.Keep("topic", "a business value", 2, "business")
		alice.Keep("tier3", passport, 3, "")
		alice.Keep("later", "a value that is raised", 3, "")
		bob.Ask(alice, "first") // a stream's first envelope is longer

		// A trace is all that bob's side sees of a final answer.
		type trace struct {
			item  client.Item
			sizes []int
		}
		watch := func(act func()) (seen trace) {
			w.Settle(time.Minute)
			w.Tap(func(f memory.Frame) bool {
				if e := open(f); f.From == alice.ID() && !e.First.IsZero() {
					seen.sizes = append(seen.sizes, len(e.Body))
				}
				return true
			})
			act()
			item := bob.Inbox()[0]
			w.Tap(nil)
			bob.Ack(item.ID)
			item.ID, item.ReplyTo, item.Time, item.Written = protocol.MessageID{}, protocol.MessageID{}, 0, 0
			seen.item = item
			return seen
		}
		ask := func(name string) func() {
			return func() { Do(bob, client.Ask, client.AskRequest{Peer: "alice", Name: name, Purpose: "a form"}) }
		}
		cut := func(name string) trace {
			w.Settle(24 * time.Hour) // or the fifth refusal would be followed by a referral
			// With bob's request cut off from its answer, that goes to his inbox.
			w.Tap(func(memory.Frame) bool { return false })
			ask(name)()
			return watch(func() { w.Settle(time.Hour) })
		}
		missing := cut("ghost")
		Equal(w, "the owner is told of a missing fact", alice.Alerted("asked"), false)
		Equal(w, "envelopes", len(missing.sizes), 1)
		for _, name := range []string{"tier4", "marks", "topic"} {
			Equal(w, name, cut(name), missing)
		}
		bob.Ask(alice, "tier3")
		Equal(w, "denied", watch(func() { alice.Deny(alice.Ticket()) }), missing)
		bob.Ask(alice, "later")
		Equal(w, "raised", watch(func() { alice.Move("later", 4) }), missing)

		alice.Set(bob, "tier3=never")
		want := bob.Ask(alice, "ghost")
		for _, name := range []string{"tier4", "marks", "topic", "tier3"} {
			got := bob.Ask(alice, name)
			got.ID = want.ID
			Equal(w, "the answer for "+name, got, want)
		}
		Equal(w, "the owner is told of a withheld fact", alice.Alerted("asked"), true)
		Equal(w, "what can be asked", len(bob.Ask(alice, "").Available), 0)
	})
}

func TestAnApprovalIsUsedOnce(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, ticket := askedForPassport(w)
		bob.Ask(alice, "PASSPORT")
		Equal(w, "the ticket after a retry", alice.Ticket(), ticket)
		w.Check(alice.Approve(ticket))
		w.Fails(alice.Approve(ticket), protocol.Refused, "closed")
		Equal(w, "bob's values", bob.Given(), []string{passport})
		Equal(w, "asking again", bob.Ask(alice, "passport").State, client.Pending)
		Equal(w, "it takes a new ticket", alice.Ticket() != ticket, true)
	})
}

func TestAnApprovalCoversOneContentForOnePeer(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, ticket := askedForPassport(w)
		carol := w.Add("carol")
		w.Pair(alice, "spouse", carol, "spouse")
		alice.Keep("licence", "D-5550-1188", 3, "")
		bob.Ask(alice, "licence")
		carol.Ask(alice, "passport")
		w.Check(alice.Approve(ticket))
		Equal(w, "bob's values", bob.Given(), []string{passport})
		Equal(w, "carol's values", carol.Given(), nil)
		Equal(w, "tickets left", len(alice.Tickets()), 2)
		Equal(w, "the same value as a share", alice.Share(bob, "passport").State, protocol.Held)
		Equal(w, "the same value in a text", alice.Write(bob, passport).State, protocol.Held)
	})
}

// changes are those that void a release of the passport to bob.
var changes = map[string]func(alice, bob *Node){
	"a new value":      func(alice, _ *Node) { alice.Keep("Passport", "Y0000-1111-AB", 3, "") },
	"raised to Tier 4": func(alice, _ *Node) { alice.Move("passport", 4) },
	"raised and back":  func(alice, _ *Node) { alice.Move("passport", 4); alice.Move("passport", 3) },
	"the fact removed": func(alice, _ *Node) { Do(alice, client.RemoveFact, client.FactRequest{Name: "passport"}) },
	"no more Tier 3":   func(alice, bob *Node) { alice.Set(bob, "tier3=never") },
	"another template": func(alice, bob *Node) { alice.Set(bob, "template=housemate") },
	"a lower level":    func(alice, bob *Node) { alice.Set(bob, "level=1") },
	"the peer removed": func(alice, _ *Node) { Do(alice, client.RemovePeer, client.PeerRequest{Peer: "bob"}) },
}

func TestAChangeVoidsATicketOrItsQueuedAnswer(t *testing.T) {
	for name, change := range changes {
		t.Run(name+" before approving", func(t *testing.T) {
			Run(t, 0, func(w *World) {
				alice, bob, ticket := askedForPassport(w)
				change(alice, bob)
				w.Fails(alice.Approve(ticket), protocol.Refused, "void")
				Equal(w, "bob's values", bob.Given(), nil)
			})
		})
		t.Run(name+" before sending", func(t *testing.T) {
			Run(t, 0, func(w *World) {
				alice, bob, ticket := askedForPassport(w)
				bob.Stop()
				w.Check(alice.Approve(ticket))
				change(alice, bob)
				alice.Crash()
				bob.Start()
				w.Settle(time.Minute)
				Equal(w, "bob's values", bob.Given(), nil)
				Equal(w, "undelivered", alice.Status().Undelivered, 0)
				if alice.Status().Peers > 0 {
					Equal(w, "bob is told that it is declined", logged(bob, "declined"), true)
				}
			})
		})
	}
}

func TestACrashBetweenApprovingAndSendingSendsOnce(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, ticket := askedForPassport(w)
		w.Tap(func(memory.Frame) bool { return false })
		w.Check(alice.Approve(ticket))
		alice.Crash()
		w.Fails(alice.Approve(ticket), protocol.Refused, "closed")
		Equal(w, "bob's values so far", bob.Given(), nil)

		w.Tap(func(f memory.Frame) bool { return f.From == alice.ID() }) // it arrives, and alice does not learn of that
		w.Settle(time.Minute)
		alice.Crash()
		w.Tap(nil)
		w.Settle(time.Minute)
		Equal(w, "bob's values", bob.Given(), []string{passport})
		Equal(w, "undelivered", alice.Status().Undelivered, 0)
	})
}

func TestAQueuedAutomaticAnswerIsVoidedAtTier4(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("wifi", "purple-otter", 2, "household")
		w.Tap(func(f memory.Frame) bool { return f.From == bob.ID() })
		bob.Ask(alice, "wifi")
		alice.Send(bob, "it is purple-otter")
		alice.Send(bob, "dinner at seven")
		changed := alice.Move("wifi", 4)
		Equal(w, "withdrawn, and told", []int{changed.Withdrawn, len(changed.Told)}, []int{2, 0})
		w.Tap(nil)
		w.Settle(time.Minute)
		Equal(w, "bob has it", logged(bob, "purple-otter"), false)
		Equal(w, "the rest arrives", slices.Contains(bob.Texts(), "dinner at seven"), true)
	})
}

func TestATicketExpiresAfter72Hours(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, ticket := askedForPassport(w)
		w.Settle(72*time.Hour - time.Minute)
		Equal(w, "the ticket", alice.Ticket(), ticket)
		alice.Crash()
		w.Settle(2 * time.Minute)
		w.Fails(alice.Approve(ticket), protocol.Refused, "expired")
		Equal(w, "bob is told that it is declined", logged(bob, "declined"), true)
		Equal(w, "bob's values", bob.Given(), nil)
	})
}

func TestAPeerCanOpenTwentyTickets(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, ticket := askedForPassport(w)
		ask := func(n int) protocol.State {
			request := client.AskRequest{
				Peer:    "alice",
				Name:    "passport",
				Purpose: fmt.Sprint("form ", n),
				Wait:    Patience,
			}
			return Do(bob, client.Ask, request).State
		}
		for n := range 19 {
			Equal(w, "within the limit", ask(n), client.Pending)
		}
		Equal(w, "past it", ask(19), client.Declined)
		Equal(w, "tickets", len(alice.Tickets()), 20)
		Equal(w, "our own agent's", alice.Share(bob, "passport").State, protocol.Held)
		alice.Deny(ticket)
		Equal(w, "with room again", ask(19), client.Pending)
	})
}

func TestAPeerGets600AnswersAnHour(t *testing.T) {
	t.Parallel()
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("city", "Lisbon", 1, "")
		alice.Stop()
		for range 599 {
			Do(bob, client.Ask, client.AskRequest{Peer: "alice"})
		}
		alice.Start()
		w.Settle(time.Minute)
		Equal(w, "the last", bob.Ask(alice, "city").State, client.Released)
		alice.Crash()
		Equal(w, "one more", bob.Ask(alice, "city").Reason, protocol.ReasonLimit)
		Equal(w, "an emergency", Do(bob, client.Claim, alice.Emergency("medical")).State, client.Released)
		w.Settle(time.Hour)
		Equal(w, "an hour later", bob.Ask(alice, "city").State, client.Released)
	})
}
