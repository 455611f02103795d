package protocol

import (
	"strconv"
	"strings"
	"unicode"
)

// The joiners. Persian and the Indic scripts are spelt with them, and emoji are built with the second.
const nonJoiner, joiner = '\u200c', '\u200d'

func isJoiner(r rune) bool { return r == nonJoiner || r == joiner }

// printable allows a joiner only straight after something that it could join.
func printable(name string) bool {
	previous := ' '
	for _, r := range name {
		joins := isJoiner(r) && previous != ' ' && !isJoiner(previous)
		if !joins && !unicode.IsPrint(r) {
			return false
		}
		previous = r
	}
	return true
}

// Visible returns name without the characters that have no shape of their own: joiners, variation
// selectors and fillers. Names are compared in this form, so that one cannot pose as another.
func Visible(name string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII &&
			(isJoiner(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)) {
			return -1
		}
		return r
	}, name))
}

// QuoteName puts name in quotes as %q does, but leaves the joiners of a valid name to do their work.
func QuoteName(name string) string {
	if CheckName("name", name) != nil {
		return strconv.Quote(name)
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name) + `"`
}
