package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"agentd/protocol"
)

// A printer writes standard output, for people or as one JSON value.
type printer struct {
	w       *bufio.Writer // keeps its first error for flush
	json    bool
	printed bool
}

func newPrinter(w io.Writer) printer { return printer{w: bufio.NewWriter(w)} }

func (p *printer) flush() error { return p.w.Flush() }

// result prints v as JSON if that was asked for, and otherwise calls forPeople.
func (p *printer) result(v any, forPeople func()) error {
	p.printed = true
	if !p.json {
		forPeople()
		return nil
	}
	if err := json.MarshalWrite(p.w, v, json.Deterministic(true)); err != nil {
		return err
	}
	return p.w.WriteByte('\n')
}

// failure gives a script its one JSON value when the command has printed none.
func (p *printer) failure(err error) {
	if p.json && !p.printed {
		_ = p.result(struct {
			Code  protocol.Code `json:"code"`
			Error string        `json:"error"`
			Next  protocol.Hint `json:"next,omitzero"`
		}{protocol.CodeOf(err), strings.ToValidUTF8(explain(err), "?"), protocol.HintOf(err)}, nil)
	}
}

func (p *printer) line(format string, args ...any) { fmt.Fprintf(p.w, format+"\n", args...) }

// table prints rows in columns. Every cell is made inert.
func (p *printer) table(rows ...[]string) {
	w := tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = inert(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // p.w has the error
}

// list prints a table with a heading, or empty if it has no other row.
func (p *printer) list(rows [][]string, empty string) {
	if len(rows) == 1 {
		p.line("%s", empty)
		return
	}
	p.table(rows...)
}

// value prints a fact's value: exactly for a program, and inert for a terminal.
func (p *printer) value(value string) {
	if isTerminal(os.Stdout) {
		value = inertLines(value, "")
	}
	p.line("%s", value)
}

// inert spells out every character that could move the cursor, recolour the
// terminal or reorder what is shown around it.
func inert(text string) string {
	var b strings.Builder
	copied := 0
	for i, r := range text {
		if (r >= ' ' && r <= '~') || (r != utf8.RuneError && unicode.IsGraphic(r)) || r == '\u200c' ||
			r == '\u200d' { // scripts and emoji need the two joiners
			continue
		}
		b.WriteString(text[copied:i])
		b.WriteString(strings.Trim(strconv.QuoteRuneToGraphic(r), "'"))
		_, size := utf8.DecodeRuneInString(text[i:])
		copied = i + size
	}
	if copied == 0 {
		return text
	}
	return b.String() + text[copied:]
}

// inertLines is inert for several lines. Each gets prefix, so that none can
// pass for a line of our own.
func inertLines(text, prefix string) string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = prefix + inert(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// excerpt returns the start of text, for a table.
func excerpt(text string) string {
	const width = 60
	if start := fmt.Sprintf("%.*s", width, text); start != text {
		return start + "…"
	}
	return text
}

func when(t protocol.Time) string { return t.Local().Format(time.DateTime) }

// short returns enough of a ticket's or a case's id to name it.
func short(id fmt.Stringer) string { return id.String()[:8] }
