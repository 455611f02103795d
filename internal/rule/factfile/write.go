package factfile

import (
	"archive/zip"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"strings"

	"agentd/protocol"
)

// A Format is a sort of file that [Write] writes, named by its extension.
type Format string

// The formats. Only XLSX can say that a cell is text, so the others are escaped.
const (
	XLSX Format = "xlsx"
	CSV  Format = "csv"
	TSV  Format = "tsv"
)

// FormatOf returns the format that a file's name asks for.
func FormatOf(name string) (Format, error) {
	switch format := Format(strings.ToLower(strings.TrimPrefix(path.Ext(name), "."))); format {
	case XLSX, CSV, TSV:
		return format, nil
	case "", "txt":
		return CSV, nil
	default:
		return "", protocol.Invalid.Errorf("end the file's name with .xlsx, .csv or .tsv")
	}
}

// Write writes a table from which [Parse] reads the same rows.
func Write(w io.Writer, format Format, rows []Row) error {
	switch format {
	case XLSX:
		return writeWorkbook(w, rows)
	case TSV:
		return writeDelimited(w, '\t', rows)
	default:
		return writeDelimited(w, ',', rows)
	}
}

func headingRow() (cells []string) {
	for _, c := range columns {
		cells = append(cells, c.heading)
	}
	return cells
}

func (r Row) cells() (cells []string) {
	for _, c := range columns {
		cells = append(cells, *c.field(&r))
	}
	return cells
}

func writeDelimited(w io.Writer, separator rune, rows []Row) error {
	// Without a byte-order mark, Excel does not read UTF-8.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	records := [][]string{append(headingRow(), escapedHeading)}
	for _, row := range rows {
		escaped, mark := row, ""
		escaped.Name, escaped.Value, escaped.Topic = escapeCell(row.Name), escapeCell(row.Value), escapeCell(row.Topic)
		if escaped != row {
			mark = "yes"
		}
		records = append(records, append(escaped.cells(), mark))
	}
	table := csv.NewWriter(w)
	table.Comma = separator
	return table.WriteAll(records)
}

const (
	schemas       = "http://schemas.openxmlformats.org/"
	mainSchema    = schemas + "spreadsheetml/2006/main"
	relationTypes = schemas + "officeDocument/2006/relationships"
	contentType   = "application/vnd.openxmlformats-officedocument.spreadsheetml."

	contentTypesXML = `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentType + `worksheet+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/></Types>`
	packageXML = `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
		`<Relationship Id="rId1" Type="` + relationTypes + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`
	workbookXML = `<workbook xmlns="` + mainSchema + `" xmlns:r="` + relationTypes + `">` +
		`<sheets><sheet name="Vault" sheetId="1" r:id="rId1"/></sheets></workbook>`
	relationshipsXML = `<Relationships xmlns="` + schemas + `package/2006/relationships">` +
		`<Relationship Id="rId1" Type="` + relationTypes + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + relationTypes + `/styles" Target="styles.xml"/></Relationships>`
	// Style 1 has the format 49, which is text.
	stylesXML = `<styleSheet xmlns="` + mainSchema + `">` +
		`<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill>` +
		`<fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
		`<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>` +
		`<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/></cellXfs></styleSheet>`
)

func writeWorkbook(w io.Writer, rows []Row) error {
	archive := zip.NewWriter(w)
	for _, part := range []struct{ name, content string }{
		{"[Content_Types].xml", contentTypesXML},
		{"_rels/.rels", packageXML},
		{workbookPart, workbookXML},
		{relationshipsPart, relationshipsXML},
		{"xl/styles.xml", stylesXML},
		{"xl/worksheets/sheet1.xml", worksheetXML(rows)},
	} {
		file, err := archive.Create(part.name)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(file, xml.Header+part.content); err != nil {
			return err
		}
	}
	return archive.Close()
}

// worksheetXML makes whole columns text, so that what is typed into them later stays text too.
func worksheetXML(rows []Row) string {
	var sheet strings.Builder
	fmt.Fprintf(&sheet, `<worksheet xmlns="%s"><cols><col min="1" max="2" width="36" customWidth="1" style="1"/>`+
		`<col min="3" max="%d" width="16" customWidth="1" style="1"/></cols><sheetData>`, mainSchema, len(columns))
	writeRow(&sheet, 1, headingRow())
	for i, row := range rows {
		writeRow(&sheet, i+2, row.cells())
	}
	return sheet.String() + `</sheetData></worksheet>`
}

func writeRow(sheet *strings.Builder, number int, cells []string) {
	fmt.Fprintf(sheet, `<row r="%d">`, number)
	for i, text := range cells {
		if text != "" {
			fmt.Fprintf(sheet, `<c r="%c%d" s="1" t="inlineStr"><is><t xml:space="preserve">`, 'A'+i, number)
			_ = xml.EscapeText(sheet, []byte(escapeControls(text))) // a Builder never fails
			sheet.WriteString(`</t></is></c>`)
		}
	}
	sheet.WriteString(`</row>`)
}
