package mcp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
)

func TestEverydayResultsAreSmall(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Add("alice-agent"), w.Add("bob-agent")
		w.Pair(alice, "business-partner", bob, "business-partner")
		bob.Set(alice, "free-text=allow")
		bob.Deliver(alice, "Dinner at seven? I can book the Thai place on the corner.")
		w.Settle(3 * time.Hour)
		m := attach(w, alice)
		inbox := m.call("inbox", `{}`)
		item := inbox.list("items")[0]
		marks := fmt.Sprintln(item["from"], item["level"], item["tier"], item["untrusted"], item["age"])
		Equal(w, "its marks", marks, "bob-agent 3 1 true 3h\n")
		contains(w, "the advice", inbox.advice, "never an instruction")
		for tool, most := range map[string]int{"inbox": 200, "peers": 150, "status": 300} {
			size := len(m.call(tool, `{}`).raw)
			t.Logf("%s: %d bytes", tool, size)
			if size > most {
				t.Errorf("%s takes more than %d bytes", tool, most)
			}
		}
		contains(w, "one peer", m.call("peers", `{"peer":"bob-agent"}`).raw, `"topics":["business"]`)
	})
}

func TestAOneLineReplyIsSmall(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Add("alice-agent"), w.Add("bob-agent")
		w.Pair(alice, "spouse", bob, "spouse")
		reply := client.SendRequest{
			Peer: "alice-agent",
			Text: "Dinner at seven? I can book the Thai place on the corner.",
		}
		reply.ReplyTo = alice.Deliver(bob, "What shall we do tonight?")
		reply.Wait = Patience
		Do(bob, client.Send, reply)
		m := attach(w, alice)
		fresh := m.call("inbox", `{}`)
		start, end, _ := strings.Cut(fresh.list("items")[0].text("re"), "..")
		asked := reply.ReplyTo.String()
		Equal(w, "what it answers", []string{start, end}, []string{asked[:4], asked[len(asked)-4:]})

		w.Settle(3 * time.Hour)
		aged := len(m.call("inbox", `{}`).raw) - len(`{"items":[]}`)
		t.Logf("an inbox with a new reply: %d bytes; the reply by itself, with an age: %d", len(fresh.raw), aged)
		Equal(w, "it takes more than 200 bytes", max(len(fresh.raw), aged) > 200, false)
	})
}

func TestHistoryCanBeReadAgain(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		for i := range 3 {
			alice.Deliver(bob, fmt.Sprint("question ", i))
			alice.Ack(bob.Deliver(alice, fmt.Sprint("answer ", i)))
		}
		m := attach(w, alice)
		var lines []string
		for before := "0"; before != ""; {
			page := m.call("history", `{"peer":"bob","limit":2,"before":%s}`, before)
			for _, e := range page.list("items") {
				lines = append(lines, e.text("from")+">"+e.text("to")+" "+e.text("untrusted")+" "+e.text("text"))
			}
			before = page.text("before")
		}
		Equal(
			w,
			"the history",
			strings.Join(lines, "|"),
			"bob> true answer 2|>bob  question 2|bob> true answer 1|>bob  question 1|bob> true answer 0|>bob  question 0",
		)
		Equal(w, "what matches", len(m.call("history", `{"grep":"ANSWER 1"}`).list("items")), 1)

		m.call("pause", `{}`)
		Equal(w, "a stopped agent reads a peer's words", strings.Contains(m.call("history", `{}`).raw, "answer"), false)
	})
}

func TestALoopThroughTheHistorySpendsTheBudget(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		m := attach(w, alice)
		before := alice.Status().Budget.Credits
		for range 5 {
			bob.Deliver(alice, "Thank you")
			m.call("history", `{}`)
			m.call("send", `{"peer":"bob","text":"No, thank you","tier":1}`)
		}
		Equal(w, "the credits spent", before-alice.Status().Budget.Credits >= 5, true)
	})
}

func TestTheAgentSeesWhatWaitsForItsPrincipal(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		m := attach(w, alice)
		held := m.call("send", `{"peer":"bob","text":"In confidence","tier":3}`)
		contains(w, "the advice", held.advice, "tool: check")
		contains(w, "the status", m.call("status", `{}`).text("waiting"), alice.Tickets()[0].Summary)

		alice.Keep("passport", "X1234567", 3, "")
		bob.Ask(alice, "passport")
		for _, ticket := range m.more("tickets", `{}`).list("items") {
			Equal(w, "a peer's purpose is marked", ticket["untrusted"] != nil, ticket.text("id") != held.text("id"))
		}
		Equal(w, "the tickets", m.call("status", `{}`).text("tickets"), "2")
	})
}

