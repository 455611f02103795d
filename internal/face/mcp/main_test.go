package mcp_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/client"
	"agentd/internal/face/mcp"
	. "agentd/internal/testkit/daemontest"
)

// largestResult is the most that any result may take, as it is sent.
const largestResult = 14_000

// A model is a client of one agent's tools. It holds every result to what real clients need.
type model struct {
	w       *World
	session *sdk.ClientSession
}

// attach gives a model the tools of some sets, or the everyday ones.
func attach(w *World, n *Node, sets ...string) *model { return attachTo(w, n, n.Agent, sets...) }

func attachTo(w *World, n *Node, daemon *client.Conn, sets ...string) *model {
	w.T.Helper()
	if sets == nil {
		sets = []string{mcp.Everyday}
	}
	server, err := mcp.New(string(n.Home), sets)
	w.Check(err)
	ours, theirs := sdk.NewInMemoryTransports()
	served, err := server.Attach(w.T.Context(), daemon, theirs)
	w.Check(err)
	tester := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session, err := tester.Connect(w.T.Context(), ours, nil)
	w.Check(err)
	w.T.Cleanup(func() {
		_ = session.Close()
		_ = served.Wait()
	})
	return &model{w, session}
}

func (m *model) list() *sdk.ListToolsResult {
	m.w.T.Helper()
	list, err := m.session.ListTools(m.w.T.Context(), nil)
	m.w.Check(err)
	return list
}

func (m *model) listed() []string {
	var names []string
	for _, tool := range m.list().Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return names
}

// A node is a part of a result's JSON.
type node map[string]any

func (n node) text(name string) string {
	if n[name] == nil {
		return ""
	}
	return fmt.Sprint(n[name])
}

func (n node) list(name string) []node {
	var nodes []node
	list, _ := n[name].([]any)
	for _, element := range list {
		nodes = append(nodes, element.(map[string]any))
	}
	return nodes
}

func (n node) child(name string) node {
	child, _ := n[name].(map[string]any)
	return child
}

type result struct {
	node
	raw, advice string
	failed      bool
}

var toolInAdvice = regexp.MustCompile(`the (\w+) tool`)

// try calls a tool with arguments in JSON, formatted as by [fmt.Sprintf].
func (m *model) try(tool, format string, args ...any) result {
	m.w.T.Helper()
	params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(fmt.Sprintf(format, args...))}
	reply, err := m.session.CallTool(m.w.T.Context(), params)
	m.w.Check(err)
	if size := len(encode(reply)); size > largestResult {
		m.w.T.Fatalf("%s gave %d bytes", tool, size)
	}
	r := result{raw: reply.Content[0].(*sdk.TextContent).Text, failed: reply.IsError}
	decoder := json.NewDecoder(strings.NewReader(r.raw))
	decoder.UseNumber()
	if decoder.Decode(&r.node) != nil || r.node == nil {
		m.w.T.Fatalf("%s gave no object: %.200s", tool, r.raw)
	}
	if len(reply.Content) > 1 {
		r.advice = reply.Content[1].(*sdk.TextContent).Text
	}
	for _, named := range toolInAdvice.FindAllStringSubmatch(r.advice, -1) {
		if !slices.Contains(m.listed(), named[1]) {
			m.w.T.Errorf("after %s, the advice names a tool that is not listed: %s", tool, r.advice)
		}
	}
	return r
}

func (m *model) call(tool, format string, args ...any) result {
	m.w.T.Helper()
	r := m.try(tool, format, args...)
	if r.failed {
		m.w.T.Fatalf("%s %.200s: %.300s", tool, format, r.raw)
	}
	return r
}

// more calls a tool as a model must if it is not listed.
func (m *model) more(tool, format string, args ...any) result {
	m.w.T.Helper()
	return m.call("more", `{"tool":%q,"arguments":%s}`, tool, fmt.Sprintf(format, args...))
}

func (m *model) fails(tool, arguments, words string) {
	m.w.T.Helper()
	if r := m.try(tool, "%s", arguments); !r.failed || !strings.Contains(r.text("message"), words) {
		m.w.T.Errorf("%s %.200s gave %.300s, and should fail with %q", tool, arguments, r.raw, words)
	}
}

// whole returns a text that may have been cut, with all its parts.
func (m *model) whole(n node, field string) string {
	m.w.T.Helper()
	text := n.text(field)
	for rest := n.text(field + "_rest"); rest != ""; {
		part := m.more("read", `{"id":%q}`, rest)
		text, rest = text+part.text("text"), part.text("text_rest")
	}
	return text
}

// wholeList is [model.whole] for a list.
func (m *model) wholeList(n node, field string) []node {
	m.w.T.Helper()
	list := n.list(field)
	for rest := n.text(field + "_rest"); rest != ""; {
		part := m.more("read", `{"id":%q}`, rest)
		list, rest = append(list, part.list("items")...), part.text("items_rest")
	}
	return list
}

// next takes the one item that is in the inbox.
func (m *model) next() (item node, advice string) {
	m.w.T.Helper()
	page := m.call("inbox", `{"wait":60}`)
	if len(page.list("items")) != 1 {
		m.w.T.Fatalf("the inbox is %s", page.raw)
	}
	item = page.list("items")[0]
	m.call("ack", `{"ids":[%q]}`, item.text("id"))
	return item, page.advice
}

func encode(v any) []byte {
	encoded, _ := json.Marshal(v)
	return encoded
}

func contains(w *World, what, text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Errorf("%s lacks %q: %.600s", what, part, text)
		}
	}
}
