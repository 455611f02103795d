package factfile_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"agentd/internal/rule/factfile"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// zipped returns an archive of names and contents, given as pairs.
func zipped(pairs ...string) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for pair := range slices.Chunk(pairs, 2) {
		part, _ := archive.Create(pair[0])
		_, _ = part.Write([]byte(pair[1]))
	}
	_ = archive.Close()
	return file.String()
}

// claiming returns an archive whose one file has the header h.
func claiming(h zip.FileHeader) string {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	part, _ := archive.CreateRaw(&h)
	_, _ = part.Write([]byte(`{"accounts":[]}`))
	_ = archive.Close()
	return file.String()
}

// workbook returns an .xlsx file with these sheets, whose style 1 has that number format.
func workbook(format string, sheets ...string) string {
	var list, parts string
	var files []string
	for i, rows := range sheets {
		list += fmt.Sprintf(`<sheet name="Sheet%d" r:id="s%[1]d"/>`, i+1)
		parts += fmt.Sprintf(`<Relationship Id="s%d" Type="x/worksheet" Target="/xl/%[1]d.xml"/>`, i+1)
		files = append(files, fmt.Sprintf("xl/%d.xml", i+1), `<worksheet><sheetData>`+rows+`</sheetData></worksheet>`)
	}
	return zipped(append(
		files,
		"xl/workbook.xml",
		`<workbook><sheets>`+list+`</sheets></workbook>`,
		"xl/_rels/workbook.xml.rels",
		`<Relationships>`+parts+`<Relationship Type="x/styles" Target="styles.xml"/></Relationships>`,
		"xl/styles.xml",
		`<styleSheet><numFmts><numFmt numFmtId="164" formatCode="`+format+`"/></numFmts>`+
			`<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>`,
	)...)
}

