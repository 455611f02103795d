package mcp_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// awkward returns a text that never repeats itself, with all that grows when it is escaped.
func awkward(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, "%d \"é\\日本<🙂>\n\x01\u2028", i)
	}
	return b.String()
}

func same(w *World, what, got, want string) {
	w.T.Helper()
	if got != want {
		w.T.Errorf("%s differs: it has %d bytes, and should have %d", what, len(got), len(want))
	}
}

func TestAFullInboxComesInPages(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		for i := range 50 {
			alice.Send(bob, fmt.Sprintf("%02d%s", i, strings.Repeat("x", 3898)))
		}
		w.Settle(time.Second)
		m := attach(w, bob)
		for read := 0; read < 50; {
			page := m.call("inbox", `{}`)
			for _, item := range page.list("items") {
				same(w, "a message", item.text("text"), fmt.Sprintf("%02d%s", read, strings.Repeat("x", 3898)))
				m.call("ack", `{"ids":[%q]}`, item.text("id"))
				read++
			}
			if read < 50 {
				Equal(w, "what is said to be left", page.text("more"), fmt.Sprint(50-read))
				contains(w, "the advice", page.advice, "call again")
			}
		}
		Equal(w, "the history", len(m.wholeList(m.call("history", `{"limit":50}`).node, "items")), 50)
	})
}

func TestAskingForMoreDoesNotLiftTheBound(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		for range 10 {
			alice.Send(bob, awkward(20_000))
		}
		w.Settle(time.Second)
		m := attach(w, bob)
		items := m.wholeList(m.call("inbox", `{"bytes":1e9,"limit":1000}`).node, "items")
		Equal(w, "the items", len(items), 10)
		for _, item := range items {
			same(w, "a message", m.whole(item, "text"), awkward(20_000))
		}
	})
}

func TestALongMessageIsReadInPartsInAnySession(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		text := awkward(160_000)
		id := alice.Deliver(bob, text)
		item, advice := attach(w, bob).next()
		contains(w, "the advice", advice, "not all of it", "tool: read")

		w.Settle(time.Hour)
		later := attach(w, bob)
		same(w, "the message", later.whole(item, "text"), text)
		part := later.more("read", `{"id":%q}`, item.text("text_rest"))
		Equal(w, "a later part", part.text("from")+" "+part.text("untrusted"), "alice true")

		sender := attach(w, alice)
		same(w, "the message as it was sent", sender.whole(sender.more("read", `{"id":"%s"}`, id).node, "text"), text)
		for _, wrong := range []string{"nothing", id.String() + "@-1", id.String() + "@9999999", protocol.MessageID{1}.String()} {
			Equal(w, wrong, later.try("read", `{"id":%q}`, wrong).text("error"), "invalid")
		}
	})
}

func TestEveryLongPartOfAResultCanBeReadWhole(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		m := attach(w, alice)
		value := awkward(100_000)
		bob.Keep("essay", value, 1, "")
		same(
			w,
			"an answer",
			m.whole(m.call("ask", `{"peer":"bob","name":"essay","purpose":"to read"}`).node, "value"),
			value,
		)

		// An object of many small members has no long text to cut.
		members := map[string]int{}
		for i := range 6000 {
			members[fmt.Sprint("k", i)] = i
		}
		text := awkward(60_000)
		made := m.more("delegate", `{"text":%s,"input":%s,"to":"analyst","tier":1}`, encode(text), encode(members))
		Equal(w, "its state", made.text("state"), "offered")
		for _, task := range []node{made.node, m.more("tasks", `{}`).list("items")[0]} {
			same(w, "a task's text", m.whole(task, "text"), text)
			same(w, "a task's input", m.whole(task, "input"), string(encode(members)))
		}

		refused := m.try("send", `{"peer":%q,"text":"hi","tier":1}`, strings.Repeat("z", 200_000))
		Equal(w, "a long error", refused.text("error"), "invalid")
		contains(w, "its end", m.whole(refused.node, "message")[200_000:], "choose from bob")
	})
}

func TestAWorkerReadsALongTask(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		message := bob.Deliver(alice, "Not for a worker")
		text := awkward(100_000)
		Do(alice, client.NewTask, client.TaskRequest{Text: text, To: []string{"analyst"}})
		daemon := alice.Worker(Do(alice, client.Grant, client.GrantRequest{From: "analyst"}).Token)
		t.Setenv(client.MandateVariable, "any")
		worker := attachTo(w, alice, daemon)
		part := worker.call("work_claim", `{}`).list("items")[0]
		got := part.text("text")
		for part.text("text_rest") != "" {
			part = worker.call("work_read", `{"id":%q}`, part.text("text_rest")).node
			got += part.text("text")
		}
		same(w, "the task", got, text)
		worker.fails("work_read", `{"id":"`+message.String()+`"}`, "a worker cannot")
	})
}

func TestARestObeysStopsAndIsNotKept(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("essay", awkward(100_000), 1, "")
		bob.Deliver(alice, awkward(100_000))
		m := attach(w, alice)
		ofFact := fmt.Sprintf(`{"id":%q}`, m.more("fact", `{"name":"essay"}`).text("value_rest"))
		item, _ := m.next()

		m.call("halt", `{}`)
		m.fails("read", ofFact, "halted")
		m.fails("read", fmt.Sprintf(`{"id":%q}`, item.text("text_rest")), "halted")
		AsPrincipal(alice, client.Resume, client.ResumeRequest{})
		m.call("read", "%s", ofFact)
		w.Settle(16 * time.Minute)
		m.fails("read", ofFact, "nothing to read")
	})
}

func TestAListAtItsLimitSaysSo(t *testing.T) {
	Run(t, 0, func(w *World) {
		m := attach(w, w.Add("alice"))
		for range 2 {
			m.more("delegate", `{"text":"Review it","tier":1}`)
		}
		Equal(w, "at the limit", strings.Contains(m.more("tasks", `{"limit":2}`).advice, "raise the limit"), true)
		Equal(w, "under it", strings.Contains(m.more("tasks", `{"limit":3}`).advice, "raise the limit"), false)
	})
}
