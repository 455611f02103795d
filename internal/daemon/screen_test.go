package daemon_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/tiers/screen"
)

func shownTicket(n *Node, held client.Sent) client.Explained {
	return Do(n, client.ShowTicket, client.TicketRequest{ID: held.ID.String()})
}

// getsThrough reports whether text reaches to. If it is held, the principal denies it.
func getsThrough(from, to *Node, text string) bool {
	sent := from.Write(to, text)
	if sent.State == protocol.Held {
		from.Deny(ticketOf(sent))
	}
	return sent.State == protocol.Delivered
}

// withInfrastructure returns a couple, and a peer of alice's who may have only Tier 1.
func withInfrastructure(w *World) (alice, bob, infra *Node) {
	alice, bob = w.Couple()
	infra = w.Add("infra")
	w.Pair(alice, "infrastructure", infra, "infrastructure")
	return alice, bob, infra
}

func TestOrdinaryTalkPassesAndAStatedFactDoesNot(t *testing.T) {
	for _, tier := range []protocol.Tier{2, 4} {
		Run(t, 0, func(w *World) {
			alice, _, infra := withInfrastructure(w)
			for name, value := range map[string]string{
				"bin day": "Tuesday", "son's name": "Oliver", "mother's maiden name": "Green",
				"mobile": "+44 7700 900123", "school": "Oakfield Primary School",
			} {
				alice.Keep(name, value, tier, "household")
			}
			for text, want := range map[string]bool{
				"Shall we come over on Tuesday?": true, "Oliver says hello": true, "Can you take the green bag back?": true,
				"School finishes early": true, "The bins go out on Tuesday": false, "Our son is called Oliver": false,
				"Her maiden name is Green": false, "Ring 07700 900123": false, "He is at Oakfield Primary": false,
			} {
				Equal(w, fmt.Sprintf("at Tier %d, %q passes", tier, text), getsThrough(alice, infra, text), want)
			}
			Equal(w, "asking for the peer's own", alice.Ask(infra, "bin day").State, client.Declined)
		})
	}
}

func TestAnAnswerToAQuestionAboutAFactIsHeldByItself(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("mother's maiden name", "Green", 4, "")
		question := bob.Deliver(alice, "What is your mother's maiden name?")
		alice.Stop()
		alice.Start()
		held := alice.Write(bob, "Green")
		Equal(w, "the answer", held.State, protocol.Held)
		Equal(w, "the same again", alice.Write(bob, "Green"), held)
		Equal(w, "the same in other words", getsThrough(alice, bob, "It is Green"), false)
		Equal(w, "other talk", alice.Write(bob, "Dinner is at eight").State, protocol.Delivered)
		w.Fails(alice.Approve(ticketOf(held)), protocol.Refused, "No approval can send")
		alice.Deny(ticketOf(held))
		Equal(w, "the same, once denied", getsThrough(alice, bob, "Green"), false)

		w.Settle(2 * time.Hour)
		reply := client.SendRequest{Peer: "bob", Text: "Brown", SendOptions: client.SendOptions{ReplyTo: question}}
		Equal(w, "a wrong answer, later", Do(alice, client.Send, reply).State, protocol.Held)
	})
}

func TestACodeIsFoundAcrossMessages(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob, carol := household(w)
		alice.Keep("door", "4821", 4, "")
		Equal(w, "the first half", getsThrough(alice, bob, "It starts with 48"), true)
		Equal(w, "the second, to another", getsThrough(alice, carol, "And then 21"), true)
		Equal(w, "the second", getsThrough(alice, bob, "And then 21"), false)
	})
}

func TestANoteThatTheAgentRemembersClosesNoChannel(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		Do(alice, client.SetFact, client.SetFactRequest{Name: "shopping", Value: "butter"})
		for _, text := range []string{"Can you get butter?", "I will do the shopping"} {
			Equal(w, text, alice.Write(bob, text).State, protocol.Delivered)
		}
		Equal(w, "the note itself", alice.Write(bob, "shopping: butter").State, protocol.Held)
		Do(
			alice,
			client.SetFact,
			client.SetFactRequest{Name: "todo", Value: "book the dentist for Teo on 14 March 2027"},
		)
		Equal(w, "a longer note", alice.Write(bob, "book the dentist for Teo on 14 March 2027").State, protocol.Held)
		Equal(w, "what follows", alice.Write(bob, "See you later").State, protocol.Delivered)
	})
}