func textCell(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

// sheetWith returns a sheet with one fact, whose value is that cell.
func sheetWith(cell string) string {
	return `<row>` + textCell("name") + textCell("value") + `</row><row r="7">` + textCell("n") + cell + `</row>`
}

func parse(t *testing.T, data string, o factfile.Options) factfile.File {
	t.Helper()
	file, err := factfile.Parse([]byte(data), o)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// facts returns a line for each row, skip and problem.
func facts(file factfile.File) (lines []string) {
	for _, r := range file.Rows {
		lines = append(lines, strings.TrimRight(r.Name+"="+r.Value+"|"+r.Tier+"|"+r.Topic, "|"))
	}
	for _, r := range file.Skipped {
		lines = append(lines, fmt.Sprintf("skips %s %s: %s", r.Place, r.Name, r.Why))
	}
	for _, r := range file.Problems {
		lines = append(lines, r.Place+": "+r.Why)
	}
	return lines
}

// matches reports whether line is the fact that is wanted, or starts like the problem.
func matches(line, want string) bool {
	return line == want || (strings.HasPrefix(want, "row ") && strings.HasPrefix(line, want))
}

func expect(t *testing.T, file factfile.File, want ...string) {
	t.Helper()
	if got := facts(file); !slices.Equal(got, want) {
		t.Errorf("got\n%q\nwant\n%q", got, want)
	}
}

func TestExportsOfPasswordManagers(t *testing.T) {
	const (
		username = "Email username=alice@example.org"
		notes    = "Email notes=Recovery phrase:\nwalnut ember tide"
		horse    = `Email password=c0rrect "horse", battery`
	)
	for _, c := range []struct {
		file, format string
		want         []string
	}{
		{"keepassxc.csv", "KeePassXC", []string{
			horse, username,
			"Email one-time code key=otpauth://totp/Email:alice%40example.org?secret=JBSWY3DPEHPK3PXP&period=30&digits=6&issuer=Email",
			notes, "Größe & Co password=004711", "skips row 4 Old forum: it is in the bin",
		}},
		{"keepassxc.xml", "KeePassXC", []string{
			notes, horse, "Email Security answer=Lindenweg", username,
			"Email one-time code key=otpauth://totp/Email?secret=JBSWY3DPEHPK3PXP&period=30&digits=6",
			"Größe & Co password=004711", "skips item 3 Old forum: it is in the bin",
		}},
		{"bitwarden.csv", "Bitwarden", []string{
			"Email password= spaced pass ", username, "Email one-time code key=JBSWY3DPEHPK3PXP", "Email PIN=0042",
			"Email Hint=blue: like the door", "Safe=Left 12\nRight 34", "Router fields=Keys: first-line\nsecond-line",
			"skips row 5 Old forum: it is archived",
		}},
		{"bitwarden.json", "Bitwarden", []string{
			"Email password=purple-otter", username, "Email PIN=0042", "Email pin (2)=7391", "Safe=Left 12\nRight 34",
			"Visa number=4111111111111111", "Visa security code=007", "Visa expiry date=03/2029",
			"Visa cardholder name=Alice Moreno", "Me full name=Alice Moreno", "Me address=12 Alder Road, Leeds, LS1 4AB, GB",
			"Me social security number=QQ123456C", "Me passport number=X4471902", "Me phone=+44 7700 900123",
			"Server private key=private-part", "Server public key=public-part", "Savings iban=DE02120300000000202051",
			"skips item 7 Old forum: it is in the bin", "skips item 8 Bookmark: it has no value",
		}},
		{"1password.csv", "1Password", []string{
			"Email password=purple-otter", username, notes, "skips row 3 Old forum: it is archived",
		}},
		{"1password.data", "1Password", []string{
			username, "Email password=purple-otter", "Email one-time code key=JBSWY3DPEHPK3PXP", notes,
			"Visa number=4111111111111111", "Visa verification number=007", "Visa expiry date=03/2029",
			"Me birth date=1985-02-07", "Me Address=12 Alder Road, Leeds, LS1 4AB, GB", "Me email=moreno@example.org",
			"Me key=private-part", "skips item 4 Old forum: it is archived",
		}},
		{"apple.csv", "Apple", []string{
			"example.org password=purple-otter", "example.org username=alice@example.org",
			"example.org one-time code key=otpauth://totp/a?secret=JBSWY3DPEHPK3PXP",
			"example.org (2) password=maple-comet", "example.org (2) username=bob@example.org",
		}},
		{"chrome.csv", "Chrome", []string{
			"example.org password==purple-otter", "example.org username=alice@example.org",
			"shop.example.net password=004711", "shop.example.net notes=for the garden",
			"skips row 4 empty.example: it has no value",
		}},
		{"libreoffice.xlsx", "table of facts", []string{
			"wifi=purple-otter|2|Household", "postcode=01067", "birthday=2015-02-01|3", "pick-up=15:20",
			"account=123456789012", "alarm=Press 0042,\nthen “Off”",
		}},
	} {
		t.Run(c.file, func(t *testing.T) {
			data := fixture(t, c.file)
			if c.file == "1password.data" {
				data = zipped("export.attributes", "{}", "export.data", data, "files/scan.pdf", "%PDF")
			}
			file := parse(t, data, factfile.Options{})
			if !strings.Contains(file.Format, c.format) {
				t.Errorf("it was taken for %s", file.Format)
			}
			expect(t, file, c.want...)
		})
	}
}

func TestATableAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	const clean = "name,value,tier\nwifi,purple-otter,1\nGröße,\"5'10\"\"\n007\",\n"
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
		return text
	}
	for name, data := range map[string]string{
		"clean":                   clean,
		"semicolons":              strings.ReplaceAll(clean, ",", ";"),
		"Excel's separator line":  "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"a byte-order mark":       "\ufeff" + clean,
		"UTF-16":                  utf16(unicode.LittleEndian),
		"UTF-16, big end first":   utf16(unicode.BigEndian),
		"Windows line ends":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac line ends":       strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":        strings.TrimSpace(clean),
		"a title":                 "\"Our facts; by name, value\n,,\n\n" + clean,
		"empty rows":              strings.Replace(clean, "1\n", "1\n\n,,\n \n", 1) + ",,\n",
		"other letter case":       strings.Replace(clean, "name,value,tier", `"Name",VALUE , Tier`, 1),
		"spaces after commas":     strings.ReplaceAll(clean, ",", ", "),
		"other and empty columns": ",tier,Remark,value,name,\n,1,x,purple-otter,wifi,\n,,,\"5'10\"\"\n007\",Größe\n",
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, parse(t, data, factfile.Options{}), "wifi=purple-otter|1", "Größe=5'10\"\n007")
		})
	}
}

