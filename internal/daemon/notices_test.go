package daemon_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/tally"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
	"agentd/transcripts"
)

// expectNotice acknowledges the one notice that n should have.
func expectNotice(w *World, n *Node, state string, byPrincipal bool, words string) client.Item {
	w.T.Helper()
	list := notices(n)
	if len(list) != 1 || !strings.Contains(list[0].Text, words) {
		w.T.Fatalf("%s should have one notice with %q, and has %+v", n.Name, words, list)
	}
	item := list[0]
	Equal(
		w,
		"the notice",
		[]any{item.About.State, item.Authored, item.Untrusted, item.From},
		[]any{state, byPrincipal, false, ""},
	)
	n.Ack(item.ID)
	return item
}

func TestACancelledTaskIsNotTriedAgain(t *testing.T) {
	stops := map[string]func(*scene){"cancel": cancelAll, "drop": func(s *scene) { s.haltAndDrop(s.alice) }}
	for name, stop := range stops {
		// In the first attempt, in the pause after it, in the second, and in the pause after that.
		for _, after := range []time.Duration{time.Second, 8500 * time.Millisecond, 10 * time.Second, 20 * time.Second} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				Run(t, 0, func(w *World) {
					s := newScene(w)
					s.deaf.Store(s.bob)
					Do(
						s.alice,
						client.NewTask,
						client.TaskRequest{Text: "Wire the deposit", To: []string{"bob"}, Timeout: 8},
					)
					w.Settle(after)
					stop(s)
					Equal(w, "the outbox", len(Do(s.alice, client.Outbox, client.OutboxRequest{})), 0)
					s.reconnect()
					Equal(w, "offers that arrived", count(s.bob, transcripts.Received, "task"), 0)
					expectNotice(w, s.alice, "cancelled", false, "Wire the deposit")
				})
			})
		}
	}
}

func TestCancellingATaskWithdrawsEveryOfferOfIt(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		s.deaf.Store(s.bob)
		task := Do(
			s.alice,
			client.NewTask,
			client.TaskRequest{Text: "Wire the deposit", To: []string{"bob"}, Timeout: 8},
		)
		w.Settle(20 * time.Second)
		Do(s.alice, client.CancelTask, client.CaseRequest{ID: task.ID.String()})
		s.reconnect()
		Equal(w, "offers that arrived", count(s.bob, transcripts.Received, "task"), 0)
		Equal(w, "notices of what the agent did itself", len(notices(s.alice)), 0)
	})
}

func TestThePrincipalHearsThatTheirOwnMessageWasRejected(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		s.noHandshake.Store(true)
		s.bob.Set(s.alice, "level=0")
		AsPrincipal(s.alice, client.Send, client.SendRequest{Peer: "bob", Text: "It is me"})
		Equal(w, "alerted", s.alice.Alerted("rejected"), true)
		Equal(w, "the agent's notices", len(notices(s.alice)), 0)
	})
}

func TestADroppedWordOnAMeetingLeavesBothSidesAlike(t *testing.T) {
	for name, c := range map[string]struct {
		opener, late bool
		want         client.CaseState
	}{
		"the agreement":            {opener: true, want: client.CaseAgreed},
		"a confirmation":           {want: client.CaseDeclined},
		"a confirmation, too late": {late: true, want: client.CaseAgreed},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, 0, func(w *World) {
				s := newScene(w)
				id := Do(s.alice, client.Schedule, anHourWith("bob")).ID
				first, last := s.alice, s.bob
				if c.opener {
					first, last = last, first
				}
				w.Check(first.Approve(first.Ticket()))
				if c.late {
					s.deaf.Store(last)
				} else {
					Do(last, client.Halt, client.StopRequest{})
				}
				w.Check(last.Approve(last.Ticket()))
				s.haltAndDrop(last)
				s.reconnect()
				expectCase(w, id, c.want, "", s.alice, s.bob)
			})
		})
	}
}

