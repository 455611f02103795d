package config

import (
	"strings"
	"testing"
)

func TestDecodeTOMLNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"# café\r\nconsole = “off”\r\n": "line 2: U+201C '“' cannot stand here",
		"console =\u00a0\"off\"\n":      "line 1: U+00A0 cannot stand here",
		"console = \"off\"\rshare = ''": "line 1: it has a carriage return",
		`share = "C:\Users\alice"`:      "in single quotes",
		`share = "C:\share"`:            "in single quotes",
		`listen = "a"`:                  "line 1: the value is of the wrong kind",
		"console =":                     "line 1: ",
	} {
		if err := DecodeTOML(text, new(Settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