func TestCellsOfATable(t *testing.T) {
	for row, want := range map[string]string{
		`height,5'10"`:       `height=5'10"`,
		`pin,'007`:           `pin='007`,
		`pin,'007,yes`:       `pin=007`,
		`pass," spaced "`:    `pass= spaced `,
		`unfilled,`:          "skips row 4 unfilled: it has no value",
		`Name,Value,Escaped`: "skips row 4 : it repeats the headings",
		`,secret`:            "row 4: it has no name",
		`secret`:             "row 4: it has too few cells",
		`home,1 Road,,Leeds`: "row 4: column 4 has no heading",
		`home,1 Road,secret`: "row 4: the cell under “escaped” must be",
		`card,4.11111E+15`:   "row 4: the value is a long number",
	} {
		// The note's second line is no row of its own, and the empty line is one.
		lines := facts(parse(t, "name,value,escaped\nnote,\"a\nb\"\n\n"+row, factfile.Options{}))
		if len(lines) != 2 || !matches(lines[1], want) || strings.Contains(lines[1], "secret") {
			t.Errorf("%s gave %q", row, lines)
		}
	}
}

func TestCellsOfAWorkbook(t *testing.T) {
	number := func(stored string) string { return `<c s="1"><v>` + stored + `</v></c>` }
	const unclear = "row 7: the cell under “value” is a number that the spreadsheet shows in another form"
	for _, c := range []struct{ format, cell, want string }{
		{"General", number("7391"), "n=7391"},
		{"General", number("1.23456789012E+11"), "n=123456789012"},
		{"General", number("0.30000000000000004"), "n=0.3"},
		{"0000", number("42"), "n=0042"},
		{"[$€-407]#,##0.00;[Red]-0", number("12.5"), "n=12.50"},
		{`d\ mmm\ yyyy`, number("42036"), "n=2015-02-01"},
		{"m/d/yy h:mm AM/PM", number("42036.75"), "n=2015-02-01 18:00"},
		{"0%", number("0.05"), unclear},
		{`000\-00\-0000`, number("1234567"), unclear},
		{"General", number("4111111111111110"), "row 7: the cell under “value” is a long number"},
		{"", `<c t="b"><v>1</v></c>`, "n=TRUE"},
		{"", `<c t="str"><f>A1&amp;"x"</f><v>namex</v></c>`, "n=namex"},
		{"", `<c><f>+44-20-7946</f><v>-7922</v></c>`, "row 7: the cell under “value” has been worked out"},
		{"", `<c t="e"><f>secret</f><v>#NAME?</v></c>`, "row 7: the cell under “value” is a formula with no result"},
		{"", `<c t="s"><v>9</v></c>`, "row 7: the cell under “value” is damaged"},
		{"", `<c t="inlineStr"><is><r><t>bo</t></r><r><t>ld</t></r><rPh><t>x</t></rPh></is></c>`, "n=bold"},
		{"", `<c r="D7"><v>1</v></c>`, "row 7: column 4 has no heading"},
	} {
		lines := facts(parse(t, workbook(c.format, "", sheetWith(c.cell)), factfile.Options{}))
		if len(lines) != 1 || !matches(lines[0], c.want) {
			t.Errorf("%s as %s gave %q", c.cell, c.format, lines)
		}
	}
}

func TestNames(t *testing.T) {
	const twice = "name,url,username,password\nshop,,,one\nShop,,,two\n"
	expect(t, parse(t, twice, factfile.Options{}), "shop password=one", "Shop password=two")
	expect(t, parse(t, "title, password\nshop, one\n", factfile.Options{}), "shop password=one")
	numbered := factfile.Options{NumberRepeats: true}
	expect(t, parse(t, twice, numbered), "shop password=one", "Shop (2) password=two")
	expect(t, parse(t, "name,value\na,1\na (2),2\nA,3\n", numbered), "a=1", "a (2)=2", "A (3)=3")

	long := strings.Repeat("é", 70)
	expect(
		t,
		parse(t, "title,password\n"+long+"a,one\n"+long+"b,two\n\"two\n\tlines\",three\n,four\n", factfile.Options{}),
		long[:2*54]+"… password=one",
		long[:2*50]+"… (2) password=two",
		"two lines password=three",
		"Untitled password=four",
	)
}

