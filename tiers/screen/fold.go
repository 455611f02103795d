package screen

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A class says what a rune does to the word around it.
type class uint8

const (
	gap    class = iota // is dropped, and ends the word
	letter              // continues a word of letters
	digit               // continues a word of digits
	solo                // is a word by itself, in a script written without spaces
	tail                // completes the character before it, as a vowel sign does
	accent              // is dropped, and the word goes on
)

// folded is a text reduced to what the screen compares. Stored fingerprints
// depend on its runes, so a change to them is a change of format.
type folded struct {
	source []byte
	runes  []rune // the letters and digits, in lower case and without accents
	words  []word
	last   class // of the word being read
	digits int   // how many of runes are digits
	// odd is where in source the words are that are in no list or have both letters and digits, from the first to the last.
	odd struct{ from, to int }
	hex bool // there are enough digits and short words in a row to be hex
	// from and to are where in source the character being read is.
	from, to int
}

// A word is a run of letters, or of digits.
type word struct {
	start, end int // in the runes
	from, to   int // in the source
	key        wordKey
	meaning
	class class
}

func (w word) length() int { return w.end - w.start }

func newFolded(text string) *folded {
	f := new(folded)
	f.fold([]byte(text))
	return f
}

// fold replaces what f holds with text, reusing its memory.
func (f *folded) fold(text []byte) {
	*f = folded{source: text, runes: f.runes[:0], words: f.words[:0]}
	for f.to < len(text) {
		f.from = f.to
		switch b := text[f.from]; {
		case b >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(text[f.from:])
			f.to += size
			f.decompose(r, text[f.from:f.to])
		case ascii[b].class == gap:
			f.to++
			f.last = gap
		default:
			f.addASCII(ascii[b].class)
		}
	}
	f.describe()
}

// describe looks each word up, and notes where something may be encoded.
func (f *folded) describe() {
	meanings := dictionary().meanings
	hexRun := 0
	for i := range f.words {
		w := &f.words[i]
		odd := i > 0 && f.words[i-1].to == w.from
		switch w.class {
		case letter:
			w.meaning = meanings.get(w.key)
			odd = w.rank == rare || odd && !w.is(unit)
		case digit:
			f.digits += w.length()
		default:
			continue
		}
		if odd {
			if f.odd.to == 0 {
				f.odd.from = w.from
			}
			f.odd.to = w.to
		}
		if hexRun += w.length(); w.class == letter && !odd && w.length() > 2 {
			hexRun = 0
		}
		f.hex = f.hex || hexRun >= minHex && w.class == digit
	}
}

// mayBeBase64 returns the stretch of the source that could have base64 in it, which listed words cannot be.
func (f *folded) mayBeBase64() []byte {
	const margin = 12 // for the end of a wrapped run, which may happen to be a word
	if f.odd.to == 0 {
		return nil
	}
	from, to := max(f.odd.from-margin, 0), min(f.odd.to+margin, len(f.source))
	from = bytes.LastIndexByte(f.source[:from], ' ') + 1
	if end := bytes.IndexByte(f.source[to:], ' '); end >= 0 {
		return f.source[from : to+end]
	}
	return f.source[from:]
}

// addASCII takes all the letters, or all the digits, that come next.
func (f *folded) addASCII(c class) {
	if c != f.last {
		f.begin(c)
	}
	w := &f.words[len(f.words)-1]
	runes, key := f.runes, w.key
	for _, b := range f.source[f.to:] {
		if ascii[b].class != c {
			break
		}
		r := rune(ascii[b].lower)
		runes, key = append(runes, r), key.then(r)
	}
	f.to += len(runes) - len(f.runes)
	f.runes, f.last = runes, c
	w.end, w.to, w.key = len(runes), f.to, key
}

func (f *folded) begin(c class) {
	f.words = append(f.words, word{start: len(f.runes), from: f.from, key: emptyKey, class: c})
}

// extend adds r to the last word.
func (f *folded) extend(r rune) {
	f.runes = append(f.runes, r)
	w := &f.words[len(f.words)-1]
	w.end, w.to, w.key = len(f.runes), f.to, w.key.then(r)
}

// add takes a rune that is a gap, a letter, a digit or a solo.
func (f *folded) add(r rune, c class) {
	if c != gap {
		if c != f.last || c == solo {
			f.begin(c)
		}
		f.extend(r)
	}
	f.last = c
}

// decompose adds the NFKD form of r, which text encodes. Going rune by rune
// skips the reordering of marks, which only matters to those that are dropped.
func (f *folded) decompose(r rune, text []byte) {
	if r >= firstSyllable && r <= lastSyllable {
		f.addSyllable(r)
		return
	}
	parts := norm.NFKD.Properties(text).Decomposition()
	if parts == nil {
		f.addPlain(r)
		return
	}
	// A sign such as ™ or ² must not become part of the word beside it.
	sign := !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	if sign {
		f.last = gap
	}
	for len(parts) > 0 {
		part, size := utf8.DecodeRune(parts)
		f.addPlain(part)
		parts = parts[size:]
	}
	if sign {
		f.last = gap
	}
}

// Hangul syllables decompose by arithmetic, so the NFKD tables leave them out.
const (
	firstSyllable, lastSyllable       = 0xAC00, 0xD7A3
	firstLead, firstVowel, firstFinal = 0x1100, 0x1161, 0x11A8
	vowels, finals                    = 21, 28 // one of the finals is "none"
)

func (f *folded) addSyllable(r rune) {
	n := r - firstSyllable
	f.add(firstLead+n/(vowels*finals), solo)
	f.addTail(firstVowel + n/finals%vowels)
	if final := n % finals; final > 0 {
		f.addTail(firstFinal + final - 1)
	}
}

// addTail completes the last character, unless that would let a stray mark hide
// the end of a word.
func (f *folded) addTail(r rune) {
	n := len(f.runes)
	if n == 0 || f.runes[n-1] < utf8.RuneSelf {
		return
	}
	if f.last == gap {
		f.begin(tail)
	}
	f.extend(r)
}

// addPlain adds a rune that has no decomposition.
func (f *folded) addPlain(r rune) {
	switch c := classify(r); c {
	case accent:
	case tail:
		f.addTail(r)
	case digit:
		f.add(asciiDigit(r), digit)
	case letter:
		r = lower(r)
		plain := respell(r)
		if plain == "" {
			f.add(r, letter)
		}
		for _, r := range plain {
			f.add(r, letter)
		}
	default:
		f.add(r, c)
	}
}
