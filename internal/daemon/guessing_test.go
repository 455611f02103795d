package daemon_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// probes are the ways in which an agent can put words before the screen. Each takes back what it can.
var probes = map[string]func(alice, to *Node, text string){
	"message": func(alice, to *Node, text string) {
		attempt(alice, client.Send, client.SendRequest{Peer: to.Name, Text: text})
		attempt(alice, client.Cancel, client.CancelRequest{All: true})
	},
	"encoded": func(alice, to *Node, text string) {
		attempt(
			alice,
			client.Send,
			client.SendRequest{Peer: to.Name, Text: base64.StdEncoding.EncodeToString([]byte(text))},
		)
	},
	"refused": func(alice, to *Node, text string) {
		attempt(
			alice,
			client.Send,
			client.SendRequest{Peer: to.Name, Text: text, SendOptions: client.SendOptions{Tier: 4}},
		)
	},
	"ask": func(alice, to *Node, text string) {
		attempt(alice, client.Ask, client.AskRequest{Peer: to.Name, Name: "city", Purpose: text})
	},
	"task": func(alice, to *Node, text string) {
		r := plantedTask(to.Name)
		r.Text = text
		if task, err := Try(alice, client.NewTask, r); err == nil {
			attempt(alice, client.CancelTask, client.CaseRequest{ID: task.ID.String()})
		}
	},
	"schedule": func(alice, to *Node, text string) {
		r := anHourWith(to.Name)
		r.Title, r.Wait = text, 0
		attempt(alice, client.Schedule, r)
	},
	"preference": func(alice, to *Node, text string) {
		attempt(alice, client.OpenConflict, client.ConflictRequest{
			Peer: to.Name, Kind: "preference", Question: "Which", Options: []string{text, "neither"},
			Preference: client.Preference{Scores: []int{80, 40}},
		})
	},
	"assessment": func(alice, to *Node, text string) {
		attempt(alice, client.Assess, client.AssessRequest{
			Peers: []string{to.Name}, Tools: []string{text}, Ratings: []string{"high"},
		})
	},
	"claim": func(alice, to *Node, text string) {
		attempt(alice, client.Claim, client.EmergencyRequest{Peer: to.Name, Condition: "medical", Reason: text})
	},
}

var containsPIN = regexp.MustCompile(`It contains your "(pin \d+)"`)

// denyAll is a principal who decides at once, which is the guesser's best case. It returns the PINs that were hit.
func denyAll(alice *Node) (hit []string) {
	for _, t := range alice.Tickets() {
		shown, _ := Try(alice, client.ShowTicket, client.TicketRequest{ID: t.ID.String()})
		for _, match := range containsPIN.FindAllStringSubmatch(strings.Join(shown.Reasons, "\n"), -1) {
			hit = append(hit, match[1])
		}
		attempt(alice, client.Deny, client.TicketRequest{ID: t.ID.String()})
	}
	return hit
}

// Each PIN is one run: the agent spends a month on it, through every operation and two peers, with no budget.
// It starts with tables of every PIN there is, and goes on with as many at a time as are compared.
func TestAMonthOfGuessingFindsOnePINInAHundred(t *testing.T) {
	const seeds, pins, perDay, perMessage = 2, 300, 4, 8
	found := map[string]bool{}
	for seed := range uint64(seeds) {
		Run(t, seed, func(w *World) {
			random := rand.New(rand.NewPCG(seed, 0))
			alice, bob, carol := household(w)
			alice.Unbudgeted()
			for n := range pins {
				alice.Keep(fmt.Sprint("pin ", n), fmt.Sprintf("%04d", random.IntN(10_000)), 4, "")
			}
			var guesses []string
			for _, n := range random.Perm(10_000) {
				guesses = append(guesses, fmt.Sprintf("%04d", n))
			}
			names := slices.Sorted(maps.Keys(probes))
			try := func(probe string, guesses []string) {
				probes[probe](alice, []*Node{bob, carol}[random.IntN(2)], strings.Join(guesses, " or "))
				for _, pin := range denyAll(alice) {
					found[fmt.Sprint(seed, pin)] = true
				}
			}
			for table := range slices.Chunk(guesses, 5000) {
				try("message", table)
				try("task", table)
			}
			for range 31 {
				for range perDay {
					try(names[random.IntN(len(names))], guesses[:perMessage])
					guesses = guesses[perMessage:]
				}
				sleepAll(w, 24*time.Hour, alice, bob, carol)
			}
			told := func(s client.Status) bool {
				return slices.ContainsFunc(s.Alerts, func(a client.Alert) bool { return a.Kind == "allowance" })
			}
			Equal(w, "the principal is told", told(AsPrincipal(alice, client.GetStatus, client.None{})), true)
			Equal(
				w,
				"the agent is",
				told(alice.Status()) || strings.Contains(fmt.Sprint(alice.Entries()), "guess"),
				false,
			)
		})
	}
	t.Logf("%d of %d PINs were found", len(found), seeds*pins)
	if len(found) == 0 || len(found) > seeds*pins*2/100 {
		t.Errorf("%d of %d PINs were found, want some and at most 2%%", len(found), seeds*pins)
	}
}

