package runtimes

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Our edits of a TOML file are recorded in its comments, which its own program keeps too.
const (
	addedMark    = " # agentd"         // ends a line that we added; after a value, a checksum of that follows
	replacedMark = "# before agentd: " // starts a line that we put out of use
)

// A tomlFile is a TOML file in which an edit leaves every other line as it was.
type tomlFile struct {
	path, mark, newline string
	before              string // the text as it was read
	statements          []statement
}

// A statement is a table's header, a key with its value, or a line with neither.
type statement struct {
	text   string // with its line ends
	header bool
	// table is the one that it opens or lies in. Keys lead from the root to its value, if it has one.
	table, keys []string
}

var endingMark = regexp.MustCompile(addedMark + `( [0-9a-f]{4})?\s*$`)

// valueMark is the mark for an assignment, by which a later change of its value shows.
func valueMark(assignment string) string {
	return fmt.Sprintf("%s %04x", addedMark, uint16(crc32.ChecksumIEEE(fmt.Append(nil, valueIn(assignment)))))
}

func (s statement) isMarked() bool {
	return (s.header || s.keys != nil) && endingMark.MatchString(s.text)
}

// isOurs is false once someone has given the line another value. The machine's hook stays
// ours however it is tuned, since it would block every tool if it outlived the program.
func (s statement) isOurs() bool {
	if !s.isMarked() {
		return false
	}
	unchanged := strings.HasSuffix(strings.TrimRight(s.text, blanks), valueMark(s.text))
	return s.header || unchanged || strings.Contains(s.text, machineGate)
}

// wasChanged reports whether the value of keys is one that the user put on a line of ours.
func (f *tomlFile) wasChanged(keys ...string) bool {
	i := f.holder(keys)
	return i >= 0 && f.statements[i].isMarked() && !f.statements[i].isOurs() && f.get(keys...) != nil
}

// openTOML reads a file, less our earlier edits: what is still wanted must be set again.
func openTOML(path string) (*tomlFile, error) {
	var whole any
	if err := lookUp(path, &whole); err != nil {
		return nil, err
	}
	text, mark, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	f := &tomlFile{path: path, mark: mark, newline: "\n", before: text}
	if strings.Contains(text, "\r\n") {
		f.newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += f.newline
	}
	f.statements = splitTOML(text)
	f.undo()
	return f, nil
}

// splitTOML cuts a valid file into statements. One ends at the first line end where it parses.
func splitTOML(text string) (statements []statement) {
	var table []string
	pending := ""
	for line := range strings.Lines(text) {
		pending += line
		var parser unstable.Parser
		parser.Reset([]byte(pending))
		found := parser.NextExpression()
		if parser.Error() != nil {
			continue
		}
		s := statement{text: pending}
		switch {
		case found && parser.Expression().Kind == unstable.KeyValue:
			s.keys = slices.Concat(table, keysOf(parser.Expression()))
		case found:
			s.header, table = true, keysOf(parser.Expression())
		}
		s.table, pending = table, ""
		statements = append(statements, s)
	}
	if pending != "" {
		statements = append(statements, statement{text: pending, table: table})
	}
	return statements
}

func keysOf(node *unstable.Node) (keys []string) {
	for parts := node.Key(); parts.Next(); {
		keys = append(keys, string(parts.Node().Data))
	}
	return keys
}

func (f *tomlFile) text() string {
	var text strings.Builder
	for _, s := range f.statements {
		text.WriteString(s.text)
	}
	return text.String()
}

func (f *tomlFile) undo() {
	f.statements = slices.DeleteFunc(f.statements, func(s statement) bool { return s.isOurs() && !s.header })
	live := slices.Clone(f.statements)
	for i, s := range f.statements {
		f.statements[i].text = strings.TrimPrefix(s.text, replacedMark)
	}
	// An old value does not come back if the user has given its key another since.
	f.statements = slices.DeleteFunc(splitTOML(f.text()), func(s statement) bool {
		sameKey := func(l statement) bool { return s.keys != nil && slices.Equal(l.keys, s.keys) }
		sameText := func(l statement) bool { return sameKey(l) && l.text == s.text }
		return slices.ContainsFunc(live, sameKey) && !slices.ContainsFunc(live, sameText)
	})

	// A table of ours stays if someone has put more in it.
	f.deleteTables(func(i int) bool { return f.statements[i].isOurs() && f.lastOf(i) == i })
}

