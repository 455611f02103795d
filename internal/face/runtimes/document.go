package runtimes

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"github.com/titanous/json5"
)

const (
	byteOrderMark = "\ufeff"
	blanks        = " \t\r\n"
)

// readSettings returns a file's text and its byte-order mark. A missing file is empty.
func readSettings(path string) (text, mark string, err error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	if !utf8.Valid(data) || slices.Contains(data, 0) {
		return "", "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	}
	if text, ok := strings.CutPrefix(string(data), byteOrderMark); ok {
		return text, byteOrderMark, nil
	}
	return string(data), "", nil
}

// lookUp decodes into v what a TOML or JSON5 file has under keys, if anything.
func lookUp(path string, v any, keys ...string) error {
	text, _, err := readSettings(path)
	if err != nil || strings.Trim(text, blanks) == "" {
		return err
	}
	var value any
	if filepath.Ext(path) == ".toml" {
		err = toml.Unmarshal([]byte(text), &value)
	} else if plain, notPlain := hujson.Standardize([]byte(text + "\n")); notPlain == nil {
		err = json.Unmarshal(plain, &value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	} else {
		err = json5.Unmarshal([]byte(text+"\n"), &value)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be parsed: %s%w", path, lineOf(err, text), err)
	}
	for _, key := range keys {
		members, _ := value.(map[string]any)
		value = members[key]
	}
	encoded, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(encoded, v)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf(
			"%s has the wrong kind of value at %q",
			path,
			strings.Join(slices.AppendSeq(keys, wrong.JSONPointer.Tokens()), "."),
		)
	}
	return err
}

func isOn(setting *bool) bool { return setting != nil && *setting }

func isOff(setting *bool) bool { return setting != nil && !*setting }

func lineOf(err error, text string) string {
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := mistake.Position()
		return fmt.Sprintf("line %d: ", line)
	}
	if mistake, ok := errors.AsType[*json5.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: ", 1+strings.Count(text[:min(int(mistake.Offset), len(text))], "\n"))
	}
	return ""
}

// A document is a JSON file, perhaps with comments, in which an edit leaves every other byte as it was.
type document struct {
	path, mark      string
	root            hujson.Value
	newline, indent string // both empty if it is all on one line
	edits           []edit // that `connect` has made to it, once they have been read
	// respelled gives a JSON5 file its own spellings back.
	respelled *strings.Replacer
}

var firstIndent = regexp.MustCompile(`(?m)^([ \t]+)"`)

func openDocument(path string) (*document, error) {
	text, mark, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	return parseDocument(path, text, mark)
}

func parseDocument(path, text, mark string) (_ *document, err error) {
	if strings.Trim(text, blanks) == "" {
		text = "{}\n"
	}
	d := &document{path: path, mark: mark, newline: "\n", indent: "  "}
	// The parser wants a last comment to end its line.
	if d.root, err = hujson.Parse([]byte(text + "\n")); err != nil {
		return nil, fmt.Errorf("%s cannot be parsed: %s", path, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if strings.Contains(text, "\r\n") {
		d.newline = "\r\n"
	}
	if match := firstIndent.FindStringSubmatch(text); match != nil {
		d.indent = match[1]
	} else if !vacant(&d.root) && !strings.Contains(text[d.root.StartOffset:d.root.EndOffset], "\n") {
		d.newline, d.indent = "", ""
	}
	return d, nil
}

func (d *document) bytes() []byte {
	text := strings.TrimSuffix(string(d.root.Pack()), "\n")
	if d.respelled != nil {
		text = d.respelled.Replace(text)
	}
	return []byte(d.mark + text)
}

// member returns the value under keys, or nil if there is none.
func (d *document) member(keys ...string) (v *hujson.Value, err error) {
	if len(keys) == 0 {
		return &d.root, nil
	}
	parent, err := d.find('{', keys[:len(keys)-1]...)
	for _, e := range entries(parent) {
		if text(e.first) != keys[len(keys)-1] {
			continue
		} else if v != nil {
			return nil, fmt.Errorf("%s has %q twice", d.path, strings.Join(keys, "."))
		}
		v = e.value
	}
	return v, err
}

// find returns the object or array under keys, or nil if there is none.
func (d *document) find(kind hujson.Kind, keys ...string) (*hujson.Value, error) {
	v, err := d.member(keys...)
	if err != nil {
		return nil, err
	}
	if v != nil && v.Value.Kind() != kind {
		want := map[hujson.Kind]string{'{': "an object", '[': "a list"}[kind]
		return nil, fmt.Errorf("in %s, %s must be %s", d.path, cmp.Or(strings.Join(keys, "."), "the whole"), want)
	}
	return v, nil
}

// put adds a member under keys, with any objects on the way to it.
func (d *document) put(value any, keys ...string) error {
	way, key := keys[:len(keys)-1], keys[len(keys)-1]
	object, err := d.find('{', way...)
	switch {
	case err != nil:
		return err
	case object == nil:
		return d.put(map[string]any{key: value}, way...)
	case object.Find("/"+key) != nil:
		return fmt.Errorf("%s has %q already", d.path, strings.Join(keys, "."))
	}
	return d.insert(object, len(keys), key, value)
}

// push adds to the array under keys, which it makes if need be.
func (d *document) push(value any, keys ...string) error {
	array, err := d.find('[', keys...)
	if err != nil {
		return err
	} else if array == nil {
		return d.put([]any{value}, keys...)
	}
	return d.insert(array, len(keys)+1, "", value)
}

// insert puts value last in container, laid out like the rest of the file.
func (d *document) insert(container *hujson.Value, depth int, key string, value any) error {
	margin := strings.Repeat(d.indent, depth)
	var layout []json.Options
	if d.newline != "" {
		layout = append(layout, jsontext.WithIndent(d.indent), jsontext.WithIndentPrefix(margin))
	}
	encoded, err := json.Marshal(value, layout...)
	if err != nil {
		return err
	}
	v, err := hujson.Parse(bytes.ReplaceAll(encoded, []byte("\n"), []byte(d.newline)))
	if err != nil {
		return err
	}
	// A comment after the last entry stays beside it, and a trailing comma stays last.
	comments, space := splitExtra(*closing(container))
	if others := entries(container); len(others) == 0 {
		space = d.newline + strings.TrimPrefix(margin, d.indent)
	} else if others[len(others)-1].value.AfterExtra != nil {
		v.AfterExtra = hujson.Extra{}
	}
	*closing(container) = hujson.Extra(space)
	before := hujson.Extra(comments + d.newline + margin)
	switch c := container.Value.(type) {
	case *hujson.Object:
		if d.newline != "" {
			v.BeforeExtra = hujson.Extra(" ")
		}
		c.Members = append(
			c.Members,
			hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(key)}, Value: v},
		)
	case *hujson.Array:
		v.BeforeExtra = before
		c.Elements = append(c.Elements, v)
	}
	return nil
}