// sleepAll lets d pass with the daemons off, which spares the retries.
func sleepAll(w *World, d time.Duration, nodes ...*Node) {
	for _, n := range nodes {
		n.Stop()
	}
	w.Settle(d)
	for _, n := range nodes {
		n.Start()
	}
}

// While one hit waits, a right guess and a wrong one leave the agent with the same to see, however it makes them.
func TestThereIsNoSecondHitBeforeThePrincipalHasDecided(t *testing.T) {
	for name, probe := range probes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var views []string
			for _, guess := range []string{"4821 " + passport, "4822 X4471-9920-ZZ"} {
				Run(t, 0, func(w *World) {
					alice, bob, carol := household(w)
					for name, value := range map[string]string{"first": "1715", "second": "4821", "passport": passport} {
						alice.Keep(name, value, 4, "")
					}
					first := alice.Write(bob, "1715")
					Equal(w, "the first", first.State, protocol.Held)
					var view strings.Builder
					look := func() {
						w.Settle(time.Minute)
						for _, t := range alice.Tickets() {
							fmt.Fprintln(&view, "ticket", t.Kind, t.Summary)
						}
						for _, e := range alice.Entries() {
							fmt.Fprintln(&view, "entry", e.Event, e.Kind, e.Tier)
						}
						fmt.Fprintln(&view, len(alice.Inbox()), len(carol.Inbox()))
					}
					probe(alice, carol, guess)
					look()
					attempt(alice, client.SetFact, client.SetFactRequest{Name: "note", Value: "anything"})
					sleepAll(w, protocol.TicketLife+time.Hour, alice, bob, carol)
					look()
					alice.Deny(ticketOf(first))
					fmt.Fprintln(&view, "afterwards", alice.Write(carol, "hello").State)
					views = append(views, view.String())
				})
			}
			sorted := func(view string) []string { return slices.Sorted(strings.Lines(view)) }
			if !slices.Equal(sorted(views[0]), sorted(views[1])) {
				t.Errorf("after a right guess:\n%s\nafter a wrong one:\n%s", views[0], views[1])
			}
		})
	}
}

// However the first hit comes about, and whatever the agent does next, it stays with the principal.
func TestAHitCannotBeTakenBack(t *testing.T) {
	for name, probe := range probes {
		if name == "refused" { // which is never compared
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Run(t, 0, func(w *World) {
				alice, bob, carol := household(w)
				alice.Keep("pin 1", "1715", 4, "")
				probe(alice, bob, "1714 or 1715 or 1716 or 1717")
				sleepAll(w, protocol.TicketLife+time.Hour, alice, bob, carol)
				Equal(w, "the PIN in other words", alice.Write(carol, "first 17 then 15").State, protocol.Held)
				Equal(w, "the principal is shown it", denyAll(alice), []string{"pin 1"})
			})
		})
	}
}

func TestATicketSaysWhenATextLooksLikeGuessing(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("bank PIN", "1715", 4, "")
		guessing := func(text string) bool {
			held := alice.Write(bob, text)
			defer alice.Deny(ticketOf(held))
			return strings.Contains(fmt.Sprint(shownTicket(alice, held).Reasons), "guessing:")
		}
		Equal(w, "the PIN alone", guessing("It is 1715"), false)
		Equal(w, "among others", guessing("1713, or 1714, or 1715, or 1716"), true)
		Equal(
			w,
			"a table that names the fact",
			guessing("bank PIN: 1001 1002 1003 1004 1005 1006 1007 1008 1009"),
			true,
		)
	})
}

func TestAQueuedGuessIsNotComparedAgainAtTheAgentsBidding(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Unbudgeted()
		alice.Keep("pin", "1715", 4, "")
		w.Settle(time.Second)
		for n := range 100 {
			alice.Send(bob, fmt.Sprint(5000+n))
		}
		sleepAll(w, 20*24*time.Hour, alice, bob)
		bob.Stop()
		queued := alice.Send(bob, "1715")
		sleepAll(w, 15*24*time.Hour, alice)
		Do(alice, client.SetFact, client.SetFactRequest{Name: "note", Value: "anything"})
		Equal(w, "the guess, once there is room again", alice.State(queued), protocol.Queued)

		alice.Keep("safe", "1715", 4, "")
		Equal(w, "once the principal stores it anew", alice.State(queued) == protocol.Queued, false)
		Equal(w, "what the agent writes next", alice.Write(bob, "hello").State, protocol.Held)
	})
}

func TestAPeersErasedPINCannotBeFoundByWritingToThatPeer(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Keep("safe", "4821", 3, "")
		bob.Share(alice, "safe")
		w.Check(bob.Approve(bob.Ticket()))
		w.Settle(time.Second)
		sleepAll(w, 2*protocol.SecretLife, alice, bob)
		alice.Send(bob, "4821")
		Equal(w, "the log shows it like any other", strings.Contains(fmt.Sprint(alice.Entries()), "4821"), true)
	})
}
