package mcp

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/protocol"
)

type arguments map[string]jsontext.Value

// addedByClients are arguments that a client puts into a call for its own use.
var addedByClients = []string{"wait_for_previous", "_meta"}

// tolerant reads what is not quite JSON, for a call that must not fail over it.
var tolerant = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// parseArguments reads a call's arguments: an object, also inside a string, or nothing.
func parseArguments(encoded jsontext.Value, options ...json.Options) (arguments, error) {
	given := arguments{}
	if isAbsent(encoded) {
		return given, nil
	}
	if json.Unmarshal(unwrap(encoded), &given, options...) != nil {
		return nil, protocol.Invalid.Errorf("the arguments must be one JSON object, in UTF-8, with each name once")
	}
	return given, nil
}

// arguments turns what a client sent into what the tool's operation takes. Ignored names what it left out.
func (t *tool) arguments(encoded jsontext.Value) (args arguments, ignored []string, err error) {
	given, err := parseArguments(encoded)
	if err != nil && t.urgent() {
		given, err = parseArguments(encoded, tolerant)
	}
	if err != nil && !t.urgent() {
		return nil, nil, err
	}
	if err != nil {
		ignored = append(ignored, "all of them")
	}
	if unknown := t.unknown(given); len(unknown) > 0 {
		// To drop a misspelt "private" would send more widely than was meant.
		if !t.readOnly && !t.urgent() {
			return nil, nil, protocol.Invalid.Errorf(
				"there is no argument %s; %s takes: %s",
				unknown[0],
				t.name,
				t.parameters,
			)
		}
		ignored = append(ignored, unknown...)
	}
	args = arguments{}
	for _, p := range t.parameters {
		value, err := p.read(given[p.name])
		if err != nil && t.urgent() && !p.required {
			ignored = append(ignored, fmt.Sprintf("%q", p.name))
			value, err = p.read(nil)
		}
		if err != nil {
			return nil, nil, err
		}
		if value != nil {
			args[p.name] = value
		}
	}
	return args, ignored, nil
}

// unknown returns, quoted, the first few given names that t does not take.
func (t *tool) unknown(given arguments) []string {
	const most = 5
	var names []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !t.parameters.has(name) && !slices.Contains(addedByClients, name) && len(names) < most {
			names = append(names, fmt.Sprintf("%.64q", name))
		}
	}
	return names
}

func (args arguments) encode() jsontext.Value {
	var o object
	for name, value := range args {
		o = append(o, member{name, value})
	}
	return o.encode()
}
