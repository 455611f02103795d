package screen

// The fewest digits that can encode a value.
const minBase64, minHex = (8*minEncoded + 5) / 6, 2 * minEncoded

// minEncoded is the fewest bytes that are looked for in base64 or hex. Ordinary words spell fewer by chance.
const minEncoded = 4

// findBase64 decodes each run of base64 digits, which may go on over line breaks.
func (d *decoder) findBase64(text []byte) {
	for i := 0; i < len(text); i++ {
		start := i
		for ; i < len(text); i++ {
			if base64Digits[text[i]] != noDigit {
				continue
			}
			n := lineBreak(text[i:])
			if n == 0 {
				break
			}
			i += n - 1
		}
		if run := text[start:i]; len(run) >= minBase64 {
			d.readRun(&base64Encoding, run)
			d.readWords(&base64Encoding, run)
		}
	}
}

// lineBreak returns the length of the line break that starts text, if one does,
// with the indentation or quoting of the next line.
func lineBreak(text []byte) (n int) {
	if text[0] != '\n' && text[0] != '\r' {
		return 0
	}
	for n < len(text) && (text[n] <= ' ' || text[n] == '>') {
		n++
	}
	return n
}

// findHex decodes each run of hex digits, which may go on over any punctuation.
func (d *decoder) findHex(text []byte) {
	start, digits := 0, 0
	for i := 0; i <= len(text); i++ {
		if i < len(text) {
			b := text[i]
			if hexDigits[b] != noDigit {
				digits++
				continue
			}
			if !isAlphanumeric(b) || i > 0 && isHexPrefix(text[i-1:]) {
				continue
			}
		}
		if digits >= minHex {
			d.readRun(&hexEncoding, text[start:i])
			d.readWords(&hexEncoding, text[start:i])
		}
		start, digits = i+1, 0
	}
}

func isHexPrefix(text []byte) bool {
	return text[0] == '0' && len(text) > 1 && (text[1] == 'x' || text[1] == 'X')
}

func isAlphanumeric(b byte) bool { return ascii[b].class != gap }

// readWords decodes each word of a run by itself, since they may have nothing
// to do with each other, as in a list or a path. It leaves out a word after a
// full line, which the run has covered, or each layer would double the work.
func (d *decoder) readWords(e *encoding, run []byte) {
	const fullLine = 60 // the narrowest that common tools wrap at
	wrapped := false
	for i := 0; i < len(run); i++ {
		start := i
		for i < len(run) && isAlphanumeric(run[i]) {
			i++
		}
		word := run[start:i]
		if len(word)*e.bits < 8*minEncoded {
			continue
		}
		if len(word) < len(run) && !wrapped {
			d.read(e, word, 0)
		}
		wrapped = len(word) >= fullLine && len(word)%e.group == 0
	}
}
