package factfile

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"agentd/protocol"
)

// separators are tried on each row until one of them gives known headings.
const separators = ",;\t|"

// A delimited is the text of a CSV or TSV file, from its row of headings on.
type delimited struct {
	text      string
	separator rune
	// above counts the rows before it.
	above int
	// typed is set for a table that a person may have typed, with a space after each separator.
	typed bool
}

func (b *builder) readDelimited(text string) error {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	d, ok := findHeadings(text)
	if !ok {
		return errNoHeadings
	}
	if strings.Count(d.text, string(d.separator))+strings.Count(d.text, "\n") > maxParts {
		return errTooManyParts
	}
	if !onlySeparators(text[:len(text)-len(d.text)]) {
		b.noteTitle(d.above + 1)
	}
	records, err := d.records()
	if err != nil {
		return err
	}
	return b.readTable(records[0], b.withoutFragments(records[0], records[1:]))
}

// findHeadings returns text from its row of headings on.
func findHeadings(text string) (delimited, bool) {
	above, titles := 0, 0
	for line := range strings.Lines(text) {
		if !onlySeparators(line) {
			if d, ok := asHeadings(line); ok {
				d.text, d.above = text, above
				return d, true
			}
			if titles++; titles > maxTitleRows {
				break
			}
		}
		above, text = above+1, text[len(line):]
	}
	return delimited{}, false
}

func asHeadings(line string) (delimited, bool) {
	const longest = maxColumns * protocol.MaxName
	for _, separator := range separators {
		d := delimited{text: line[:min(len(line), longest)], separator: separator, typed: true}
		records, _ := d.records() // a title may have a stray quote
		if len(records) == 0 {
			continue
		}
		if l, ok := layoutOf(headingsOf(records[0])); ok {
			// In a program's export, a space that begins a password is meant.
			d.typed = l.format == factsFormat || strings.Contains(line, string(separator)+" ")
			return d, true
		}
	}
	return delimited{}, false
}

func onlySeparators(text string) bool { return strings.Trim(text, separators+"\n\" ") == "" }

func (d delimited) reader() *csv.Reader {
	r := csv.NewReader(strings.NewReader(d.text))
	r.Comma, r.FieldsPerRecord = d.separator, -1
	r.TrimLeadingSpace = d.typed && d.separator != '\t' // it would take an empty cell's tab for a space
	return r
}

// records returns the rows that have something in them.
func (d delimited) records() (records []record, err error) {
	// The lenient reader takes a quote inside a cell (5'10"). It would also let one
	// that is never closed swallow the rows below, which the strict one notices.
	lenient, broken := d.reader(), d.brokenLine()
	lenient.LazyQuotes = true
	lines := strings.Split(d.text, "\n")
	folded := 0 // the line ends inside cells, which begin no row
	for {
		fields, err := lenient.Read()
		if err != nil {
			return records, nil // being lenient, it fails only at the end
		}
		line, _ := lenient.FieldPos(0)
		r := record{number: d.above + line - folded}
		if broken > 0 && line >= broken {
			return nil, protocol.Invalid.Errorf(
				"row %d: a cell begins with a quote, and does not end with one; "+
					"put the whole cell in quotes, and double each quote inside it", r.number,
			)
		}
		for i, text := range fields {
			line, column := lenient.FieldPos(i)
			r.cells = append(r.cells, cell{text: text, exact: strings.HasPrefix(lines[line-1][column-1:], `"`)})
			folded += strings.Count(text, "\n")
		}
		if !r.empty() {
			records = append(records, r)
		}
		if len(records) > maxRows {
			return nil, errTooManyRows
		}
	}
}

// brokenLine returns the line of the first row whose quotes do not pair up, or 0.
func (d delimited) brokenLine() int {
	strict := d.reader()
	strict.ReuseRecord = true
	for {
		_, err := strict.Read()
		if errors.Is(err, io.EOF) {
			return 0
		}
		if failed, ok := errors.AsType[*csv.ParseError](err); ok && errors.Is(err, csv.ErrQuote) {
			return failed.StartLine
		}
	}
}

// withoutFragments objects to each row that ends before the columns which the
// table needs. It may be the rest of a value above it, so it must not become a name.
func (b *builder) withoutFragments(head record, body []record) (whole []record) {
	h := headingsOf(head)
	l, _ := layoutOf(h)
	for _, r := range body {
		if h[:min(len(r.cells), len(h))].has(l.values...) {
			whole = append(whole, r)
		} else {
			b.problem(
				rowPlace(r.number),
				"it has too few cells; if it goes on from the row above, put that value in quotes",
			)
		}
	}
	return whole
}
