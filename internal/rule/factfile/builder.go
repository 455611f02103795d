package factfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"agentd/protocol"
)

// A builder collects a file's facts, and names them.
type builder struct {
	File
	options Options
	// titles has, for each name that is taken, the title in the file that it came from.
	titles map[string]string
	// repeats has the last number that was added to a title.
	repeats map[string]int
}

func newBuilder(o Options) *builder {
	return &builder{options: o, titles: map[string]string{}, repeats: map[string]int{}}
}

func (b *builder) skip(place, name, why string) {
	b.Skipped = append(b.Skipped, Remark{place, shorten(oneLine(name), protocol.MaxName), why})
}

func (b *builder) problem(place, why string) {
	b.Problems = append(b.Problems, Remark{Place: place, Why: why})
}

func (b *builder) note(text string) {
	if !slices.Contains(b.Notes, text) {
		b.Notes = append(b.Notes, text)
	}
}

// addRow adds a fact whose name the person chose, and so is never shortened.
func (b *builder) addRow(row Row) {
	if b.options.NumberRepeats {
		name := row.Name
		row.Name = b.claim(name, name, func(number string) []string { return []string{name + number} })[0]
	}
	b.Rows = append(b.Rows, row)
}

// An item is one entry of a password manager. Each of its fields becomes a
// fact, since the screen looks for a value as a whole.
type item struct {
	place, title, address string
	// gone says why it is no longer in use, if that is so.
	gone   string
	fields []field
}

type field struct{ label, value string }

// The labels that every format shares, and why items are skipped.
const (
	labelPassword = "password"
	labelUsername = "username"
	labelOneTime  = "one-time code key"
	labelNotes    = "notes"

	goneArchived = "it is archived"
	goneDeleted  = "it is in the bin"
)

// add leaves out a field that has nothing in it.
func (it *item) add(label, value string) {
	if !blank(value) {
		it.fields = append(it.fields, field{cmp.Or(oneLine(label), "field"), value})
	}
}

// shownTitle returns the title without the username that Apple adds to it: the
// agent sees every name, and the username is a value.
func (it *item) shownTitle() string {
	title := it.title
	if at := slices.IndexFunc(it.fields, func(f field) bool { return f.label == labelUsername }); at >= 0 {
		title = strings.TrimSuffix(title, " ("+it.fields[at].value+")")
	}
	return shorten(cmp.Or(oneLine(title), oneLine(host(it.address)), "Untitled"), protocol.MaxName)
}

// labels returns what each field adds to the title. A note alone needs nothing.
func (it *item) labels() []string {
	if len(it.fields) == 1 && it.fields[0].label == labelNotes {
		return []string{""}
	}
	labels, seen := make([]string, len(it.fields)), map[string]int{}
	for i, f := range it.fields {
		labels[i] = " " + shorten(f.label, protocol.MaxName/2)
		key := strings.ToLower(labels[i])
		if seen[key]++; seen[key] > 1 {
			labels[i] += fmt.Sprintf(" (%d)", seen[key])
		}
	}
	return labels
}

func (b *builder) addItem(it item) {
	title := it.shownTitle()
	if it.gone != "" || len(it.fields) == 0 {
		b.skip(it.place, title, cmp.Or(it.gone, "it has no value"))
		return
	}
	if it.address != "" {
		b.note("Web addresses are left out.")
	}
	labels := it.labels()
	names := b.claim(cmp.Or(it.title, it.place), title, func(number string) (names []string) {
		for _, label := range labels {
			room := protocol.MaxName - utf8.RuneCountInString(number+label)
			names = append(names, shorten(title, room)+number+label)
		}
		return names
	})
	for i, f := range it.fields {
		row := Row{Place: it.place, Name: names[i], Value: f.value}
		// A mail address that is a login is still the one that the person gives out.
		if _, domain, _ := strings.Cut(f.value, "@"); f.label == labelUsername && strings.Contains(domain, ".") {
			row.Screen = "never"
		}
		b.Rows = append(b.Rows, row)
	}
}

// claim returns the names that name makes, with a number if they need one. Names
// that clash only through our own shortening or joining always get one. Those of
// a title that the file itself repeats get one only if that was asked for.
func (b *builder) claim(original, title string, name func(number string) []string) []string {
	clashes := func(name string) bool {
		other, taken := b.titles[strings.ToLower(name)]
		return taken && (b.options.NumberRepeats || !strings.EqualFold(oneLine(other), oneLine(original)))
	}
	names, key := name(""), strings.ToLower(title)
	for slices.ContainsFunc(names, clashes) {
		b.repeats[key] = max(b.repeats[key], 1) + 1
		names = name(fmt.Sprintf(" (%d)", b.repeats[key]))
	}
	for _, name := range names {
		b.titles[strings.ToLower(name)] = original
	}
	return names
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// oneLine makes text fit for a name. It keeps the two joiners that scripts and emoji need.
func oneLine(text string) string {
	const enough = 4 * protocol.MaxName
	unseen := func(r rune) bool { return r == ' ' || (!unicode.IsPrint(r) && r != '\u200c' && r != '\u200d') }
	return strings.Join(strings.FieldsFunc(norm.NFC.String(fmt.Sprintf("%.*s", enough, text)), unseen), " ")
}

func shorten(text string, characters int) string {
	if utf8.RuneCountInString(text) <= characters {
		return text
	}
	return fmt.Sprintf("%.*s…", characters-1, text)
}

// host returns the site of a web address, whose other parts may hold a secret.
func host(address string) string {
	if match := hostPattern().FindStringSubmatch(address); match != nil {
		return match[1]
	}
	return ""
}

var hostPattern = lazyPattern(`^\w+://(?:[^/?#]*@)?([^/?#:,\s]+)`)

// join joins those of parts that hold something.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, blank), separator)
}
