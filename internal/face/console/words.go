package console

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"html/template"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
	"agentd/tiers"
)

// words are the functions with which templates put things for people.
var words = template.FuncMap{
	"when":        when,
	"count":       numeral.Count,
	"grouped":     numeral.Grouped[uint64],
	"label":       label,
	"capital":     capital,
	"explain":     explain,
	"next":        nextLink,
	"advice":      advice,
	"excerpt":     excerpt,
	"fields":      strings.Fields,
	"has":         slices.Contains[[]string],
	"conditions":  conditionOptions,
	"tier":        func(t protocol.Tier) option { return tierOptions[min(max(int(t), 1), len(tierOptions))-1] },
	"unclaimable": unclaimable,
	"typed":       url.Values.Get,
	"decision":    proposal.decision,
	"report":      ticket.report,
	"heading":     entry.heading,
	"progress":    entry.progress,
	"veiled":      entry.veiled,
	"tiers":       func() []option { return tierOptions },
}

// An option is one answer to a question in a form.
type option struct{ Value, Label, Meaning string }

var tierOptions = []option{
	{"1", "Open", "Any peer can have it."},
	{"2", "Family context", "Only peers with whom you share its topic."},
	{"3", "Authorized", "You are asked first, every time."},
	{"4", "Confidential", "Nobody, except in an emergency that you mark it for."},
}

func conditionOptions() []option { return optionsOf(tiers.Conditions) }

func optionsOf[T ~string](values []T) (options []option) {
	for _, value := range values {
		options = append(options, option{Value: string(value), Label: label(value)})
	}
	return options
}

// label turns a word like child-safety into "Child safety".
func label(word any) string {
	if fmt.Sprint(word) == "co-parent" {
		return "Co-parent"
	}
	return capital(strings.ReplaceAll(fmt.Sprint(word), "-", " "))
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// explain makes a sentence of an error.
func explain(err error) string { return capital(strings.TrimSuffix(err.Error(), ".")) + "." }

// when leaves out as much of the date as goes without saying.
func when(t protocol.Time) string {
	then, now := t.Local(), time.Now()
	switch {
	case then.Year() != now.Year():
		return then.Format("2 Jan 2006, 15:04")
	case then.YearDay() != now.YearDay():
		return then.Format("Mon 2 Jan, 15:04")
	default:
		return then.Format("today 15:04")
	}
}

// excerpt returns as much of text as a list shows, so that no text can bury those around it.
func excerpt(text string) string {
	const characters, lines = 600, 8
	start := strings.SplitAfterN(fmt.Sprintf("%.*s", characters, text), "\n", lines+1)
	if short := strings.Join(start[:min(len(start), lines)], ""); short != text {
		return strings.TrimSpace(short) + "…"
	}
	return text
}

// consequences adds to o what came of a narrowing, and what it could not undo.
func (o outcome) consequences(withdrawn int, told []client.Disclosure) outcome {
	o.Told = told
	if withdrawn > 0 {
		o.Notice += fmt.Sprintf(" That withdrew %s.", numeral.Count(withdrawn, "waiting message"))
	}
	return o
}
