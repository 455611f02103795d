package mcp_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/client"
	"agentd/internal/face/mcp"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// A model pays for the list in every call. Put a new tool behind the more tool before you raise these.
func TestTheEverydayListKeepsToItsBudget(t *testing.T) {
	const mostTools, mostBytes = 14, 7000
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		m := attach(w, alice)
		list := m.list()
		t.Logf("everyday: %d tools in %d bytes", len(list.Tools), len(encode(list)))
		if len(list.Tools) > mostTools || len(encode(list)) > mostBytes {
			t.Errorf("the budget is %d tools in %d bytes", mostTools, mostBytes)
		}
		for _, name := range []string{"send", "inbox", "ack", "halt", "pause", "emergency_claim", "emergency_declare"} {
			Equal(w, name+" is listed", slices.Contains(m.listed(), name), true)
		}
		// A rare argument is left out, and can be found.
		Equal(w, "summary is listed", strings.Contains(string(encode(list)), `"summary"`), false)
		contains(w, "send, described", m.call("more", `{"tool":"send","describe":true}`).raw, `"summary"`)
		all := attach(w, alice, "all").list()
		contains(w, "the whole list", string(encode(all)), `"summary"`)
		t.Logf("all: %d tools in %d bytes", len(all.Tools), len(encode(all)))
	})
}

func TestOnlyWhatTheLayersCanUseIsOffered(t *testing.T) {
	for _, c := range []struct {
		layers     []int
		has, lacks string
	}{
		{[]int{0}, "halt status delegate", "send inbox ask schedule emergency_claim nudge"},
		{[]int{1}, "send schedule task_report", "emergency_claim emergency_declare nudge conflict"},
		{[]int{0, 1, 3}, "send", "emergency_claim nudge conflict_score"},
		{[]int{0, 1, 2}, "send emergency_claim emergency_declare", "nudge conflict conflict_score"},
		{[]int{0, 1, 2, 3}, "emergency_claim nudge conflict conflict_score", ""},
	} {
		Run(t, 0, func(w *World) {
			alice := w.Add("alice", c.layers...)
			alice.Stop() // the list must not need the daemon
			m := attach(w, alice)
			offered := m.listed()
			for _, other := range m.call("more", `{}`).list("items") {
				offered = append(offered, other.text("tool"))
			}
			for _, name := range strings.Fields(c.has + " " + c.lacks) {
				if want := slices.Contains(strings.Fields(c.has), name); slices.Contains(offered, name) != want {
					t.Errorf("with the layers %v, %s is offered: %t", c.layers, name, !want)
				}
			}
		})
	}
}

func TestAnOlderWorkspaceLearnsItsLayersWhenTheDaemonStarts(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice", 1)
		alice.Stop()
		w.Check(os.Remove(alice.Home.Layers()))
		m := attach(w, alice)
		Equal(w, "with the layers unknown", slices.Contains(m.listed(), "emergency_claim"), true)
		alice.Start()
		Equal(w, "with them known", slices.Contains(m.listed(), "emergency_claim"), false)
	})
}

func TestSetsOfTools(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		Equal(w, "calendar", strings.Join(attach(w, alice, "Calendar").listed(), " "),
			"busy emergency_claim emergency_declare halt more pause schedule")
		both := attach(w, alice, "everyday", "tasks").listed()
		Equal(w, "two sets", slices.Contains(both, "send") && slices.Contains(both, "delegate"), true)

		all := attach(w, w.Add("bob", 1), "all").listed()
		for _, spec := range client.Specs() {
			if spec.Tool != "" && slices.Contains(all, spec.Tool) != (spec.Role == client.Agent) {
				t.Errorf("all is wrong about %s", spec.Tool)
			}
		}
		_, err := mcp.New(string(alice.Home), []string{"juggling"})
		w.Fails(err, protocol.Invalid, "choose from everyday, all")
	})
}

func TestEverySchemaIsTyped(t *testing.T) {
	var check func(where string, schema node)
	check = func(where string, schema node) {
		kind, _ := schema["type"].(string)
		switch {
		case kind == "":
			t.Errorf("%s has no single type", where)
		case kind == "array":
			check(where+"[]", schema.child("items"))
		case kind == "object" && schema["properties"] == nil:
			t.Errorf("%s has no properties", where)
		case schema["additionalProperties"] == false:
			t.Errorf("%s would have a client refuse an argument too many", where)
		}
		for name := range schema.child("properties") {
			check(where+"."+name, schema.child("properties").child(name))
		}
	}
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		tools := slices.Concat(attach(w, alice, "all").list().Tools, attach(w, alice).list().Tools)
		t.Setenv(client.MandateVariable, "any")
		for _, tool := range append(tools, attach(w, alice).list().Tools...) {
			check(tool.Name, tool.InputSchema.(map[string]any))
		}
	})
}

func TestEveryToolGivesAnObjectListedOrNot(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, _ := w.Couple()
		m := attach(w, alice)
		for _, name := range attach(w, alice, "all").listed() {
			direct := m.try(name, `{}`)
			through := m.try("more", `{"tool":%q}`, name)
			Equal(w, name+" fails alike both ways", through.text("error"), direct.text("error"))
			if name == "halt" || name == "pause" {
				AsPrincipal(alice, client.Resume, client.ResumeRequest{})
			}
		}
	})
}

func TestMoreDescribesAndCalls(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, _ := w.Couple()
		m := attach(w, alice)
		described := m.call("more", `{"tool":"remember","describe":"true","name":"pin","value":"1"}`)
		Equal(
			w,
			"a described type",
			described.child("schema").child("properties").child("value").text("type"),
			"string",
		)
		Equal(w, "facts after describing", len(m.more("facts", `{}`).list("items")), 0)

		m.call("more", `{"tool":"remember","arguments":"{\"name\":\"a\",\"value\":\"otter\"}"}`)
		m.call("more", `{"tool":"remember","name":"b","value":"heron","wait_for_previous":true}`)
		Equal(w, "facts", len(m.more("facts", `{}`).list("items")), 2)

		Equal(w, "a wrong call shows the schema", m.try("more", `{"tool":"share"}`).child("schema") != nil, true)
		m.fails("more", `{"tool":"send","tier":3,"arguments":{"peer":"bob","text":"hi","tier":1}}`, "given twice")
		m.fails("more", `{"tool":"remember","name":"c","value":"d","tier":1}`, `no argument "tier"`)
		for _, name := range []string{"unlock", "approve", "resume", "more", "work_claim"} {
			m.fails("more", `{"tool":"`+name+`"}`, "there is no tool")
		}
	})
}

func TestAWorkerHasOnlyItsOwnTools(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice")
		daemon := alice.Worker(Do(alice, client.Grant, client.GrantRequest{From: "analyst"}).Token)
		t.Setenv(client.MandateVariable, "any")
		worker := attachTo(w, alice, daemon, "all")
		Equal(w, "its tools", strings.Join(worker.listed(), " "),
			"halt pause work_claim work_fact work_mandate work_read work_report")
		for _, name := range []string{"more", "read", "send", strings.Repeat("x", 100_000)} {
			_, err := worker.session.CallTool(w.T.Context(), &sdk.CallToolParams{Name: name})
			if err == nil || !strings.Contains(err.Error(), "unknown tool") || len(err.Error()) > 200 {
				t.Errorf("%.20s gives %.300v", name, err)
			}
		}
	})
}
