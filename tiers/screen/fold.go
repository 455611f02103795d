package screen

import (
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
	runes []rune // the letters and digits, in lower case and without accents
	edges []int  // where in runes each word starts, and then where the last ends
	last  class  // of the word being read
	tails int    // how many of runes are not characters of their own
}

// fold replaces what f holds with text, reusing its memory.
func (f *folded) fold(text []byte) {
	*f = folded{runes: f.runes[:0], edges: f.edges[:0]}
	for i := 0; i < len(text); {
		if b := text[i]; b < utf8.RuneSelf {
			f.add(rune(ascii[b].lower), ascii[b].class)
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		f.decompose(r, text[i:i+size])
		i += size
	}
	f.edges = append(f.edges, len(f.runes))
}

// add takes a rune that is a gap, a letter, a digit or a solo.
func (f *folded) add(r rune, c class) {
	if c != gap {
		if c != f.last || c == solo {
			f.edges = append(f.edges, len(f.runes))
		}
		f.runes = append(f.runes, r)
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
		f.edges = append(f.edges, n)
	}
	f.runes = append(f.runes, r)
	f.tails++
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
