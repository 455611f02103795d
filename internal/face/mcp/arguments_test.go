package mcp_test

import (
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/safetystop"
)

func TestArgumentsAreTakenAsClientsWriteThem(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		m := attach(w, alice)
		for _, c := range []struct {
			rest    string
			private bool
		}{
			{`"tier":1,"reply_to":"","topic":"","by":"","key":"","private":"","wait":""`, false},
			{`"tier":1,"reply_to":null,"topic":null,"by":null,"private":null,"wait":"null"`, false},
			{`"tier":"1","wait":"5","private":"false"`, false},
			{`"tier":1.0,"wait":"2m","private":"true"`, true},
			{`"tier":" 1.0 ","private":"True","key":17`, true},
			{`"tier":1,"wait_for_previous":true`, false},
		} {
			m.call("send", `{"peer":"bob","text":"hi",%s}`, c.rest)
			w.Settle(time.Second)
			item := bob.Inbox()[0]
			Equal(w, c.rest+": tier", item.Tier, 1)
			Equal(w, c.rest+": private", item.Private, c.private)
			bob.Ack(item.ID)
		}

		m.call("send", `"{\"peer\":[\"bob\"],\"text\":412,\"tier\":1}"`)
		m.call("send", `{"peer":"bob","text":"null","tier":1}`)
		m.call("send", `{"peer":"bob","text":"[1, 2]","tier":1}`)
		w.Settle(time.Second)
		Equal(w, "texts that look like JSON", strings.Join(bob.Texts(), "|"), "412|null|[1, 2]")

		items, theirs := bob.Inbox(), attach(w, bob)
		acked := theirs.call("ack", `{"ids":"[\"%s\",\"%s\"]"}`, items[0].ID, items[1].ID)
		Equal(w, "a list in a string", acked.text("acknowledged"), "2")
		Equal(w, "a lone id", theirs.call("ack", `{"ids":"%s"}`, items[2].ID).text("acknowledged"), "1")
	})
}

func TestJSONInAStringBecomesJSON(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		m := attach(w, alice)
		made := m.more("delegate", `{"text":"Count","to":"[\"bob\"]","tier":"1","input":%q,"schema":%q}`,
			`{"n":12345678901234567890}`, `{"type":"object"}`)
		w.Settle(time.Second)
		got := Do(bob, client.Tasks, client.TasksRequest{})[0]
		Equal(w, "its input", string(got.Input), `{"n":12345678901234567890}`)
		Equal(w, "its schema", string(got.Schema), `{"type":"object"}`)

		attach(w, bob).more("task_report", `{"id":%q,"event":"result","result":{"copied":412}}`, made.text("id"))
		w.Settle(time.Second)
		Equal(
			w,
			"a result given as an object",
			Do(alice, client.Tasks, client.TasksRequest{})[0].Result,
			`{"copied":412}`,
		)

		m.fails("delegate", `{"text":"Count","to":"bob","tier":1,"input":"{\"n\":"}`, "input must be a JSON object")
		routed := m.more("delegate", `{"text":"Diagnose the printer","to":"","tier":1}`)
		Equal(w, "with no worker named", routed.text("worker"), "investigator")
		granted := m.more("mandate", `{"from":"admin","tools":"[]"}`)
		Equal(w, "an empty list is not an absent one", granted.text("tools"), "[]")
	})
}

func TestASendThatIsUnclearDoesNotGo(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		m := attach(w, alice)
		for rest, words := range map[string]string{
			`"teir":3`:                   `no argument "teir"`,
			`"tier":1,"Tier":3`:          `no argument "Tier"`,
			`"tier":1,"privat":true`:     `no argument "privat"`,
			`"tier":1,"private":"maybe"`: "private must be true or false",
			`"tier":3,"tier":1`:          "each name once",
			`"tier":""`:                  "tier is needed",
			`"tier":"0"`:                 "tier is needed",
			`"tier":1.5`:                 "tier must be a whole number",
			`"tier":true`:                "tier must be a whole number",
			`"tier":"three"`:             "tier must be a whole number",
			`"tier":1e300`:               "tier must be a whole number",
			`"tier":1,"by":"tonight"`:    "by must be a time in RFC 3339",
			`"tier":1,"reply_to":"6f1c"`: "reply_to must be the whole id",
			`"tier":1,"wait":"soon"`:     "wait must be a number of seconds",
		} {
			m.fails("send", `{"peer":"bob","text":"hi",`+rest+`}`, words)
		}
		w.Settle(time.Second)
		Equal(w, "what arrived", len(bob.Inbox()), 0)
		contains(w, "the advice on a call that only reads", m.call("inbox", `{"limt":1}`).advice, `ignored "limt"`)
	})
}

func TestNothingInItsArgumentsKeepsAStopFromHolding(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		m := attach(w, alice)
		for tool, want := range map[string]safetystop.State{"halt": safetystop.Halted, "pause": safetystop.Paused} {
			for _, arguments := range []string{
				`{"wait_for_previous":true}`, `{"explanation":"it loops","target":{"a":1}}`, `null`, `"now"`, `[1]`,
				`{"peer":"","all":"","why":"","wait":""}`, `{"wait":"soon","for":"a while","all":"perhaps","why":7}`,
				`{"peer":{"name":1},"reason":["a","b"]}`, `{"why":"unsafe","why":"mistake"}`, `{"reason":"\ud800"}`,
			} {
				m.call(tool, "%s", arguments)
				Equal(w, tool+" "+arguments, alice.Status().State, want)
				AsPrincipal(alice, client.Resume, client.ResumeRequest{})
			}
		}
		stopped := m.call("halt", `{"peer":"bob","wait":"soon","urgency":"high"}`)
		Equal(w, "acknowledged", stopped.list("items")[0].text("acknowledged"), "true")
		Equal(w, "the peer", bob.Status().State, safetystop.Halted)
		Equal(w, "this agent", alice.Status().State, safetystop.Running)
		contains(w, "the advice", stopped.advice, `ignored "urgency", "wait"`)
	})
}

func TestAnEmergencyCallPassesAPauseWithAnArgumentTooMany(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Couple()
		bob.Keep("blood", "AB negative", 4, "", "medical")
		m := attach(w, alice)
		m.call("pause", `{}`)
		claimed := m.call(
			"emergency_claim",
			`{"peer":"bob","condition":"medical","reason":"A fall","urgent":true,"wait":"?"}`,
		)
		Equal(w, "the fact", claimed.child("facts").text("blood"), "AB negative")
	})
}
