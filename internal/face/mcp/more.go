package mcp

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/protocol"
)

// moreTool reaches every tool that is not listed. A model can call only what is in its list, and
// pays for that list in every call; behind this one, a tool costs only its name.
const moreTool = "more"

type moreRequest struct {
	Tool      string         `json:"tool,omitzero" jsonschema:"leave it out to see what each does"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Describe  bool           `json:"describe,omitzero" jsonschema:"only show what the tool takes"`
}

// A description is a tool, as the more tool shows it.
type description struct {
	Tool        string             `json:"tool"`
	Description string             `json:"description"`
	Takes       []string           `json:"takes,omitempty"`
	Schema      *jsonschema.Schema `json:"schema,omitzero"`
}

func newMore() (*tool, error) {
	ps, err := parametersOf(reflect.TypeFor[moreRequest]())
	return &tool{name: moreTool, parameters: ps}, err
}

// declareMore returns the more tool's entry in the list, which names the others.
func (s *Server) declareMore(others []*tool) *sdk.Tool {
	declared := s.more.declare()
	declared.Description = "Call one of agentd's other tools: " + names(others) + "."
	return declared
}

func names(tools []*tool) string {
	list := make([]string, len(tools))
	for i, t := range tools {
		list[i] = t.name
	}
	return strings.Join(list, ", ")
}

func (s *Server) useMore(ctx context.Context, encoded jsontext.Value) *sdk.CallToolResult {
	r, err := s.parseMore(encoded)
	if err != nil {
		return s.failure(err, nil)
	}
	_, others := s.offer()
	if r.Tool == "" {
		var list []description
		for _, t := range others {
			list = append(list, description{Tool: t.name, Description: t.description, Takes: t.parameters.names()})
		}
		return s.success(s.more, answer{body: list})
	}
	t := s.find(r.Tool)
	if t == nil {
		return s.failure(protocol.Invalid.Errorf("there is no tool %.64q; choose from %s", r.Tool, names(others)), nil)
	}
	if r.Describe {
		whole := description{Tool: t.name, Description: t.description, Schema: t.parameters.schema()}
		return s.success(s.more, answer{body: whole})
	}
	return s.use(ctx, t, r.Arguments)
}

// parseMore passes on to the tool whatever stands beside its name, since models often leave out the nesting.
func (s *Server) parseMore(encoded jsontext.Value) (moreRequest, error) {
	given, err := parseArguments(encoded)
	if err != nil {
		return moreRequest{}, err
	}
	inner, err := parseArguments(given["arguments"])
	if err != nil {
		return moreRequest{}, err
	}
	own := arguments{}
	for name, value := range given {
		switch {
		case s.more.parameters.has(name):
			own[name] = value
		case inner[name] != nil:
			return moreRequest{}, protocol.Invalid.Errorf("the argument %.64q is given twice", name)
		default:
			inner[name] = value
		}
	}
	own["arguments"] = inner.encode()
	args, _, err := s.more.arguments(own.encode())
	if err != nil {
		return moreRequest{}, err
	}
	var r moreRequest
	err = json.Unmarshal(args.encode(), &r)
	return r, err
}

// mention says how to call a tool, in words that hold for this server's list.
func (s *Server) mention(name string) string {
	t := s.find(name)
	if s.chosen(t) {
		return "the " + name + " tool"
	}
	return fmt.Sprintf("the %s tool (tool: %s; arguments: %s)", moreTool, name, t.parameters)
}