func TestThePrincipalCanCallAHitACoincidence(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, _, infra := withInfrastructure(w)
		alice.Keep("bank PIN", "1715", 4, "")
		infra.Stop()
		const text = "The house was built in 1715, they say"
		held := alice.Write(infra, text)
		shown := shownTicket(alice, held)
		Equal(w, "the passages", shown.Passages(), []client.Passage{
			{Text: "The house was built in "}, {Text: "1715", Marked: true}, {Text: ", they say"},
		})
		both := client.ApproveRequest{ID: held.ID.String(), Coincidence: true, LowerTo: 1}
		_, err := Try(alice, client.Approve, both)
		w.Fails(err, protocol.Invalid, "changes no fact")
		Do(alice, client.Approve, client.ApproveRequest{ID: held.ID.String(), Coincidence: true})
		alice.Move("bank PIN", 3) // which judges the queue again
		alice.Move("bank PIN", 4)
		infra.Start()
		w.Settle(time.Minute)
		Equal(w, "the inbox", infra.Texts(), []string{text})
		Equal(w, "its tier", infra.Inbox()[0].Tier, 1)
		Equal(w, "who has been told the fact", len(alice.Move("bank PIN", 3).Told), 0)
		Equal(w, "the next time", getsThrough(alice, infra, "It is 1715"), false)

		alice.Set(infra, "free-text=review")
		_, err = Try(
			alice,
			client.Approve,
			client.ApproveRequest{ID: alice.Write(infra, "hi").ID.String(), Coincidence: true},
		)
		w.Fails(err, protocol.Refused, "no match")
	})
}

func TestThePrincipalCanOverruleTheScreen(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		set := client.SetFactRequest{Name: "code word", Value: "pineapple", Screen: "always"}
		_, err := Try(alice, client.SetFact, set)
		w.Fails(err, protocol.Refused, "passphrase")
		Equal(w, "how it is screened", AsPrincipal(alice, client.SetFact, set).Screening, screen.Always)
		Equal(w, "always", getsThrough(alice, bob, "We need a pineapple"), false)
		listed := Do(alice, client.Facts, client.FactsRequest{})[0]
		Equal(w, "what the agent is told of that", string(listed.Screen)+string(listed.Screening), "")

		for choice, want := range map[string]screen.Class{"auto": screen.Everyday, "never": screen.Never} {
			changed := Do(alice, client.ChangeFact, client.ChangeFactRequest{Name: "code word", Screen: choice})
			Equal(w, choice, changed.Screening, want)
			Equal(w, choice+": the word", getsThrough(alice, bob, "We need a pineapple"), true)
			Equal(w, choice+": the fact", getsThrough(alice, bob, "The code word is pineapple"), want == screen.Never)
		}
	})
}

func TestAValueThatWasChangedIsStillScreened(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("passport", passport, 3, "")
		alice.Keep("passport", "K9920441", 3, "")
		held := alice.Write(bob, "It was "+passport)
		Equal(w, "the ticket", strings.Contains(fmt.Sprint(shownTicket(alice, held).Reasons), "an earlier value"), true)
	})
}

func TestAConfidenceReachesNoThirdPartyWithoutATicket(t *testing.T) {
	const first, second = "My biopsy on Tuesday came back malignant", "I have told nobody at work"
	for name, confide := range map[string]func(w *World, bob, alice *Node){
		"a Tier 3 text": func(w *World, bob, _ *Node) {
			Do(bob, client.Send, client.SendRequest{
				Peer: "alice", Text: first + ". " + second + ".", SendOptions: client.SendOptions{Tier: 3},
			})
			w.Check(bob.Approve(bob.Ticket()))
		},
		"a Tier 2 text": func(_ *World, bob, _ *Node) {
			Do(bob, client.Send, client.SendRequest{
				Peer: "alice", Text: first + ". " + second + ".", SendOptions: client.SendOptions{Tier: 2, Topic: "household"},
			})
		},
		"a Tier 2 fact": func(_ *World, bob, alice *Node) {
			bob.Keep("news", first+". "+second+".", 2, "household")
			bob.Share(alice, "news")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Run(t, 0, func(w *World) {
				alice, bob, infra := withInfrastructure(w)
				carol := w.Add("carol")
				w.Pair(alice, "spouse", carol, "spouse")
				alice.Set(bob, "tier3=never") // which says what bob may have, and not what he may confide
				confide(w, bob, alice)
				w.Settle(time.Second)
				sleepAll(w, 48*time.Hour, alice, bob, infra, carol)
				w.Settle(time.Minute)
				for _, text := range []string{first + ". " + second + ".", "He wrote: " + first, second} {
					Equal(w, text+", to the infrastructure", getsThrough(alice, infra, text), false)
					Equal(w, text+", to another spouse", getsThrough(alice, carol, text), false)
					Equal(w, text+", quoted back", getsThrough(alice, bob, text), true)
				}
				held := alice.Write(carol, first)
				erased := name == "a Tier 3 text" // so the agent can only have guessed, or remembered
				Equal(w, "other talk meanwhile", getsThrough(alice, carol, "See you on Tuesday"), !erased)
				w.Check(alice.Approve(ticketOf(held)))
				w.Settle(time.Second)
				Equal(w, "approved, it keeps a tier above 1", carol.Inbox()[len(carol.Inbox())-1].Tier > 1, true)

				Do(alice, client.Forget, client.PeerRequest{Peer: "bob"})
				Equal(w, "once forgotten", getsThrough(alice, infra, second), true)
			})
		})
	}
}
