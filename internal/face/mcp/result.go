package mcp

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/protocol"
)

// A problem is the result of a call that failed.
type problem struct {
	Error   protocol.Code `json:"error"`
	Message string        `json:"message"`
	// Schema is that of a tool which is not listed, after a call that did not fit it.
	Schema *jsonschema.Schema `json:"schema,omitzero"`
}

// failure reports err. Misused, if not nil, is the tool whose arguments were wrong.
func (s *Server) failure(err error, misused *tool) *sdk.CallToolResult {
	p := problem{Error: protocol.CodeOf(err), Message: strings.TrimSpace(err.Error())}
	if misused != nil && !s.chosen(misused) {
		p.Schema = misused.parameters.schema()
	}
	body, err := asObject(p)
	if err != nil {
		body = object{{"error", quote(string(p.Error))}, {"message", quote(p.Message)}}.encode()
	}
	return s.result(true, body, whileStopped, []string{afterError[p.Error], s.toolFor(protocol.HintOf(err))})
}

// listingTools has the steps that an agent can take itself.
var listingTools = map[protocol.Step]string{
	protocol.SeePeers: "peers", protocol.SeeFacts: "facts", protocol.SeeTickets: "tickets",
	protocol.SeeCases: "cases", protocol.SeeTasks: "tasks",
}

// toolFor names the tool for h, if this agent has one.
func (s *Server) toolFor(h protocol.Hint) string {
	name := listingTools[h.Step]
	if name == "" || s.find(name) == nil {
		return ""
	}
	return "See " + s.mention(name) + "."
}

func (s *Server) success(t *tool, a answer) *sdk.CallToolResult {
	body, err := asObject(a.body)
	if err != nil {
		return s.failure(fmt.Errorf("%s ran, but its result cannot be shown: %w", t.name, err), nil)
	}
	state := protocol.State(textOf(parseObject(body).get("state")))
	advice := append([]string{s.nextStep(t.name, state)}, a.advice...)
	return s.result(state == protocol.Rejected, body, a.source, advice)
}

// asObject encodes a body. A list goes under "items", since Gemini CLI cannot take an array for a result.
func asObject(body any) (jsontext.Value, error) {
	encoded, err := json.Marshal(body, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	if jsontext.Value(encoded).Kind() == '{' {
		return encoded, nil
	}
	return object{{"items", encoded}}.encode(), nil
}

// result makes every result: an object within maxResult, and after it any advice. The advice has a
// block of its own, where no peer's words can stand.
func (s *Server) result(isError bool, body jsontext.Value, from source, advice []string) *sdk.CallToolResult {
	fitted := cutter{&s.shelf, from}.fit(body)
	advice = append(advice, s.aboutContent(body, fitted)...)
	r := &sdk.CallToolResult{IsError: isError, Content: []sdk.Content{&sdk.TextContent{Text: string(fitted)}}}
	if words := strings.Fields(strings.Join(advice, " ")); len(words) > 0 {
		r.Content = append(r.Content, &sdk.TextContent{Text: strings.Join(words, " ")})
	}
	return r
}
