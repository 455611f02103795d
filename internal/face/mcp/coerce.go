package mcp

import (
	"bytes"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"agentd/client"
	"agentd/protocol"
)

// read returns the value that was given for p in the type of its schema, or p's default, or nil.
func (p parameter) read(given jsontext.Value) (jsontext.Value, error) {
	if p.schema.Type != "string" {
		given = unwrap(given)
	}
	if isAbsent(given) {
		return p.absent()
	}
	value := p.convert(given)
	if value == nil || json.Unmarshal(value, reflect.New(p.goType).Interface()) != nil {
		shown := strings.ToValidUTF8(string(given), "?")
		return nil, protocol.Invalid.Errorf("the argument %s must be %s, not %.64s", p.name, p.expected(), shown)
	}
	if p.required && string(value) == "0" { // which the operation would take for left out
		return p.absent()
	}
	return value, nil
}

func (p parameter) absent() (jsontext.Value, error) {
	if p.required {
		return nil, protocol.Invalid.Errorf("the argument %s is needed. %s", p.name, p.schema.Description)
	}
	return jsontext.Value(p.schema.Default), nil
}

func (p parameter) convert(given jsontext.Value) jsontext.Value {
	if p.jsonText && given.Kind() != '"' {
		return quote(string(given))
	}
	if p.goType == reflect.TypeFor[client.Seconds]() {
		if d, err := time.ParseDuration(textOf(given)); err == nil {
			return strconv.AppendFloat(nil, d.Seconds(), 'f', -1, 64)
		}
	}
	return coerce(p.schema, given)
}

// expected puts p's type in words.
func (p parameter) expected() string {
	switch p.goType {
	case reflect.TypeFor[protocol.Time]():
		return "a time in RFC 3339, like 2027-03-01T18:00:00+01:00"
	case reflect.TypeFor[protocol.MessageID]():
		return "the whole id of a message"
	case reflect.TypeFor[[]protocol.MessageID]():
		return "a list of whole ids of messages"
	case reflect.TypeFor[client.Seconds]():
		return "a number of seconds"
	}
	if p.schema.Type == "array" {
		return "a list of " + p.schema.Items.Type + "s"
	}
	return typeInWords[p.schema.Type]
}

var typeInWords = map[string]string{
	"string": "a text", "integer": "a whole number", "number": "a number",
	"boolean": "true or false", "object": "a JSON object",
}

// coerce returns v in the type that schema names, or nil if it has no plain meaning there.
// Models and clients write the same value in many ways: 1, 1.0 and "1".
func coerce(schema *jsonschema.Schema, v jsontext.Value) jsontext.Value {
	switch schema.Type {
	case "string":
		return toString(v)
	case "integer":
		return toInteger(unwrap(v))
	case "boolean":
		return toBoolean(v)
	case "array":
		return toArray(schema.Items, v)
	case "object": // any JSON will do, but a text that is not JSON is a mistake
		if v.Kind() == '"' {
			return nil
		}
		return v
	default:
		return unwrap(v)
	}
}

func toString(v jsontext.Value) jsontext.Value {
	if list := elements(v); len(list) == 1 {
		v = list[0]
	}
	if kind := v.Kind(); kind == '[' || kind == '{' || kind == 'n' {
		return nil
	}
	return quote(textOf(v))
}

func toInteger(v jsontext.Value) jsontext.Value {
	const exact = 1 << 53 // the whole numbers that a float holds
	var n float64
	if v.Kind() != '0' || json.Unmarshal(v, &n) != nil || n != math.Trunc(n) || math.Abs(n) > exact {
		return nil
	}
	return strconv.AppendInt(nil, int64(n), 10)
}

func toBoolean(v jsontext.Value) jsontext.Value {
	switch strings.ToLower(strings.TrimSpace(textOf(v))) {
	case "true", "yes", "1":
		return jsontext.Value("true")
	case "false", "no", "0":
		return jsontext.Value("false")
	default:
		return nil
	}
}

// toArray takes a lone value for a list of one.
func toArray(schema *jsonschema.Schema, v jsontext.Value) jsontext.Value {
	list := []jsontext.Value{v}
	if v.Kind() == '[' {
		list = elements(v)
	} else if strings.HasPrefix(textOf(v), "[") { // it was meant as a list, and is broken
		return nil
	}
	for i, element := range list {
		list[i] = coerce(schema, element)
		if list[i] == nil {
			return nil
		}
	}
	return array(list)
}

// isAbsent reports whether v is one of the ways in which a client says nothing.
func isAbsent(v jsontext.Value) bool { return len(v) == 0 || v.Kind() == 'n' || string(v) == `""` }

// unwrap returns the JSON that a string holds, however often it was wrapped, or else v.
func unwrap(v jsontext.Value) jsontext.Value {
	for v.Kind() == '"' {
		inner := jsontext.Value(bytes.TrimSpace([]byte(textOf(v))))
		if !inner.IsValid() {
			break
		}
		v = inner
	}
	return v
}
