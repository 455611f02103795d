package factfile

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/protocol"
)

// A jsonExport is Bitwarden's JSON, or the part of a 1PUX file that holds the items.
type jsonExport struct {
	Encrypted bool                 `json:"encrypted"`
	Items     []bitwardenItem      `json:"items"`
	Accounts  []onePasswordAccount `json:"accounts"`
}

func (b *builder) readJSON(data []byte) error {
	if bytes.Count(data, []byte(","))+bytes.Count(data, []byte("{")) > maxParts {
		return errTooManyParts
	}
	var export jsonExport
	err := json.Unmarshal(data, &export)
	switch {
	case export.Encrypted:
		return protocol.Invalid.Errorf("this Bitwarden export %s", encrypted)
	case err != nil:
		return jsonError(data, err)
	case export.Accounts != nil:
		return b.readOnePassword(export.Accounts)
	case export.Items != nil:
		return b.readBitwarden(export.Items)
	default:
		return protocol.Invalid.Errorf("this JSON is not an export of Bitwarden or 1Password")
	}
}

// jsonError gives only the place, since the library's words may quote the file.
func jsonError(data []byte, err error) error {
	offset := int64(len(data))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset = min(offset, syntax.ByteOffset)
	} else if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		offset = min(offset, meaning.ByteOffset)
	}
	return protocol.Invalid.Errorf(
		"line %d: the JSON is damaged, or is not what Bitwarden or 1Password writes; export it again",
		1+bytes.Count(data[:offset], []byte("\n")),
	)
}

// A scalar is a JSON string or number, as text. Anything else is empty.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case '"':
		return json.Unmarshal(data, (*string)(s))
	case '0':
		*s = scalar(data)
	}
	return nil
}

// properties are the members of a JSON object.
type properties map[string]scalar

// take removes the members with those names, and joins their values.
func (p properties) take(separator string, names ...string) string {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = string(p[name])
		delete(p, name)
	}
	return join(separator, values...)
}

type bitwardenItem struct {
	Name         string `json:"name"`
	Notes        string `json:"notes"`
	DeletedDate  string `json:"deletedDate"`
	ArchivedDate string `json:"archivedDate"`
	Fields       []struct {
		Name  string `json:"name"`
		Value scalar `json:"value"`
		Type  int    `json:"type"`
	} `json:"fields"`
	Login struct {
		Username string `json:"username"`
		Password string `json:"password"`
		TOTP     string `json:"totp"`
		URIs     []struct {
			URI string `json:"uri"`
		} `json:"uris"`
		Passkeys []struct{} `json:"fido2Credentials"`
	} `json:"login"`
	Card           properties `json:"card"`
	Identity       properties `json:"identity"`
	SSHKey         properties `json:"sshKey"`
	BankAccount    properties `json:"bankAccount"`
	DriversLicense properties `json:"driversLicense"`
	Passport       properties `json:"passport"`
	History        []struct{} `json:"passwordHistory"`
}

const (
	noteHistory     = "Earlier passwords are left out."
	noteAttachments = "Attached files are left out."
	notePasskeys    = "Passkeys are left out."
)

func (b *builder) readBitwarden(items []bitwardenItem) error {
	if len(items) > maxRows {
		return errTooManyRows
	}
	b.Format = bitwardenFormat
	for i, source := range items {
		b.addItem(source.item(itemPlace(i + 1)))
		if len(source.Login.Passkeys) > 0 {
			b.note(notePasskeys)
		}
		if len(source.History) > 0 {
			b.note(noteHistory)
		}
	}
	return nil
}

func (s bitwardenItem) item(place string) item {
	const tickBox = 2
	it := item{place: place, title: s.Name}
	if s.DeletedDate != "" {
		it.gone = goneDeleted
	} else if s.ArchivedDate != "" {
		it.gone = goneArchived
	}
	if len(s.Login.URIs) > 0 {
		it.address = s.Login.URIs[0].URI
	}
	it.add(labelPassword, s.Login.Password)
	it.add(labelUsername, s.Login.Username)
	it.add(labelOneTime, s.Login.TOTP)
	for _, p := range []properties{s.Card, s.Identity, s.SSHKey, s.BankAccount, s.DriversLicense, s.Passport} {
		it.addProperties(p)
	}
	for _, f := range s.Fields {
		if f.Type != tickBox {
			it.add(f.Name, string(f.Value))
		}
	}
	it.add(labelNotes, s.Notes)
	return it
}

// addProperties adds a card, an identity or the like. The parts of a name, an
// address or a date are joined, since each alone says little. Whatever else it
// has, now or in a later version, is a fact under Bitwarden's own word for it.
func (it *item) addProperties(p properties) {
	it.add("number", p.take("", "number"))
	it.add("security code", p.take("", "code"))
	if len(p["expMonth"]) == 1 {
		p["expMonth"] = "0" + p["expMonth"]
	}
	it.add("expiry date", p.take("/", "expMonth", "expYear"))
	it.add("full name", p.take(" ", "firstName", "givenName", "middleName", "lastName", "surname"))
	it.add("address", p.take(", ", "address1", "address2", "address3", "city", "state", "postalCode", "country"))
	it.add("social security number", p.take("", "ssn"))
	p.take("", "brand", "title") // “Visa” and “Mrs” are nobody's secret
	for _, name := range slices.Sorted(maps.Keys(p)) {
		it.add(spaced(name), string(p[name]))
	}
}

// spaced turns passportNumber into "passport number".
func spaced(name string) string {
	var words strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(r))
	}
	return words.String()
}
