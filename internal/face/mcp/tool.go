package mcp

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"agentd/client"
	"agentd/protocol"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A tool is one operation. Besides jsonschema, the fields of its input may be
// tagged mcp:"required", mcp:"-" to leave them out, and default:"JSON".
type tool struct {
	*sdk.Tool
	spec   client.Spec
	schema *jsonschema.Schema
	daemon *client.Redialer
}

var textual = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[protocol.MessageID](): {Type: "string"},
	reflect.TypeFor[protocol.Time]():      {Type: "string"},
	reflect.TypeFor[jsontext.Value]():     {},
}

func newTool(spec client.Spec, daemon *client.Redialer) (*tool, error) {
	schema, err := jsonschema.ForType(spec.In, &jsonschema.ForOptions{TypeSchemas: textual})
	if err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", spec.Name, err)
	}
	for _, field := range reflect.VisibleFields(spec.In) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		switch tag := field.Tag.Get("mcp"); {
		case property == nil:
			continue
		case tag == "required":
			schema.Required = append(schema.Required, name)
		case tag == "-":
			delete(schema.Properties, name)
		}
		if value := field.Tag.Get("default"); value != "" {
			property.Default = []byte(value)
		}
		if len(property.Types) > 0 { // some models cannot read "null or array"
			property.Type, property.Types = property.Types[len(property.Types)-1], nil
		}
	}
	hints := &sdk.ToolAnnotations{ReadOnlyHint: spec.ReadOnly, DestructiveHint: new(spec.Name == client.Halt.Name)}
	return &tool{&sdk.Tool{Name: spec.Tool, Description: spec.Description, InputSchema: schema, Annotations: hints}, spec, schema, daemon}, nil
}

func (t *tool) handle(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	args, err := t.arguments(request.Params.Arguments)
	if err != nil {
		return failure(err), nil
	}
	out, err := t.call(ctx, args)
	if err != nil {
		return failure(err), nil
	}
	return success(t.spec.Name, out), nil
}

type arguments map[string]jsontext.Value

// arguments fills in defaults. The daemon checks the rest.
func (t *tool) arguments(encoded []byte) (arguments, error) {
	var given arguments
	if len(encoded) > 0 && json.Unmarshal(encoded, &given) != nil {
		return nil, protocol.Invalid.Errorf("the arguments must be one JSON object, in UTF-8")
	}
	args := arguments{}
	for name, property := range t.schema.Properties {
		if property.Default != nil {
			args[name] = jsontext.Value(property.Default)
		}
	}
	for name, value := range given {
		if t.schema.Properties[name] == nil {
			return nil, protocol.Invalid.Errorf("there is no argument %.64q; %s takes: %s", name, t.Name, strings.Join(slices.Sorted(maps.Keys(t.schema.Properties)), ", "))
		} else if value.Kind() != 'n' {
			args[name] = value
		}
	}
	for _, name := range t.schema.Required {
		if value := args[name]; value == nil || string(value) == "0" {
			return nil, protocol.Invalid.Errorf("the argument %s is needed. %s", name, t.schema.Properties[name].Description)
		}
	}
	return args, nil
}

// call sees a long poll through a restart of the daemon. Nothing else is
// repeated, since it may have been done.
func (t *tool) call(ctx context.Context, args arguments) (jsontext.Value, error) {
	const restart = 3 * time.Second
	var wait client.Seconds
	_ = json.Unmarshal(args["wait"], &wait) // the daemon says what is wrong with it
	began := time.Now()
	for {
		encoded, err := json.Marshal(args)
		if err != nil {
			return nil, err
		}
		var out jsontext.Value
		conn, err := t.daemon.Conn(ctx)
		if err == nil {
			out, err = t.spec.CallJSON(ctx, conn, encoded)
		}
		left := wait.Duration() - time.Since(began)
		if protocol.CodeOf(err) != protocol.NotRunning || (conn != nil && !t.spec.ReadOnly) || (left <= 0 && time.Since(began) > restart) {
			return out, err
		}
		if wait > 0 {
			args["wait"] = fmt.Appendf(nil, "%.3f", max(left, time.Millisecond).Seconds())
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
