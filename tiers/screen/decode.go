package screen

import "unicode/utf8"

// An alphabet gives the value of each byte as a digit, or noDigit.
type alphabet [256]byte

const noDigit = 0xFF

func newAlphabet(spellings ...string) (a alphabet) {
	for i := range a {
		a[i] = noDigit
	}
	for _, digits := range spellings {
		for value, b := range []byte(digits) {
			a[b] = byte(value)
		}
	}
	return a
}

const base62 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

var (
	base64Digits = newAlphabet(base62+"+/", base62+"-_")
	hexDigits    = newAlphabet("0123456789abcdef", "0123456789ABCDEF")
)

// An encoding says how digits make bytes.
type encoding struct {
	digits *alphabet
	bits   int // in a digit
	group  int // the digits in a whole number of bytes
	// minText is the fewest bytes of text that count when they lie among bytes
	// that are not. Fewer would let an attachment spell a short value by chance.
	minText int
}

var (
	base64Encoding = encoding{digits: &base64Digits, bits: 6, group: 4, minText: 8}
	// Words such as "be" join a run of hex, so little of one may be text.
	hexEncoding = encoding{digits: &hexDigits, bits: 4, group: 2, minText: minEncoded}
)

// A decoder collects the text that is encoded in another.
type decoder struct {
	out, raw []byte
}

// decode appends to out whatever in text is base64 or hex for more text.
func (d *decoder) decode(out []byte, text *folded) []byte {
	d.out = out
	d.findBase64(text.mayBeBase64())
	if text.hex {
		d.findHex(text.source)
	}
	return d.out
}

// readRun decodes a run from each digit that could start a group, since the
// run may have taken in the end of something else.
func (d *decoder) readRun(e *encoding, run []byte) {
	d.read(e, run, 0)
	for skip := 1; skip < e.group && (len(run)-skip)*e.bits >= 8*e.minText; skip++ {
		d.read(e, run, skip)
	}
}

// read decodes the digits in run but for the first few, and keeps what is text.
func (d *decoder) read(e *encoding, run []byte, skip int) {
	raw, digits, width := d.raw[:0], e.digits, uint(e.bits)
	var pending, bits uint
	for i, b := range run {
		switch {
		case digits[b] == noDigit, e == &hexEncoding && isHexPrefix(run[i:]):
		case skip > 0:
			skip--
		default:
			pending = pending<<width | uint(digits[b])
			if bits += width; bits >= 8 {
				bits -= 8
				raw = append(raw, byte(pending>>bits))
			}
		}
	}
	d.raw = raw
	d.keepText(raw, max(min(e.minText, len(raw)), minEncoded))
}

// keepText keeps each stretch of raw that is text and has at least so many bytes.
func (d *decoder) keepText(raw []byte, least int) {
	for len(raw) >= least {
		n := textPrefix(raw)
		if n >= least {
			d.out = append(append(d.out, raw[:n]...), ' ')
		}
		raw = raw[min(n+1, len(raw)):]
	}
}

// textPrefix returns how much of raw is UTF-8 without control characters.
func textPrefix(raw []byte) (n int) {
	for n < len(raw) {
		b, size := raw[n], 1
		if b >= utf8.RuneSelf {
			if _, size = utf8.DecodeRune(raw[n:]); size == 1 {
				break
			}
		} else if b < ' ' && b != '\t' && b != '\n' && b != '\r' {
			break
		}
		n += size
	}
	return n
}