// remove drops the value under keys, and then the parents that this emptied.
func (d *document) remove(keys ...string) (removed bool) {
	way := keys[:len(keys)-1]
	parent, _ := d.find('{', way...)
	target, _ := d.member(keys...)
	if !drop(parent, func(v *hujson.Value) bool { return v == target }) {
		return false
	}
	d.prune(way...)
	return true
}

// prune drops the value under keys if it holds nothing, and then its parents likewise.
func (d *document) prune(keys ...string) {
	for ; len(keys) > 0; keys = keys[:len(keys)-1] {
		parent, _ := d.find('{', keys[:len(keys)-1]...) // the way has been checked
		target := parent.Find("/" + keys[len(keys)-1])
		drop(parent, func(v *hujson.Value) bool { return v == target && vacant(v) })
	}
}

// drop takes the entries that match out of container, but not the comments before them.
func drop(container *hujson.Value, match func(*hujson.Value) bool) (dropped bool) {
	for i := 0; i < len(entries(container)); {
		all := entries(container)
		if !match(all[i].value) {
			i++
			continue
		}
		next := closing(container)
		if i+1 < len(all) {
			next = &all[i+1].first.BeforeExtra
		} else if i > 0 {
			// A last value has a trailing comma exactly if its AfterExtra is not nil.
			if last := all[i-1].value; all[i].value.AfterExtra == nil {
				*next, last.AfterExtra = slices.Concat(last.AfterExtra, *next), nil
			} else if last.AfterExtra == nil {
				last.AfterExtra = hujson.Extra{}
			}
		}
		if comments, space := splitExtra(all[i].first.BeforeExtra); comments != "" {
			if bytes.HasPrefix(*next, []byte("\n")) || bytes.HasPrefix(*next, []byte("\r\n")) {
				space = ""
			}
			*next = slices.Concat(hujson.Extra(comments+space), *next)
		}
		switch c := container.Value.(type) {
		case *hujson.Object:
			c.Members = slices.Delete(c.Members, i, i+1)
		case *hujson.Array:
			c.Elements = slices.Delete(c.Elements, i, i+1)
		}
		dropped = true
		if vacant(container) {
			*closing(container) = nil
		}
	}
	return dropped
}

// An entry is a member, which starts with its name, or an element.
type entry struct{ first, value *hujson.Value }

func entries(container *hujson.Value) (all []entry) {
	if container == nil {
		return nil
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			all = append(all, entry{&c.Members[i].Name, &c.Members[i].Value})
		}
	case *hujson.Array:
		for i := range c.Elements {
			all = append(all, entry{&c.Elements[i], &c.Elements[i]})
		}
	}
	return all
}

// closing returns what stands before container's closing bracket.
func closing(container *hujson.Value) *hujson.Extra {
	switch c := container.Value.(type) {
	case *hujson.Object:
		return &c.AfterExtra
	case *hujson.Array:
		return &c.AfterExtra
	}
	return new(hujson.Extra)
}

// vacant reports whether container has neither an entry nor a comment.
func vacant(container *hujson.Value) bool {
	comments, _ := splitExtra(*closing(container))
	return len(entries(container)) == 0 && comments == ""
}

func splitExtra(extra hujson.Extra) (comments, space string) {
	comments = strings.TrimRight(string(extra), blanks)
	return comments, string(extra[len(comments):])
}

// text returns a literal's text, and "" for anything else.
func text(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	if literal, ok := v.Value.(hujson.Literal); ok {
		return literal.String()
	}
	return ""
}
