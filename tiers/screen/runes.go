package screen

import (
	"unicode"
	"unicode/utf8"
)

// ascii spares most texts the Unicode tables. Any other byte is a gap in it.
var ascii = func() (table [256]struct {
	lower byte
	class class
}) {
	for r := range rune(utf8.RuneSelf) {
		table[r].lower = byte(unicode.ToLower(r))
		switch {
		case unicode.IsLetter(r):
			table[r].class = letter
		case unicode.IsDigit(r):
			table[r].class = digit
		}
	}
	return table
}()

// unspaced lists the scripts in which nothing marks the end of a word, or, as
// in Korean, particles are joined to it.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

// classify returns the class of a rune that has no decomposition.
func classify(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		return ascii[r].class
	case isIdeograph(r), r >= 'ぁ' && r <= 'ゖ', r >= 'ァ' && r <= 'ヺ', r == 'ー':
		return solo
	case r == 0x115F, r == 0x1160, r == 0x0640, r >= 0x02B9 && r <= 0x02FF:
		return gap // letters only in name: Hangul fillers, the Arabic tatweel, apostrophes
	case unicode.IsLetter(r):
		if r >= 0x0E00 && unicode.In(r, unspaced...) { // Thai is the first of them
			return solo
		}
		return letter
	case unicode.IsMark(r):
		// In other scripts, such as Devanagari, marks are part of the spelling.
		if unicode.In(r, unicode.Inherited, unicode.Cyrillic, unicode.Hebrew, unicode.Arabic) {
			return accent
		}
		return tail
	case unicode.IsDigit(r):
		return digit
	}
	return gap
}

// isIdeograph reports whether r is one of the Chinese characters in daily use.
func isIdeograph(r rune) bool { return r >= 0x4E00 && r <= 0x9FFF }

// asciiDigit returns the one of 0 to 9 that a digit of any script stands for.
// Unicode lays every set of digits out in order, from zero.
func asciiDigit(r rune) rune {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}

// lower goes by way of upper case, so that ς is σ and ı is i.
func lower(r rune) rune {
	if r >= 0x0590 && r < 0x10A0 { // Hebrew, Arabic and the scripts of India have no case
		return r
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// respell returns how people type a lower-case letter that NFKD leaves alone,
// or "" if it stays as it is.
func respell(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	}
	return ""
}