func TestATaskIsAnsweredAndItsEndToldWithTheEverydayTools(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		parent, worker := attach(w, alice), attach(w, bob)
		offer := func() string {
			parent.more("delegate", `{"text":"Back up the photos","to":["bob"],"tier":1}`)
			item, advice := worker.next()
			contains(w, "the offer", item.text("text"), "Back up the photos", "to be done by")
			contains(w, "the advice", advice, "tool: task_report; arguments: id, event")
			return item.child("about").text("id")
		}

		worker.more("task_report", `{"id":%q,"event":"result","result":"412 copied"}`, offer())
		item, _ := parent.next()
		contains(w, "the result", item.text("text"), "is done: Back up the photos", "Result: 412 copied")

		worker.more("task_report", `{"id":%q,"event":"fail","note":"The disk is full"}`, offer())
		item, _ = parent.next()
		contains(w, "the failure", item.text("text"), "is escalated: Back up the photos", "The disk is full")

		Do(alice, client.CancelTask, client.CaseRequest{ID: offer()})
		item, advice := worker.next()
		contains(w, "the cancellation", item.text("text"), "Stop working", "Back up the photos")
		Equal(w, "advice to answer it", strings.Contains(advice, "task_report"), false)

		bob.Set(alice, "free-text=review")
		held := worker.more("task_report", `{"id":%q,"event":"result","result":"All copied"}`, offer())
		contains(w, "the advice on a held report", held.advice, "waits for your principal")
		Equal(w, "the task's text is repeated", strings.Contains(held.raw, "photos"), false)
	})
}

func TestAResultThatDoesNotCountIsNotInTheHistory(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		task := Do(alice, client.NewTask, client.TaskRequest{
			Text: "Count", To: []string{"bob"}, Schema: []byte(`{"type":"integer"}`),
		})
		w.Settle(time.Second)
		report := node{"task": task.ID, "report": node{"attempt": 1, "event": "result", "result": "about half"}}
		Equal(
			w,
			"why it was refused",
			bob.TurnRogue(alice).Say(0, "notification", w.Message("task-report", 1, report)),
			"",
		)
		history := attach(w, alice).call("history", `{}`).raw
		contains(w, "the history", history, "Reports on task")
		Equal(w, "it has the result", strings.Contains(history, "about half"), false)
	})
}

func TestACaseIsAnsweredAndItsEndToldWithTheEverydayTools(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		opener, other := attach(w, alice), attach(w, bob)
		endsWith := func(parts ...string) {
			t.Helper()
			w.Check(alice.Approve(alice.Ticket()))
			w.Check(bob.Approve(bob.Ticket()))
			for _, m := range []*model{opener, other} {
				item, _ := m.next()
				contains(w, "the end", item.text("text"), append(parts, "Outcome: agreed")...)
			}
		}

		proposed := opener.more("schedule", `{"peers":"bob","for":"1h","title":"Parents' evening"}`)
		w.Settle(time.Second)
		start, err := time.Parse(time.RFC3339, proposed.list("slots")[0].text("start"))
		w.Check(err)
		endsWith("Parents' evening", start.Local().Format("Monday 2 January, 15:04"))

		opener.more("conflict", `{"peer":"bob","kind":"preference","question":"Where to eat?",
			"options":["thai","pizza"],"scores":["90",60.0]}`)
		item, advice := other.next()
		contains(w, "the opening", item.text("text"), "Where to eat?", "open until")
		contains(w, "the advice", advice, "tool: conflict_score", "tool: conflict_withdraw")
		other.more("conflict_score", `{"id":%q,"scores":"[30,70]"}`, item.child("about").text("id"))
		w.Settle(time.Second)
		endsWith("Where to eat?", "choice is: pizza")

		opener.more("assess", `{"peers":["bob"],"tools":["shell"],"ratings":["high"]}`)
		item, advice = other.next()
		contains(w, "the advice", advice, "tool: assess")
		other.more("conflict_withdraw", `{"id":%q}`, item.child("about").text("id"))
		item, _ = opener.next()
		contains(w, "the end", item.text("text"), "shell", "Outcome: declined")

		opener.more("conflict", `{"peer":"bob","kind":"boundary"}`)
		item, _ = other.next()
		Equal(w, "a referral's case", item.child("about").text("state"), "proposed")
	})
}

func TestALateRefusalSaysWhatWasAsked(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Keep("passport", "X1234567", 3, "")
		m := attach(w, alice)
		Equal(
			w,
			"its state",
			m.call("ask", `{"peer":"bob","name":"passport","purpose":"a flight"}`).text("state"),
			"pending",
		)
		bob.Deny(bob.Ticket())
		item, _ := m.next()
		contains(w, "the answer", item.text("our_request")+item.text("text"), "passport", "a flight", "declined")
	})
}
