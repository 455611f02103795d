// Package factfile reads facts from spreadsheets and from the exports of
// password managers, and writes them as a spreadsheet.
//
// Start with [Parse] and [Write]. A file's format is told by its content. No
// error, problem or note quotes a value.
package factfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentd/protocol"
)

// A Row is one fact as a file has it: all text, which the vault has yet to check.
type Row struct {
	// Place is where a person finds it in the file: "row 7" or "item 3".
	Place       string
	Name        string
	Value       string
	Tier        string
	Topic       string
	Emergencies string
	Source      string
	Observed    string
	Screen      string
}

// A column is one heading of a table of facts, and the field that it fills.
type column struct {
	heading string
	field   func(*Row) *string
}

// columns are read and written in this order. All but the first two are optional.
var columns = []column{
	{"name", func(r *Row) *string { return &r.Name }},
	{"value", func(r *Row) *string { return &r.Value }},
	{"tier", func(r *Row) *string { return &r.Tier }},
	{"topic", func(r *Row) *string { return &r.Topic }},
	{"emergencies", func(r *Row) *string { return &r.Emergencies }},
	{"source", func(r *Row) *string { return &r.Source }},
	{"observed", func(r *Row) *string { return &r.Observed }},
	{"screen", func(r *Row) *string { return &r.Screen }},
}

// A Remark is about one place in a file.
type Remark struct {
	Place string
	// Name is that of the row or item, where it is certain not to be a value.
	Name string
	Why  string
}

// A File is what was read.
type File struct {
	// Format names it for a person: "a Bitwarden export".
	Format string
	Rows   []Row
	// Skipped are the rows and items that give no fact.
	Skipped []Remark
	// Problems are those that cannot be read for certain. With any, nothing may be imported.
	Problems []Remark
	// Notes say what else of the file is left out.
	Notes []string
}

// Options are the choices of whoever imports.
type Options struct {
	// NumberRepeats tells rows of one name apart by a number. Otherwise they
	// keep that name, for the vault to refuse.
	NumberRepeats bool
}

// Parse reads a file of any format that this package knows.
func Parse(data []byte, o Options) (File, error) {
	if len(data) > MaxSize {
		return File{}, protocol.Refused.Errorf("the file is over the limit of %d MiB", MaxSize>>20)
	}
	b := newBuilder(o)
	if err := b.read(data); err != nil {
		return File{}, err
	}
	if err := b.checkLimits(); err != nil {
		return File{}, err
	}
	return b.File, nil
}

const encrypted = "is encrypted; export it again without encryption, and delete that file afterwards"

// unreadable lists the files that people are likely to try, by how they begin.
var unreadable = []struct{ start, why string }{
	{"\x03\xd9\xa2\x9a", "this is a KeePass database, which is encrypted; export it from KeePassXC as XML or CSV"},
	{"\xd0\xcf\x11\xe0", "this is an encrypted workbook or an old .xls; save it as .xlsx or CSV, with no password"},
	{"age-encryption.org/", "the file " + encrypted},
	{"-----BEGIN PGP MESSAGE", "the file " + encrypted},
	{"\x1f\x8b", "the file is compressed; unpack it first"},
	{"%PDF-", "this is a PDF, which has no table to read; export as CSV instead"},
}

func (b *builder) read(data []byte) error {
	for _, kind := range unreadable {
		if bytes.HasPrefix(data, []byte(kind.start)) {
			return protocol.Invalid.Errorf("%s", kind.why)
		}
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return b.readArchive(data)
	}
	text, err := decode(data)
	if err != nil {
		return err
	}
	switch start := bytes.TrimSpace(text); {
	case len(start) == 0:
		return protocol.Invalid.Errorf("the file is empty")
	case bytes.HasPrefix(start, []byte("{")):
		return b.readJSON(text)
	case bytes.HasPrefix(start, []byte("<?xml")), bytes.HasPrefix(start, []byte("<KeePassFile")):
		return b.readKeePass(text)
	default:
		return b.readDelimited(string(text))
	}
}

// decode goes by the byte-order mark alone. To guess at another encoding would
// change a password without a sign.
func decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, protocol.Invalid.Errorf(
			"the file is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as “CSV UTF-8” or .xlsx",
		)
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, protocol.Invalid.Errorf("line %d is not UTF-8; save the file as “CSV UTF-8” or .xlsx", number)
		}
	}
	return text, nil
}

// checkLimits refuses what would not fit even an empty vault.
func (b *builder) checkLimits() error {
	if len(b.Rows) > protocol.MaxFacts {
		return protocol.Refused.Errorf("the file has more facts than a vault's limit of %d", protocol.MaxFacts)
	}
	size := 0
	for _, row := range b.Rows {
		size += len(row.Value)
	}
	if size > protocol.MaxVault {
		return protocol.Refused.Errorf("the file's values are over a vault's limit of %d MiB", protocol.MaxVault>>20)
	}
	return nil
}

func rowPlace(number int) string  { return fmt.Sprint("row ", number) }
func itemPlace(number int) string { return fmt.Sprint("item ", number) }
