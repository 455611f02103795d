package daemon_test

import (
	"fmt"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/edge/transport/memory"
	. "agentd/internal/testkit/daemontest"
	"agentd/nudge"
	"agentd/protocol"
)

const wholeDay = 24 * time.Hour

func nudgeBob(alice *Node, word string) (client.Nudged, error) {
	return Try(alice, client.Nudge, client.NudgeRequest{Peer: "bob", Word: word})
}

func TestANudgeWaitsThroughARestartAndIsErased(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		nudged, err := nudgeBob(alice, "let-rest")
		w.Check(err)
		delay := time.Until(nudged.Leaves.Local())
		Equal(w, "the delay is 1 to 6 hours", delay >= time.Hour && delay <= 6*time.Hour, true)
		alice.Crash()
		w.Settle(delay - time.Second)
		Equal(w, "items before it leaves", len(bob.Inbox()), 0)
		w.Settle(time.Minute)
		Equal(w, "it is private", bob.Inbox()[0].Private, true)
		Equal(w, "both logs have the word", logged(alice, "let-rest") && logged(bob, "let-rest"), true)

		w.Settle(nudge.Life)
		Equal(w, "items after three days", len(bob.Inbox()), 0)
		for _, n := range []*Node{alice, bob} {
			Equal(w, n.Name+" has the word", logged(n, "let-rest"), false)
			Equal(w, n.Name+" knows that something passed", logged(n, "has been erased"), true)
			Do(n, client.Verify, client.None{})
		}
	})
}

func TestAWaitingNudgeIsWithdrawnWithTheRest(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		_, err := nudgeBob(alice, "listen")
		w.Check(err)
		Equal(w, "cancelled", Do(alice, client.Cancel, client.CancelRequest{All: true}).Cancelled, 1)
		w.Settle(wholeDay)
		Equal(w, "what bob has", len(bob.Inbox()), 0)
		_, err = nudgeBob(alice, "let-rest")
		w.Check(err)
		w.Settle(wholeDay)
		Equal(w, "what bob has of the next", len(bob.Inbox()), 1)
		Equal(w, "left to cancel", Do(alice, client.Cancel, client.CancelRequest{All: true}).Cancelled, 0)
	})
}

func TestAWaitingNudgeIsAmongWhatIsAboutToLeave(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, _ := w.Couple()
		_, err := nudgeBob(alice, "listen")
		w.Check(err)
		Do(alice, client.Halt, client.StopRequest{})
		queued := Do(alice, client.Outbox, client.OutboxRequest{})
		Equal(w, "queued", len(queued), 1)
		Equal(w, "what it is", []string{queued[0].Kind, queued[0].To}, []string{"nudge", "bob"})
		Equal(w, "leaving", alice.Status().Leaving(queued), 1)
		Do(alice, client.Resume, client.ResumeRequest{})
		w.Settle(wholeDay)
		Equal(w, "queued once it has left", len(Do(alice, client.Outbox, client.OutboxRequest{})), 0)
	})
}

func TestASenderKeepsToTheLimitsOfNudges(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		_, err := nudgeBob(alice, "do-the-dishes")
		w.Fails(err, protocol.Invalid, "check-in")
		for day, allowed := range []bool{true, true, true, false, false, false, false, true} {
			_, err := nudgeBob(alice, "listen")
			Equal(w, fmt.Sprint("allowed on day ", day), err == nil, allowed)
			alice.Crash()
			_, err = nudgeBob(alice, "listen")
			w.Fails(err, protocol.Refused, "one a day and three a week")
			w.Settle(wholeDay)
		}
		for _, e := range bob.Entries() {
			Equal(w, "bob's reason to refuse one", e.Reason, "")
		}
		alice.Set(bob, "nudges=off")
		_, err = nudgeBob(alice, "listen")
		w.Fails(err, protocol.Refused, "nudges off")
	})
}

func TestASenderCannotTellWhatBecameOfANudge(t *testing.T) {
	// A view is the sizes of all that bob sends back, and what alice's daemon makes of it.
	view := func(word string, optOut, read bool) (seen []string) {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			if optOut {
				bob.Set(alice, "nudges=off")
			}
			w.Settle(time.Minute)
			w.Tap(func(f memory.Frame) bool {
				seen = append(seen, fmt.Sprint(f.From == bob.ID(), len(open(f).Body)))
				return true
			})
			_, err := nudgeBob(alice, word)
			w.Check(err)
			w.Settle(7 * time.Hour)
			Equal(w, "it is in the inbox", len(bob.Inbox()) == 1, !optOut)
			if read {
				bob.Ack(bob.Inbox()[0].ID)
			}
			w.Settle(time.Hour)
			after := alice.Deliver(bob, "hello")
			bob.Ack(after)
			for range 2 {
				w.Settle(2 * wholeDay)
				for _, e := range alice.Entries() {
					seen = append(seen, fmt.Sprint(e.Event, e.Kind, e.State, e.Reason))
				}
			}
			Equal(w, "the message behind it", alice.State(after), protocol.Read)
			w.Tap(nil)
		})
		return seen
	}
	ignored := fmt.Sprint(view("listen", false, false))
	for what, seen := range map[string][]string{"read": view("listen", false, true), "opted out": view("listen", true, false), "a longer word": view("small-surprise", false, false)} {
		if fmt.Sprint(seen) != ignored {
			t.Errorf("%s:\n%s\nignored:\n%s", what, seen, ignored)
		}
	}
}

func TestARogueGetsNoMoreNudgesThrough(t *testing.T) {
	for _, setting := range []string{"nudges=on", "nudges=off"} {
		Run(t, 0, func(w *World) {
			alice, bob := w.Couple()
			bob.Set(alice, setting)
			rogue := alice.TurnRogue(bob)
			say := func(word string, change func(*protocol.Message)) protocol.Reason {
				m := w.Message("nudge", 1, words{"word": fmt.Sprintf("%-24s", word)})
				if m.Private = true; change != nil {
					change(&m)
				}
				return rogue.Say(protocol.Ordinary, protocol.Notification, rogue.Box(m, rogue.Next(protocol.Ordinary)))
			}
			Equal(w, "an invented word", say("you never call", nil), protocol.ReasonMalformed)
			Equal(w, "a word with a tone", say("LISTEN", nil), protocol.ReasonMalformed)
			Equal(
				w,
				"a topic",
				say("listen", func(m *protocol.Message) { m.Topic = "for once" }),
				protocol.ReasonMalformed,
			)
			Equal(
				w,
				"in public",
				say("listen", func(m *protocol.Message) { m.Private = false }),
				protocol.ReasonMalformed,
			)
			Equal(w, "items", len(bob.Inbox()), 0)
			for i, want := range []protocol.Reason{"", "", protocol.ReasonLimit, "", protocol.ReasonLimit, protocol.ReasonLimit} {
				Equal(w, fmt.Sprint("after ", 23*i, " hours"), say("listen", nil), want)
				bob.Crash()
				w.Settle(time.Minute)
				Equal(w, "another", say("listen", nil), protocol.ReasonLimit)
				w.Settle(23 * time.Hour)
			}
		})
	}
}
