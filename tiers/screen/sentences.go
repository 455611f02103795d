package screen

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// sentences calls found with each sentence of f, or line, or what follows a label.
func (f *folded) sentences(found func(span)) {
	first := 0
	for i := 1; i <= len(f.words); i++ {
		if i == len(f.words) || f.startsSentence(i) {
			found(span{first, i})
			first = i
		}
	}
}

func (f *folded) startsSentence(i int) bool {
	between := f.before(i)
	switch {
	case len(between) == 0, string(between) == " ":
		return false
	case bytes.ContainsAny(between, "!?;。！？।؟"):
		return true
	case bytes.ContainsAny(between, ".:") && bytes.ContainsFunc(between, unicode.IsSpace):
		return !f.words[i-1].is(title)
	default: // a line that goes on in lower case was only wrapped
		next, _ := utf8.DecodeRune(f.source[f.words[i].from:])
		wrapped := unicode.IsLower(next) && len(bytes.TrimSpace(between)) == 0
		return bytes.ContainsRune(between, '\n') && !wrapped
	}
}
