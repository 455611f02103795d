package screen

import (
	"bytes"
	"unicode"
)

// codes calls found with each stretch of f that could be a code or some of one: tokens with
// digits in them, and short ones in capitals beside those, as in "GB29 NWBK 6016".
func (f *folded) codes(found func(span)) {
	for i := 0; i < len(f.words); i++ {
		if f.words[i].class != digit {
			continue
		}
		if f.clock(i) {
			i++
			continue
		}
		code := one(i)
		for f.glued(code.first) && f.words[code.first-1].class == letter || f.inCode(code.first-1, code.first) {
			code.first--
		}
		for f.glued(code.end) && f.words[code.end].class != solo || f.inCode(code.end, code.end) {
			code.end++
		}
		if !f.measure(code) {
			found(code)
		}
		i = code.end - 1
	}
}

// inCode reports whether word i carries a code on, across the gap before word next.
func (f *folded) inCode(i, next int) bool {
	w := f.at(i)
	if w.class != digit && (w.class != letter || w.length() > 4) || !f.follows(next, "-/.()") {
		return false
	}
	if f.startsSentence(next) {
		return false
	}
	if w.class == digit {
		return i == next && !f.clock(i)
	}
	return !bytes.ContainsFunc(f.written(one(i)), unicode.IsLower) && (w.rank != filler || f.glued(i+1))
}
