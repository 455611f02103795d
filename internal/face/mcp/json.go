package mcp

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// textOf returns what a string holds, or any other value as it is written.
func textOf(v jsontext.Value) string {
	var text string
	if v.Kind() != '"' || json.Unmarshal(v, &text, tolerant) != nil {
		return string(v)
	}
	return text
}

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // it has replaced whatever is not UTF-8
	return quoted
}

// elements returns those of an array, and nothing for any other value.
func elements(v jsontext.Value) []jsontext.Value {
	var list []jsontext.Value
	if v.Kind() != '[' || json.Unmarshal(v, &list, tolerant) != nil {
		return nil
	}
	return list
}

func array(list []jsontext.Value) jsontext.Value {
	encoded := []byte{'['}
	for _, element := range list {
		encoded = append(append(encoded, element...), ',')
	}
	return append(bytes.TrimSuffix(encoded, []byte{','}), ']')
}

// An object is a JSON object whose members keep their order, and whose numbers keep their digits.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// parseObject returns the members of an object, and nothing for any other value.
func parseObject(v jsontext.Value) object {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(v))
	if start, err := decoder.ReadToken(); err != nil || start.Kind() != '{' {
		return nil
	}
	var o object
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		o = append(o, member{name, value.Clone()})
	}
	return o
}

func (o object) get(name string) jsontext.Value {
	at := slices.IndexFunc(o, func(m member) bool { return m.name == name })
	if at < 0 {
		return nil
	}
	return o[at].value
}

func (o object) encode() jsontext.Value {
	encoded := []byte{'{'}
	for _, m := range o {
		encoded = append(append(encoded, quote(m.name)...), ':')
		encoded = append(append(encoded, m.value...), ',')
	}
	return append(bytes.TrimSuffix(encoded, []byte{','}), '}')
}
