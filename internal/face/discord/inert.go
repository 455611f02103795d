package discord

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf16"
)

// breaker is a space with no width. It keeps Discord from seeing a mention or a link.
const breaker = "\u200b"

// inert returns text as one line of at most limit units, which Discord shows as
// it stands: with no formatting, mention, link or change of direction. It must
// not begin a line, where a hyphen or a number would make a list.
func inert(text string, limit int) string {
	var b strings.Builder
	length := 0
	for _, r := range strings.Join(strings.Fields(text), " ") {
		piece := string(r)
		switch {
		case strings.ContainsRune("\\*_~`|<>[]#", r):
			piece = `\` + piece
		case r == '@':
			piece += breaker
		case r == '/':
			piece = breaker + piece
		case !unicode.IsGraphic(r) && r != '\u200c' && r != '\u200d': // scripts and emoji need the two joiners
			piece = string(unicode.ReplacementChar)
		}
		if length += units(piece); length >= limit {
			return b.String() + "…"
		}
		b.WriteString(piece)
	}
	return b.String()
}

// whole reports whether [inert] shows all of text.
func whole(text string, limit int) bool { return units(inert(text, math.MaxInt)) < limit }

// units is the length of text by the strictest way of counting characters.
func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}