func TestACaseThatThePeerRejectsIsClosed(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Unbudgeted()
		bob.Edit(func(tx *store.Tx) {
			for range protocol.MaxAnswers {
				tally.Answers.Take(tx, alice.ID())
			}
		})
		bob.Start()
		w.Settle(time.Minute)
		for range protocol.MaxCases + 1 {
			Equal(w, "the case", Do(alice, client.Schedule, anHourWith("bob")).State, client.CaseDeclined)
		}
		Equal(w, "what is waited for is not told twice", alice.Ask(bob, "wifi").State, protocol.Rejected)
		Equal(w, "notices", len(notices(alice)), 0)
		Do(alice, client.Ask, client.AskRequest{Peer: "bob", Name: "wifi", Purpose: "to get online"})
		expectNotice(w, alice, "rejected", false, `Asks for "wifi"`)
	})
}

func TestTheAnswerToACancelledAskComesToTheInbox(t *testing.T) {
	for _, hangUp := range []bool{false, true} {
		Run(t, 0, func(w *World) {
			s := newScene(w)
			s.bob.Keep("wifi", "under the router", 1, "")
			s.deaf.Store(s.bob)
			conn := s.alice.Daemon.Connect()
			defer conn.Close()
			ctx, cancel := context.WithCancel(w.T.Context())
			defer cancel()
			//nolint:errcheck // nobody is to read it
			go client.Ask.Call(
				ctx,
				conn,
				client.AskRequest{Peer: "bob", Name: "wifi", Purpose: "to get online", Wait: 600},
			)
			w.Settle(time.Second)
			if hangUp {
				w.Check(conn.Close())
			} else {
				cancel()
			}
			s.reconnect()
			Equal(w, "the inbox", s.alice.Given(), []string{"under the router"})
		})
	}
}

func TestThePrincipalsDecisionsComeToTheInbox(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		consult := client.ConsultRequest{Action: "book the flight"}
		w.Check(alice.Approve(Do(alice, client.Consult, consult).ID))
		Equal(w, "unread", Do(alice, client.AwaitDue, client.DueRequest{}).Unread, 1)
		expectNotice(w, alice, "approved", true, "book the flight")
		alice.Deny(Do(alice, client.Consult, consult).ID)
		expectNotice(w, alice, "denied", true, "Do not go ahead")
		id := Do(alice, client.Consult, consult).ID
		alice.Deny(id)
		Do(alice, client.Consult, client.ConsultRequest{ID: id.String()})
		Equal(w, "notices of what a call has said", len(notices(alice)), 0)

		// What the screen held reads the same as what was held for review.
		alice.Keep("passport", "X12345678Q", 3, "")
		alice.Set(bob, "free-text=review")
		var texts []string
		for _, text := range []string{"Dinner at seven?", "It is X12345678Q"} {
			held := alice.Write(bob, text).ID
			alice.Deny(protocol.TicketID(held))
			denied := expectNotice(w, alice, "rejected", true, "did not approve")
			held = alice.Write(bob, text).ID
			w.Check(alice.Approve(protocol.TicketID(held)))
			approved := expectNotice(w, alice, "queued", true, "approved your message to bob")
			Equal(w, "what it is about", approved.About.ID, held)
			texts = append(texts, denied.Text+approved.Text)
		}
		Equal(w, "the notices of a hit", texts[1], texts[0])

		bob.Ask(alice, "passport")
		w.Check(alice.Approve(alice.Ticket()))
		Equal(w, "notices of what a peer asked for", len(notices(alice)), 0)
	})
}

func TestAFloodOfEndingsIsCounted(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		s.alice.Unbudgeted()
		s.deaf.Store(s.bob)
		const flood = courier.Page + 100
		Do(s.alice, client.SendBatch, client.BatchRequest{Peer: "bob", Texts: slices.Repeat([]string{"hello"}, flood)})
		Equal(w, "cancelled", Do(s.alice, client.Cancel, client.CancelRequest{All: true}).Cancelled, flood)
		list := notices(s.alice)
		Equal(w, "notices", len(list), inbox.MaxNotices+1)
		last := list[len(list)-1]
		Equal(w, "the count", strings.Contains(last.Text, fmt.Sprint(flood-inbox.MaxNotices)), true)

		s.alice.Send(s.bob, "one more")
		cancelAll(s)
		s.alice.Ack(itemIDs(list)...)
		expectNotice(w, s.alice, "cancelled", false, fmt.Sprint(flood-inbox.MaxNotices+1))
		Do(s.alice, client.Verify, client.None{})
	})
}

