package factfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/protocol"
)

// A cell is one field of a CSV file or a worksheet.
type cell struct {
	text string
	// exact is set if the file marks it as text, so that spaces around it are meant.
	exact bool
	// doubt says why the text may not be what the person sees in their spreadsheet.
	doubt string
}

// A record is one row of cells, with the number that a spreadsheet gives it.
type record struct {
	number int
	cells  []cell
}

func (r record) empty() bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool { return !blank(c.text) || c.doubt != "" })
}

// headings are a table's, in lower case.
type headings []string

func headingsOf(r record) headings {
	h := make(headings, len(r.cells))
	for i, c := range r.cells {
		h[i] = strings.ToLower(oneLine(c.text))
		if h[i] == "emergency" { // as the flag has it
			h[i] = "emergencies"
		}
	}
	return h
}

func (h headings) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(h, name) })
}

// cell returns r's cell under the first of names that the table has.
func (h headings) cell(r record, names ...string) cell {
	for _, name := range names {
		if at := slices.Index(h, name); at >= 0 && at < len(r.cells) {
			return r.cells[at]
		}
	}
	return cell{}
}

// A layout is one sort of table.
type layout struct {
	format string
	// needs are the headings by which it is known.
	needs []string
	// values are those without which a row is not whole.
	values []string
	// reads are all those that it imports, and ignores those that are not worth a note.
	reads, ignores []string
	read           func(*builder, headings, record)
}

// layoutOf returns the first layout that fits, so the more particular ones come first.
func layoutOf(h headings) (layout, bool) {
	for _, l := range append([]layout{factsLayout()}, managerLayouts()...) {
		if h.has(l.needs...) {
			return l, true
		}
	}
	return layout{}, false
}

var errNoHeadings = protocol.Invalid.Errorf(
	"no row near the top has the headings “name” and “value”, or those of a password manager's export; " +
		"add such a row above the facts",
)

// readTable reads the records that follow a row of headings.
func (b *builder) readTable(head record, body []record) error {
	h := headingsOf(head)
	l, _ := layoutOf(h)
	if len(h) > maxColumns {
		return protocol.Refused.Errorf("the table is over the limit of %d columns", maxColumns)
	}
	b.Format = l.format
	for i, heading := range h {
		switch {
		case heading == "" || slices.Contains(l.ignores, heading):
		case !slices.Contains(l.reads, heading):
			b.note(fmt.Sprintf("The column “%s” is left out.", shorten(heading, protocol.MaxName)))
		case slices.Index(h, heading) < i:
			return protocol.Invalid.Errorf("row %d: two columns are headed “%s”; keep one", head.number, heading)
		}
	}
	for _, r := range body {
		if why := h.doubt(l, r); why != "" {
			b.problem(rowPlace(r.number), why)
		} else if slices.Equal(headingsOf(r), h) {
			b.skip(rowPlace(r.number), "", "it repeats the headings")
		} else {
			l.read(b, h, r)
		}
	}
	return nil
}

// doubt says why r cannot be read for certain, if that is so.
func (h headings) doubt(l layout, r record) string {
	for i, c := range r.cells {
		switch {
		case i >= len(h) || h[i] == "":
			if !blank(c.text) {
				return fmt.Sprintf(
					"column %d has no heading; give it one or, if a value holds the separator, put that value in quotes",
					i+1,
				)
			}
		case c.doubt != "" && slices.Contains(l.reads, h[i]):
			return fmt.Sprintf("the cell under “%s” %s", h[i], c.doubt)
		}
	}
	return ""
}

// noteTitle says that rows with something in them came before the headings.
func (b *builder) noteTitle(headingsRow int) {
	b.note(fmt.Sprintf("What is above the headings in row %d is left out.", headingsRow))
}

const factsFormat = "a table of facts"

func factsLayout() layout {
	needs := []string{"name", "value"}
	l := layout{format: factsFormat, needs: needs, values: needs, read: (*builder).readFact}
	for _, c := range columns {
		l.reads = append(l.reads, c.heading)
	}
	l.reads = append(l.reads, escapedHeading)
	return l
}

func (b *builder) readFact(h headings, r record) {
	row := Row{Place: rowPlace(r.number)}
	for _, c := range columns {
		*c.field(&row) = strings.TrimSpace(h.cell(r, c.heading).text)
	}
	value := h.cell(r, "value")
	if value.exact {
		row.Value = value.text
	}
	switch escaped := strings.ToLower(strings.TrimSpace(h.cell(r, escapedHeading).text)); {
	case escaped == "yes":
		for _, c := range columns {
			*c.field(&row) = unescapeCell(*c.field(&row))
		}
	case escaped != "" && escaped != "no":
		b.problem(row.Place, "the cell under “escaped” must be yes, no or empty")
		return
	case !value.exact && rounded(row.Value):
		b.problem(row.Place, "the value "+doubtRounded)
		return
	case row.Value != value.text && row.Value != "":
		b.note("Spaces around a value are left out. To keep them, put the value in quotes.")
	}
	switch {
	case row.Name == "":
		b.problem(row.Place, "it has no name")
	case blank(row.Value):
		b.skip(row.Place, row.Name, "it has no value")
	default:
		b.addRow(row)
	}
}

const doubtRounded = "is a long number, which the spreadsheet has rounded; format the cell as text, and type it again"

// rounded reports whether text is what a spreadsheet makes of a card's number: 4.11111E+15.
func rounded(text string) bool { return strings.Contains(text, "E+") && scientific().MatchString(text) }

var scientific = lazyPattern(`^\d([.,]\d+)?E\+\d{2,3}$`)

// lazyPattern compiles at first use, so that no other command pays for it.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
