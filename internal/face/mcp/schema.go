package mcp

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"agentd/protocol"
)

// A parameter is one argument that a tool takes. It comes from a field of the tool's input, whose tags are:
//
//	jsonschema:"TEXT"  its description
//	default:"JSON"     its value if it is left out
//	mcp:"required"     it must be given, though the operation could do without
//	mcp:"-"            it cannot be given
//	mcp:"rare"         it can be given, but is not worth its bytes in the everyday list
//	mcp:"json"         it is a text, and any JSON value given for it stands for that value's text
type parameter struct {
	name     string
	goType   reflect.Type
	schema   *jsonschema.Schema
	required bool
	rare     bool
	jsonText bool
}

type parameters []parameter

var ownSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[protocol.MessageID](): {Type: "string"},
	reflect.TypeFor[protocol.Time]():      {Type: "string"},
	reflect.TypeFor[jsontext.Value](): {
		Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{},
	},
}

func parametersOf(input reflect.Type) (parameters, error) {
	whole, err := jsonschema.ForType(input, &jsonschema.ForOptions{TypeSchemas: ownSchemas})
	if err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", input, err)
	}
	var ps parameters
	for _, field := range reflect.VisibleFields(input) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		schema, tag := whole.Properties[name], field.Tag.Get("mcp")
		if schema == nil || tag == "-" {
			continue
		}
		if value := field.Tag.Get("default"); value != "" {
			schema.Default = []byte(value)
		}
		if len(schema.Types) > 0 { // some models cannot read "null or array"
			schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
		}
		ps = append(ps, parameter{
			name: name, goType: field.Type, schema: schema,
			required: tag == "required" || slices.Contains(whole.Required, name),
			rare:     tag == "rare", jsonText: tag == "json",
		})
	}
	return ps, nil
}

// schema does not forbid other properties. Some clients check a call against it
// before they send it, and would then drop a halt over an argument too many.
func (ps parameters) schema() *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, PropertyOrder: ps.names()}
	for _, p := range ps {
		schema.Properties[p.name] = p.schema
		if p.required {
			schema.Required = append(schema.Required, p.name)
		}
	}
	return schema
}

// usual returns those that are not rare.
func (ps parameters) usual() parameters {
	return slices.DeleteFunc(slices.Clone(ps), func(p parameter) bool { return p.rare })
}

func (ps parameters) names() []string {
	names := make([]string, len(ps))
	for i, p := range ps {
		names[i] = p.name
	}
	return names
}

// String lists their names.
func (ps parameters) String() string { return cmp.Or(strings.Join(ps.names(), ", "), "none") }

func (ps parameters) has(name string) bool {
	return slices.ContainsFunc(ps, func(p parameter) bool { return p.name == name })
}
