package runtimes

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/titanous/json5"
)

// json5Token matches a comment or a string, and else a bare key with its colon.
var json5Token = regexp.MustCompile(
	`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|([A-Za-z_$][\w$]*)(\s*:)`,
)

// respell turns JSON5's bare keys and single quotes into JSON, so that a [document] can edit the text.
// Each becomes a string that nobody writes, all in escapes, by which back turns it into what it was.
func respell(text string) (_ string, back *strings.Replacer) {
	var pairs []string
	respelled := json5Token.ReplaceAllStringFunc(text, func(token string) string {
		var value, spelling string
		switch match := json5Token.FindStringSubmatch(token); {
		case match[1] != "":
			spelling = escaped(match[1], `\u%04x`) + match[2]
		case token[0] == '\'' && json5.Unmarshal([]byte(token), &value) == nil:
			spelling = escaped(value, `\u%04X`)
		default:
			return token
		}
		if spelling != `""` && !strings.Contains(text, spelling) {
			pairs = append(pairs, spelling, token)
		}
		return spelling
	})
	return respelled, strings.NewReplacer(pairs...)
}

func escaped(value, format string) string {
	var spelling strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		fmt.Fprintf(&spelling, format, unit)
	}
	return `"` + spelling.String() + `"`
}

// editAsJSON5 has [Plan.document] take the file at path for JSON5.
func (p *Plan) editAsJSON5(path string) error {
	text, mark, err := readSettings(path)
	if err != nil {
		return err
	}
	respelled, back := respell(text)
	d, err := parseDocument(path, respelled, mark)
	if err != nil {
		return err
	}
	d.respelled = back
	p.documents = map[string]*document{path: d}
	return nil
}