func TestAFileIsRefusedWithTheCause(t *testing.T) {
	const head = "name,value\n"
	sheet := sheetWith(textCell("secret"))
	for i, c := range []struct{ data, want string }{
		{" \n", "empty"},
		{"wifi,secret\n", "headings"},
		{"name,value,Value\n", "row 1: two columns are headed “value”"},
		{head + "a,b\n\nwifi,\"secret\nc,d\n", "row 4: a cell begins with a quote"},
		{head + "wifi,\"secret\"s\nc,\"d\"\n", "row 2: a cell begins with a quote"},
		{head + "wifi,secret\xe9\n", "line 2 is not UTF-8"},
		{"\ufeff" + head + "wifi,secret\xe9\n", "line 2 is not UTF-8"},
		{"n\x00a\x00m\x00e\x00", "byte-order mark"},
		{`{"encrypted":true,"passwordProtected":true,"data":"2.secret"}`, "encrypted"},
		{`{"encrypted":true,"items":[{"name":"2.secret"}]}`, "encrypted"},
		{"{\"items\":[\n{\"name\":secret}]}", "line 2: the JSON is damaged"},
		{`{"items":[{"login":"secret"}]}`, "line 1: the JSON is damaged"},
		{`{"secret":1}`, "not an export"},
		{`<?xml version="1.0"?><secret>`, "XML is damaged"},
		{`<KeePassFile><Root><Group><Entry><String><Value Protected="True"/></String></Entry></Group></Root></KeePassFile>`, "encrypted"},
		{"\x03\xd9\xa2\x9a\x67\xfb\x4b\xb5", "KeePass database"},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted workbook"},
		{claiming(zip.FileHeader{Name: "export.data", Flags: 1}), "encrypted"},
		{claiming(zip.FileHeader{Name: "export.data", UncompressedSize64: 1 << 40}), "would unpack to over the limit"},
		{claiming(zip.FileHeader{Name: "export.data", UncompressedSize64: 2}), "damaged"},
		{zipped("content.xml", "secret"), "not an .xlsx"},
		{workbook("", sheet)[:200], "cut short"},
		{workbook("", sheet, sheet), "“Sheet1” and “Sheet2” both"},
		{workbook("", sheetWith(`<c r="XFD7"><v>1</v></c>`)), "limit of 100 columns"},
		{workbook("", strings.Repeat("<row/>", 1_000_001)), "limit of 1000000"},
		{`{"items":[` + strings.Repeat("{},", 500_001) + `]}`, "limit of 1000000"},
		{head + strings.Repeat(",", 1_000_001), "limit of 1000000"},
		{head + strings.Repeat("a,b\n", 10_001), "limit of 10000"},
		{head + "a," + strings.Repeat("b", 4<<20+1), "limit of 4 MiB"},
		{strings.Repeat("a", factfile.MaxSize+1), "limit of 32 MiB"},
	} {
		_, err := factfile.Parse([]byte(c.data), factfile.Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("case %d gave %v, want %q", i, err, c.want)
		}
	}
}

func TestALoginThatIsAMailAddressIsNotScreened(t *testing.T) {
	const export = "name,url,username,password\nShop,,ann@example.org,a@b.c\nBank,,48211907,secret\n"
	file, err := factfile.Parse([]byte(export), factfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var unscreened []string
	for _, row := range file.Rows {
		if row.Screen == "never" {
			unscreened = append(unscreened, row.Name)
		}
	}
	if len(file.Rows) != 4 || !slices.Equal(unscreened, []string{"Shop username"}) {
		t.Errorf("of %d facts, %q are not screened", len(file.Rows), unscreened)
	}
}
