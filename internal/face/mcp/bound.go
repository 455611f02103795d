package mcp

import (
	"bytes"
	"slices"
	"sort"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/safetystop"
)

const (
	// maxResult bounds a result's JSON, in bytes as it is sent. A runtime that cut it again would drop
	// the id of its rest. OpenClaw is the first to, at 16,000 characters with the advice and its own wrapping.
	maxResult = 13_000
	// maxCuts is how many members of one object can be cut. A task has the most that can be long: seven.
	maxCuts = 8
	// restSuffix names the member that says how to read the rest of one that was cut.
	restSuffix = "_rest"
	// restRoom is enough for such a member.
	restRoom = 128
)

// cost returns the bytes that some JSON takes inside the JSON string that carries it.
func cost(encoded []byte) int {
	count := func(s string) int { return bytes.Count(encoded, []byte(s)) }
	escaped := count(`"`) + count(`\`)
	spelledOut := count("<") + count(">") + count("&") + count("\u2028") + count("\u2029")
	return len(encoded) + escaped + len(`u003c`)*spelledOut
}

// A cutter makes one result fit, and loses nothing of it. A list keeps its first items, and a
// text its start. Beside each, a member such as text_rest has the id by which to read on.
type cutter struct {
	shelf  *shelf
	source source
}

// A source is what the rest of a result must remember about where it came from.
type source struct {
	// despite is the strictest state in which the agent may still read it.
	despite safetystop.State
	// messages is set if an object with an id and a text is a message in the log.
	messages bool
}

// fit returns result, which is an object, within maxResult.
func (c cutter) fit(result jsontext.Value) jsontext.Value {
	if cost(result) <= maxResult {
		return result
	}
	if fitted, ok := c.fitObject(result, maxResult); ok {
		return fitted
	}
	// It has too many members to cut one by one, so it is read as one text.
	fitted, _ := c.fitObject(object{{"json", quote(string(result))}}.encode(), maxResult)
	return fitted
}

// fitObject cuts the largest members of an object until it fits in room, and reports whether it does.
func (c cutter) fitObject(encoded jsontext.Value, room int) (jsontext.Value, bool) {
	o := parseObject(encoded)
	costs := make([]int, len(o))
	for i, m := range o {
		costs[i] = cost(m.value)
	}
	for range min(maxCuts, len(o)) {
		excess := cost(encoded) - room
		at := slices.Index(costs, slices.Max(costs))
		// Each keeps a share, so that the first to be cut does not pay for all.
		share := max(costs[at]-excess, room/(maxCuts+1)) - restRoom
		if excess <= 0 || costs[at] <= share+restRoom {
			break
		}
		kept, rest := c.cut(o, o[at], share)
		o[at].value, costs[at] = kept, 0
		if rest != "" {
			o = append(o, member{o[at].name + restSuffix, quote(rest)})
		}
		encoded = o.encode()
	}
	return encoded, cost(encoded) <= room
}

// cut returns as much of m, a member of o, as fits in room, and the id of any rest. What is
// neither a list nor a text is cut as the text of its JSON.
func (c cutter) cut(o object, m member, room int) (kept jsontext.Value, rest string) {
	list := elements(m.value)
	if first := c.firstItems(list, room); len(first) > 0 {
		if len(first) < len(list) {
			rest = c.shelf.keep(array(list[len(first):]), c.source)
		}
		return array(first), rest
	}
	text := textOf(m.value)
	start := firstPart(text, room)
	if id := o.get("id"); c.source.messages && m.name == "text" && id != nil {
		offset, _ := strconv.Atoi(string(o.get("offset"))) // only a later part has one
		return quote(start), partID(textOf(id), offset+len(start))
	}
	return quote(start), c.shelf.keep(quote(text[len(start):]), c.source)
}

// firstItems returns the items that fit whole, or if none does the first, cut.
func (c cutter) firstItems(list []jsontext.Value, room int) []jsontext.Value {
	room -= len("[]")
	used := 0
	for i, item := range list {
		used += cost(item) + len(",")
		if used <= room {
			continue
		}
		if i > 0 {
			return list[:i]
		}
		if fitted, ok := c.fitObject(item, room); ok {
			return []jsontext.Value{fitted}
		}
		return nil
	}
	return list
}

// firstPart returns the longest start of text that fits in room, in whole characters.
func firstPart(text string, room int) string {
	end := sort.Search(min(len(text), room), func(n int) bool {
		return cost(quote(text[:charStart(text, n+1)])) > room
	})
	return text[:charStart(text, end)]
}

// charStart moves offset back to the start of the character that it lies in.
func charStart(text string, offset int) int {
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}