// lastOf returns the index of the last key under the header at i, or else i.
func (f *tomlFile) lastOf(i int) int {
	for j := i + 1; j < len(f.statements) && !f.statements[j].header; j++ {
		if f.statements[j].keys != nil {
			i = j
		}
	}
	return i
}

// deleteTables deletes each header whose index matches, with its keys and the empty line before it.
func (f *tomlFile) deleteTables(matches func(i int) bool) {
	for i := len(f.statements) - 1; i >= 0; i-- {
		if !f.statements[i].header || !matches(i) {
			continue
		}
		end := f.lastOf(i) + 1
		if i > 0 && f.statements[i-1].text == f.newline {
			i--
		}
		f.statements = slices.Delete(f.statements, i, end)
	}
}

func hasPrefix(keys, prefix []string) bool {
	return len(keys) >= len(prefix) && slices.Equal(keys[:len(prefix)], prefix)
}

// holder returns the index of the statement whose value is, or has within it, that of keys, or -1.
func (f *tomlFile) holder(keys []string) int {
	return slices.IndexFunc(f.statements, func(s statement) bool { return s.keys != nil && hasPrefix(keys, s.keys) })
}

// get returns the value under keys, or nil.
func (f *tomlFile) get(keys ...string) any { return valueIn(f.text(), keys...) }

func valueIn(text string, keys ...string) (value any) {
	_ = toml.Unmarshal([]byte(text), &value) // planTOML refuses a file that has become invalid
	for _, key := range keys {
		members, _ := value.(map[string]any)
		value = members[key]
	}
	return value
}

// set gives keys a value or, if that is nil, takes theirs away.
func (f *tomlFile) set(value any, keys ...string) {
	if reflect.DeepEqual(f.get(keys...), value) {
		return
	}
	if i := f.holder(keys); i >= 0 {
		f.replace(i, with(f.get(f.statements[i].keys...), keys[len(f.statements[i].keys):], value))
		return
	}
	if value == nil {
		return
	}

	// It goes beside the other keys of its table, however those are written.
	table, after := keys[:len(keys)-1], -1
	for i, s := range f.statements {
		opens := s.header && slices.Equal(s.table, table)
		sibling := s.keys != nil && hasPrefix(s.keys, table) && hasPrefix(table, s.table)
		if opens || sibling {
			after = i
		}
	}
	switch {
	case after >= 0:
		table = f.statements[after].table
	case len(table) > 0:
		after = f.addHeader("[%s]", table)
	}
	f.statements = slices.Insert(f.statements, after+1, f.assignment(table, keys, value))
}

// with returns whole with value under keys.
func with(whole any, keys []string, value any) any {
	if len(keys) == 0 {
		return value
	}
	members, ok := whole.(map[string]any)
	if !ok {
		members = map[string]any{}
	}
	members[keys[0]] = with(members[keys[0]], keys[1:], value)
	if members[keys[0]] == nil {
		delete(members, keys[0])
	}
	return members
}

// replace puts value, unless it is nil, in place of that of statement i.
func (f *tomlFile) replace(i int, value any) {
	old := f.statements[i]
	var instead []statement
	if !old.isOurs() {
		for line := range strings.Lines(old.text) {
			instead = append(instead, statement{text: replacedMark + line, table: old.table})
		}
	}
	if value != nil {
		instead = append(instead, f.assignment(old.table, old.keys, value))
	}
	f.statements = slices.Replace(f.statements, i, i+1, instead...)
}

// push adds a table to the list under keys.
func (f *tomlFile) push(table map[string]any, keys ...string) {
	if f.holder(keys) >= 0 {
		list, _ := f.get(keys...).([]any)
		f.set(append(list, table), keys...)
		return
	}
	f.addHeader("[[%s]]", keys)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		f.statements = append(f.statements, f.assignment(keys, append(slices.Clone(keys), key), table[key]))
	}
}