func TestReportsSayWhatWasNotGivenAndWhy(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		keepsFacts(s)
		s.deaf.Store(s.bob)
		Do(s.bob, client.Claim, medical(s.alice))
		Equal(w, "on its way", reports(s.alice)[0].State, protocol.Queued)
		s.haltAndDrop(s.alice)
		s.reconnect()
		withdrawn, unmet := reports(s.alice)[0], reports(s.bob)[0]
		Equal(
			w,
			"the states",
			[]protocol.State{withdrawn.State, unmet.State},
			[]protocol.State{protocol.Cancelled, protocol.Rejected},
		)
		Equal(w, "it says given", strings.Contains(withdrawn.Summary+s.alice.Tickets()[0].Summary, "given"), false)
		corrected := func(a client.Alert) bool { return strings.Contains(a.Text, "was not delivered") }
		Equal(w, "the principal is alerted again", slices.ContainsFunc(s.alice.Status().Alerts, corrected), true)
		Equal(w, "the claimant hears", s.bob.Inbox()[0].Kind, "claim-refusal")

		s.alice.Set(s.bob, "emergency=none")
		Do(s.bob, client.Claim, medical(s.alice))
		for _, n := range []*Node{s.alice, s.bob} {
			r := reports(n)[1]
			Equal(
				w,
				n.Name+"'s report",
				[]any{r.Why, r.Reason, r.Open},
				[]any{protocol.ReasonContact, medical(n).Reason, false},
			)
		}
		expectNotice(w, s.bob, "rejected", false, "emergency contact")
	})
}

// peerTexts returns the texts in the inbox, without the notices.
func peerTexts(n *Node) (texts []string) {
	for _, item := range n.Inbox() {
		if item.Kind != client.NoticeKind {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

func TestADropCountsOnlyWhatGoes(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		withdraw := func(id protocol.CaseID) { Do(s.alice, client.Withdraw, client.CaseRequest{ID: id.String()}) }
		known := Do(s.alice, client.OpenConflict, dinner("bob", 1, 2, 3)).ID
		w.Settle(time.Second)
		s.deaf.Store(s.bob)
		withdraw(known)
		withdraw(Do(s.alice, client.OpenConflict, dinner("bob", 3, 2, 1)).ID)
		s.alice.Send(s.bob, "hello")

		queued := Do(s.alice, client.Outbox, client.OutboxRequest{})
		var closing []bool
		for _, q := range queued {
			closing = append(closing, q.Closing)
		}
		Equal(w, "which stay: an end, an opening, its end, a text", closing, []bool{true, false, false, false})
		for _, end := range []client.Queued{queued[0], queued[2]} {
			_, err := Try(s.alice, client.Cancel, client.CancelRequest{IDs: []protocol.MessageID{end.ID}})
			w.Fails(err, protocol.Refused, "must still leave")
		}

		Do(s.alice, client.Halt, client.StopRequest{})
		shown := Do(s.alice, client.ShowResume, client.None{})
		Equal(w, "waiting and closing", []int{shown.Waiting, shown.Closing}, []int{4, 1})
		resumed := Do(s.alice, client.Resume, client.ResumeRequest{Drop: true})
		Equal(w, "dropped and leaving", []int{resumed.Dropped, resumed.Leaving}, []int{3, 1})
		s.reconnect()
		Equal(w, "the closing word", s.alice.State(queued[0].ID).Arrived(), true)
		Equal(w, "bob's cases", len(Do(s.bob, client.Cases, client.CasesRequest{})), 1)
		s.expectSameState()
	})
}

func TestAWorkerHearsOfACancellationAtAnyLevel(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		aliceDelegates(s)
		w.Settle(time.Second)
		s.bob.Set(s.alice, "level=0")
		w.Settle(time.Minute)
		sendings["task-cancel"].send(s)
		w.Settle(time.Minute)
		Equal(w, "bob's task", onlyTask(s.bob).State, protocol.TaskCancelled)
	})
}
