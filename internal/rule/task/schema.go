package task

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"agentd/protocol"
)

// The bounds of a schema: its bytes, and its parts once every $ref is followed.
const maxSchema, maxParts = 32 << 10, 4096

// ParseSchema returns what checks a result. With no schema any text will do.
// Nothing is ever fetched: a $ref can name only one of the schema's own $defs.
func ParseSchema(text string) (fits func(result string) error, err error) {
	if text == "" {
		return func(string) error { return nil }, nil
	}
	var root jsonschema.Schema
	var resolved *jsonschema.Resolved
	if len(text) > maxSchema {
		err = fmt.Errorf("it is over %d KiB", maxSchema>>10)
	} else if err = CheckJSON(text); err == nil {
		err = root.UnmarshalJSON([]byte(text))
	}
	if parts := 0; err == nil {
		err = inspect(&root, &root, &parts)
	}
	if err == nil {
		// With ValidateDefaults, a dialect that the library cannot apply is refused now.
		resolved, err = root.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	}
	if err != nil {
		return nil, protocol.Invalid.Errorf("the schema cannot be used: %w", err)
	}
	return func(result string) error {
		var value any
		if err := cmp.Or(CheckJSON(result), json.Unmarshal([]byte(result), &value)); err != nil {
			return err
		}
		return resolved.Validate(value)
	}, nil
}

// CheckJSON checks that text is one JSON value that is not too deep.
func CheckJSON(text string) error {
	if !jsontext.Value(text).IsValid() || protocol.TooDeep([]byte(text)) {
		return protocol.Invalid.Errorf("it is not one JSON value of at most %d levels", protocol.MaxDepth)
	}
	return nil
}

var types = []string{"null", "boolean", "object", "array", "number", "integer", "string"}

// inspect refuses what the library would take, and then never match or never finish with.
func inspect(root, s *jsonschema.Schema, parts *int) error {
	if s == nil {
		return nil
	}
	name, local := strings.CutPrefix(s.Ref, "#/$defs/")
	*parts++
	if *parts > maxParts {
		return errors.New("it refers to itself, or has too many parts")
	} else if s.DynamicRef != "" || (s != root && s.ID != "") || (s.Ref != "" && (!local || strings.ContainsAny(name, "~%/") || root.Defs[name] == nil)) {
		return errors.New("a $ref must name one of its own $defs, like #/$defs/name")
	}
	for _, t := range append([]string{cmp.Or(s.Type, "null")}, s.Types...) {
		if !slices.Contains(types, t) {
			return fmt.Errorf("there is no type %.32q; choose from %s", t, strings.Join(types, ", "))
		}
	}
	children := []*jsonschema.Schema{root.Defs[name]}
	if s.Ref == "" {
		children = nil
	}
	for field, value := range reflect.ValueOf(*s).Fields() {
		if !field.IsExported() {
			continue
		}
		switch child := value.Interface().(type) {
		case *jsonschema.Schema:
			children = append(children, child)
		case []*jsonschema.Schema:
			children = append(children, child...)
		case map[string]*jsonschema.Schema:
			children = slices.AppendSeq(children, maps.Values(child))
		}
	}
	for _, child := range children {
		if err := inspect(root, child, parts); err != nil {
			return err
		}
	}
	return nil
}

var plainKey = regexp.MustCompile(`^\w{1,24}$`)

// Typed returns JSON with no free text: each string is null, and a member goes unless its name is one short word.
func Typed(text string) string {
	var out bytes.Buffer
	in, encoder := jsontext.NewDecoder(strings.NewReader(text)), jsontext.NewEncoder(&out)
	for {
		kind, length := in.StackIndex(in.StackDepth())
		token, err := in.ReadToken()
		switch isName := kind == '{' && length%2 == 0; {
		case err != nil:
			return strings.TrimSpace(out.String())
		case token.Kind() == '"' && isName && !plainKey.MatchString(token.String()):
			_ = in.SkipValue() // a fault shows at the next token
			continue
		case token.Kind() == '"' && !isName:
			token = jsontext.Null
		}
		if encoder.WriteToken(token) != nil {
			return ""
		}
	}
}