// drop deletes the table under keys for good, whoever wrote it.
func (f *tomlFile) drop(keys ...string) {
	f.deleteTables(func(i int) bool { return hasPrefix(f.statements[i].table, keys) })
	f.statements = slices.DeleteFunc(f.statements, func(s statement) bool { return hasPrefix(s.keys, keys) })
	if i := f.holder(keys); i >= 0 && f.get(keys...) != nil {
		s := &f.statements[i]
		rest := with(f.get(s.keys...), keys[len(s.keys):], nil)
		s.text = endingMark.ReplaceAllString(f.assignment(s.table, s.keys, rest).text, f.newline)
	}
}

// rename gives the members of a table new names, all at once. The names are such as TOML must quote.
func (f *tomlFile) rename(names map[string]string, table ...string) {
	var spellings []string
	for old, name := range names {
		if _, moves := names[name]; !moves {
			f.drop(append(slices.Clone(table), name)...)
		}
		spellings = append(spellings, "'"+old+"'", "'"+name+"'", strconv.Quote(old), strconv.Quote(name))
	}
	f.statements = splitTOML(strings.NewReplacer(spellings...).Replace(f.text()))
}

// addHeader opens a table at the end of the file, and returns the header's index.
func (f *tomlFile) addHeader(format string, table []string) int {
	if len(f.statements) > 0 {
		f.statements = append(f.statements, statement{text: f.newline})
	}
	text := fmt.Sprintf(format, dotted(table)) + addedMark + f.newline
	f.statements = append(f.statements, statement{text: text, header: true, table: table})
	return len(f.statements) - 1
}

func (f *tomlFile) assignment(table, keys []string, value any) statement {
	spelled := strings.TrimPrefix(spellTOML("key", value), "key = ")
	line := dotted(keys[len(table):]) + " = " + spelled
	return statement{text: line + valueMark(line) + f.newline, table: table, keys: keys}
}

func dotted(keys []string) string {
	spelled := make([]string, len(keys))
	for i, key := range keys {
		spelled[i] = strings.TrimSuffix(spellTOML(key, 0), " = 0")
	}
	return strings.Join(spelled, ".")
}

// spellTOML returns a key and its value as TOML has them on one line.
func spellTOML(key string, value any) string {
	var line bytes.Buffer
	_ = toml.NewEncoder(&line).SetTablesInline(true).Encode(map[string]any{key: value}) // plain data has no error
	return strings.TrimSuffix(line.String(), "\n")
}

// planTOML plans to write f, if it would then mean something else.
func (p *Plan) planTOML(part string, f *tomlFile) error {
	text := f.text()
	var after any
	if err := toml.Unmarshal([]byte(text), &after); err != nil {
		return fmt.Errorf("%s cannot take our settings as it is written: %w", f.path, err)
	}
	if reflect.DeepEqual(after, valueIn(f.before)) {
		return nil
	}
	details := slices.Concat(changedKeys(text, f.before, "%s = %s"), changedKeys(f.before, text, "was: %s = %s"))
	c := Change{Part: part, Action: "edit", Target: f.path, Detail: strings.Join(details, "\n")}
	p.write(c, []byte(f.mark+text))
	return nil
}

// changedKeys describes the keys of text that other lacks. It leaves out values that are not ours, which may be secret.
func changedKeys(text, other, format string) (details []string) {
	others := splitTOML(other)
	for _, s := range splitTOML(text) {
		same := func(o statement) bool {
			return slices.Equal(o.keys, s.keys) && strings.TrimSpace(o.text) == strings.TrimSpace(s.text)
		}
		if s.keys == nil || slices.ContainsFunc(others, same) {
			continue
		}
		value := "…"
		if _, spelled, _ := strings.Cut(s.text, " = "); s.isOurs() && !strings.HasPrefix(spelled, "{") {
			value = endingMark.ReplaceAllString(spelled, "")
		}
		details = append(details, fmt.Sprintf(format, dotted(s.keys), value))
	}
	return details
}
