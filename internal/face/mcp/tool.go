package mcp

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/client"
	"agentd/safetystop"
)

// A tool is one thing that a model can call.
type tool struct {
	name, description string
	listing
	parameters parameters
	readOnly   bool
	run        func(context.Context, arguments) (answer, error)
}

// An answer is what a tool has to say, before it is made an object and cut to size.
type answer struct {
	// body is anything that encodes as an object or a list.
	body   any
	advice []string
	source source
}

// A view is how a tool does its work: what it takes, and what it makes of that.
type view struct {
	input reflect.Type
	run   func(context.Context, arguments) (answer, error)
}

func viewOf[In any](run func(context.Context, In) (answer, error)) view {
	return view{reflect.TypeFor[In](), func(ctx context.Context, args arguments) (answer, error) {
		var in In
		if err := json.Unmarshal(args.encode(), &in); err != nil {
			return answer{}, err
		}
		return run(ctx, in)
	}}
}

// viewFor returns how an operation is offered. Most are offered as they are. Those that
// an agent calls all day say less than they do to a script.
func (s *Server) viewFor(spec client.Spec) view {
	switch spec.Name {
	case client.GetStatus.Name:
		return viewOf(s.status)
	case client.Peers.Name:
		return viewOf(s.peers)
	case client.Tickets.Name:
		return viewOf(s.tickets)
	case client.Inbox.Name:
		return viewOf(s.inbox)
	case client.Log.Name:
		return viewOf(s.history)
	case client.ReportTask.Name:
		return viewOf(s.reportTask)
	}
	return view{spec.In, func(ctx context.Context, args arguments) (answer, error) {
		out, err := s.callJSON(ctx, spec, args)
		return answer{body: out, advice: afterFullList(spec, args, out), source: source{despite: spec.Despite}}, err
	}}
}

// afterFullList says so if an operation's limit may have left something out.
func afterFullList(spec client.Spec, args arguments, out jsontext.Value) []string {
	limit, _ := strconv.Atoi(string(args["limit"]))
	if limit == 0 {
		limit = client.DefaultLimit
	}
	if _, limited := spec.In.FieldByName("Limit"); !limited || args["id"] != nil || len(elements(out)) < limit {
		return nil
	}
	return []string{fmt.Sprintf("These are the newest %d. For older ones, raise the limit.", limit)}
}

// add offers a tool.
func (s *Server) add(name, description string, readOnly bool, v view) error {
	entry, known := catalog[name]
	if !known && !strings.HasPrefix(name, "work_") {
		return fmt.Errorf("the tool %s is not in the catalog", name)
	}
	ps, err := parametersOf(v.input)
	if err != nil {
		return err
	}
	s.tools = append(s.tools, &tool{
		name: name, description: description, listing: entry, parameters: ps, readOnly: readOnly, run: v.run,
	})
	return nil
}

// urgent reports whether t is a stop or an emergency call, which goes ahead without
// whatever it cannot make sense of. A stop with no peer left is a stop of this agent.
func (t *tool) urgent() bool { return t.set == safetySet }

// declare returns t's entry in the list.
func (t *tool) declare() *sdk.Tool {
	hints := &sdk.ToolAnnotations{ReadOnlyHint: t.readOnly}
	if !t.readOnly {
		hints.DestructiveHint = new(t.name == client.Halt.Tool)
	}
	return &sdk.Tool{Name: t.name, Description: t.description, InputSchema: t.parameters.schema(), Annotations: hints}
}

// use is the way of every call: its arguments are coerced, it runs, and its result is cut to size.
func (s *Server) use(ctx context.Context, t *tool, encoded jsontext.Value) *sdk.CallToolResult {
	args, ignored, err := t.arguments(encoded)
	if err != nil {
		return s.failure(err, t)
	}
	a, err := t.run(ctx, args)
	if err != nil {
		return s.failure(err, nil)
	}
	if len(ignored) > 0 {
		note := fmt.Sprintf("Of the arguments, it ignored %s; it takes: %s.", strings.Join(ignored, ", "), t.parameters)
		a.advice = append(a.advice, note)
	}
	return s.success(t, a)
}

// whileStopped is the source of what a stopped agent may read too.
var whileStopped = source{despite: safetystop.Halted}
