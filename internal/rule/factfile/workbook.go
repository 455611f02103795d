package factfile

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"agentd/protocol"
)

// This reads just enough of ECMA-376 to get the text of cells. The usual library
// allocates over a megabyte as every command starts, and the small one cannot
// tell what a cell's format hides.

const (
	workbookPart      = "xl/workbook.xml"
	relationshipsPart = "xl/_rels/workbook.xml.rels"
)

// A workbook is what the sheets of an .xlsx file share.
type workbook struct {
	*archive   `xml:"-"`
	Properties struct {
		Date1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		ID    string `xml:"id,attr"`
	} `xml:"sheets>sheet"`

	worksheets map[string]string // their parts, by id
	strings    []string
	formats    []numberFormat // by style
	shown      int            // the bytes in all cells so far
}

// A richText is a string, whole or in runs of different fonts.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

func (t richText) String() string { return unescapeControls(t.Text + strings.Join(t.Runs, "")) }

type worksheetCell struct {
	Reference string   `xml:"r,attr"`
	Type      string   `xml:"t,attr"`
	Style     uint     `xml:"s,attr"`
	Formula   *string  `xml:"f"`
	Value     string   `xml:"v"`
	Inline    richText `xml:"is"`
}

// readWorkbook reads the one visible sheet that has headings.
func (b *builder) readWorkbook(a *archive) error {
	w, err := openWorkbook(a)
	if err != nil {
		return err
	}
	var table []record
	var chosen string
	for _, sheet := range w.Sheets {
		part, name := w.worksheets[sheet.ID], shorten(oneLine(sheet.Name), protocol.MaxName)
		if part == "" { // a chart
			continue
		}
		records, err := w.records(part)
		if err != nil {
			return err
		}
		switch at := headingsAt(records); {
		case len(records) == 0:
		case at < 0 || cmp.Or(sheet.State, "visible") != "visible":
			b.note(fmt.Sprintf("The sheet “%s” is left out: it is hidden, or has no such headings.", name))
		case table != nil:
			return protocol.Invalid.Errorf(
				"the sheets “%s” and “%s” both have facts; put them on one, or save each as a file", chosen, name,
			)
		default:
			if table, chosen = records[at:], name; at > 0 {
				b.noteTitle(table[0].number)
			}
		}
	}
	if table == nil {
		return errNoHeadings
	}
	return b.readTable(table[0], table[1:])
}

// headingsAt returns the index of the row of headings, or -1.
func headingsAt(records []record) int {
	for i, r := range records[:min(len(records), maxTitleRows+1)] {
		if _, ok := layoutOf(headingsOf(r)); ok {
			return i
		}
	}
	return -1
}

func openWorkbook(a *archive) (*workbook, error) {
	w := &workbook{archive: a, worksheets: map[string]string{}}
	if err := a.unpackXML(workbookPart, w); err != nil {
		return nil, err
	}
	var parts struct {
		List []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := a.unpackXML(relationshipsPart, &parts); err != nil {
		return nil, err
	}
	for _, part := range parts.List {
		name, absolute := strings.CutPrefix(part.Target, "/")
		if !absolute {
			name = path.Join("xl", name)
		}
		var err error
		switch path.Base(part.Type) {
		case "worksheet":
			w.worksheets[part.ID] = name
		case "sharedStrings":
			err = w.loadStrings(name)
		case "styles":
			err = w.loadFormats(name)
		}
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (w *workbook) loadStrings(part string) error {
	var shared struct {
		List []richText `xml:"si"`
	}
	if err := w.unpackXML(part, &shared); err != nil {
		return err
	}
	for _, text := range shared.List {
		w.strings = append(w.strings, text.String())
	}
	return nil
}

func (w *workbook) loadFormats(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Own   []format `xml:"numFmts>numFmt"`
		Cells []format `xml:"cellXfs>xf"`
	}
	if err := w.unpackXML(part, &styles); err != nil {
		return err
	}
	own := map[int]numberFormat{}
	for _, f := range styles.Own {
		own[f.ID] = parseFormat(f.Code)
	}
	for _, style := range styles.Cells {
		f, ok := own[style.ID]
		if !ok {
			f = builtInFormat(style.ID)
		}
		w.formats = append(w.formats, f)
	}
	return nil
}

// records returns the rows of a sheet that have something in them.
func (w *workbook) records(part string) (records []record, err error) {
	var sheet struct {
		Rows []struct {
			Number int             `xml:"r,attr"`
			Cells  []worksheetCell `xml:"c"`
		} `xml:"sheetData>row"`
	}
	if err := w.unpackXML(part, &sheet); err != nil {
		return nil, err
	}
	number := 0
	for _, row := range sheet.Rows {
		number = cmp.Or(row.Number, number+1)
		r, err := w.record(number, row.Cells)
		if err != nil {
			return nil, err
		}
		if !r.empty() {
			records = append(records, r)
		}
		if len(records) > maxRows {
			return nil, errTooManyRows
		}
	}
	return records, nil
}

func (w *workbook) record(number int, cells []worksheetCell) (record, error) {
	r, column := record{number: number}, 0
	for _, source := range cells {
		column = cmp.Or(columnOf(source.Reference), column+1)
		c := w.cell(source)
		if c.text == "" && c.doubt == "" {
			continue
		}
		if column > maxColumns {
			return r, protocol.Refused.Errorf("row %d is over the limit of %d columns", number, maxColumns)
		}
		// One shared string can fill any number of cells.
		if w.shown += len(c.text); w.shown > MaxSize {
			return r, errUnpacksFar
		}
		r.cells = append(r.cells, make([]cell, max(column-len(r.cells), 0))...)
		r.cells[column-1] = c
	}
	return r, nil
}

// columnOf returns 28 for AB7, or 0 if the reference names no column.
func columnOf(reference string) (column int) {
	const longest = len("XFD")
	for _, r := range reference[:min(len(reference), longest)] {
		if r < 'A' || r > 'Z' {
			break
		}
		column = 26*column + int(r-'A') + 1
	}
	return column
}

func (w *workbook) cell(c worksheetCell) cell {
	switch {
	case c.Type == "inlineStr":
		return cell{text: c.Inline.String(), exact: true}
	case c.Type == "str":
		return cell{text: unescapeControls(c.Value), exact: true}
	case c.Type == "e", c.Formula != nil && c.Value == "":
		return cell{doubt: "is a formula with no result; format the cell as text, and type it again"}
	case c.Value == "":
		return cell{}
	case c.Type == "s":
		index, err := strconv.Atoi(c.Value)
		if err != nil || index < 0 || index >= len(w.strings) {
			return cell{doubt: "is damaged"}
		}
		return cell{text: w.strings[index], exact: true}
	case c.Type == "b" && c.Value == "0":
		return cell{text: "FALSE"}
	case c.Type == "b":
		return cell{text: "TRUE"}
	case c.Type == "d":
		return cell{text: strings.TrimSuffix(strings.TrimSuffix(c.Value, "Z"), "T00:00:00")}
	case c.Formula != nil && !strings.ContainsFunc(*c.Formula, unicode.IsLetter) && *c.Formula != "":
		// A phone number typed as +44-20-7946 becomes a sum.
		return cell{doubt: "has been worked out as a sum; format the cell as text, and type it again"}
	case c.Style < uint(len(w.formats)):
		return w.formats[c.Style].show(c.Value, w.Properties.Date1904)
	default:
		return numberFormat{}.show(c.Value, false)
	}
}
