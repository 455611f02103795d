package screen

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// unescape undoes JSON, \x and percent escapes in place, and reports whether
// there were any. What is not a well-formed escape stays as it is.
func unescape(text []byte) (_ []byte, changed bool) {
	if bytes.IndexByte(text, '\\') < 0 && bytes.IndexByte(text, '%') < 0 {
		return text, false
	}
	out := text[:0] // never overtakes rest, since an escape is longer than what it means
	for rest := text; len(rest) > 0; {
		size := 1
		if rest[0] == '\\' || rest[0] == '%' {
			out, size = appendEscape(out, rest)
		} else {
			out = append(out, rest[0])
		}
		rest = rest[size:]
	}
	return out, len(out) < len(text)
}

// appendEscape appends the meaning of the escape that starts text, or else the
// first byte, and returns how many bytes it read.
func appendEscape(out, text []byte) (_ []byte, size int) {
	if b, ok := hexAfter(text, `%`, 2); ok {
		return append(out, byte(b)), len(`%00`)
	}
	// One \x before a long run is a prefix, as PostgreSQL writes it.
	_, run := hexAfter(text, `\x`, minHex)
	if b, ok := hexAfter(text, `\x`, 2); ok && !run {
		return append(out, byte(b)), len(`\x00`)
	}
	if r, ok := hexAfter(text, `\u`, 4); ok {
		size = len(`\u0000`)
		low, _ := hexAfter(text[size:], `\u`, 4)
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			r, size = pair, 2*size
		}
		return utf8.AppendRune(out, r), size
	}
	if len(text) > 1 && text[0] == '\\' {
		if i := bytes.IndexByte([]byte(`"\/bfnrt`), text[1]); i >= 0 {
			return append(out, "\"\\/\b\f\n\r\t"[i]), len(`\n`)
		}
	}
	return append(out, text[0]), 1
}

// hexAfter reads a number of so many hex digits, if text starts with prefix.
func hexAfter(text []byte, prefix string, digits int) (n rune, ok bool) {
	if len(text) < len(prefix)+digits || string(text[:len(prefix)]) != prefix {
		return 0, false
	}
	for _, b := range text[len(prefix):][:digits] {
		if hexDigits[b] == noDigit {
			return 0, false
		}
		n = n<<4 | rune(hexDigits[b])
	}
	return n, true
}
