package screen

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// A span is the words from first up to, but not including, end.
type span struct{ first, end int }

func one(i int) span { return span{i, i + 1} }

// letters returns the folded form of s.
func (f *folded) letters(s span) []rune { return f.runes[f.words[s.first].start:f.words[s.end-1].end] }

// written returns s as the source has it.
func (f *folded) written(s span) []byte { return f.source[f.words[s.first].from:f.words[s.end-1].to] }

// at returns word i, or a word of no class if there is none.
func (f *folded) at(i int) word {
	if i < 0 || i >= len(f.words) {
		return word{}
	}
	return f.words[i]
}

// before returns what stands between word i and the one before it.
func (f *folded) before(i int) []byte {
	from := f.words[i].from
	return f.source[min(f.at(i-1).to, from):from]
}

// follows reports whether there is a word i with only some of marks, and spaces, between it and the one before.
func (f *folded) follows(i int, marks string) bool {
	if i <= 0 || i >= len(f.words) {
		return false
	}
	visible := 0
	for _, r := range string(f.before(i)) {
		switch {
		case unicode.IsSpace(r), invisible(r):
		case bytes.ContainsRune([]byte(marks), r):
			visible++
		default:
			return false
		}
	}
	return visible <= 2
}

// invisible reports whether r takes up no room. Hangul's fillers are letters only in name.
func invisible(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.In(r, unicode.Cf, unicode.Mn) || r == 0x3164 || r == utf8.RuneError)
}

// glued reports whether there is a word i with nothing to see between it and the one before.
func (f *folded) glued(i int) bool {
	if i <= 0 || i >= len(f.words) {
		return false
	}
	between := f.before(i)
	if len(between) > 0 && between[0] < utf8.RuneSelf {
		return false
	}
	return !bytes.ContainsFunc(between, func(r rune) bool { return !invisible(r) })
}

// token returns the words from i on that read as one: those glued together, or single characters in a row.
func (f *folded) token(i int) span {
	end := i + 1
	for f.glued(end) && f.words[end].class != solo && f.words[end-1].class != solo {
		end++
	}
	if end > i+1 {
		return span{i, end}
	}
	single := func(i int) bool { return f.at(i).length() == 1 && f.words[i].class != solo }
	for single(end-1) && single(end) && !f.glued(end+1) {
		end++
	}
	if end-i < minPiece { // "a 5 p.m. start" is not spelt out
		return one(i)
	}
	return span{i, end}
}

// capital reports whether word i starts with a capital letter.
func (f *folded) capital(i int) bool {
	if f.at(i).class != letter {
		return false
	}
	r, _ := utf8.DecodeRune(f.source[f.words[i].from:])
	return unicode.IsUpper(r)
}

// properNoun reports whether word i has a capital that its place in a sentence does not explain.
func (f *folded) properNoun(i int) bool { return i > 0 && f.capital(i) && !f.startsSentence(i) }

// mayName reports whether word i has a capital, or is in a text that has none to go by.
func (f *folded) mayName(i int) bool { return f.capital(i) || !f.capital(0) }

// classes reports whether s has any letters, and any digits.
func (f *folded) classes(s span) (letters, digits bool) {
	for _, w := range f.words[s.first:s.end] {
		letters, digits = letters || w.class != digit, digits || w.class == digit
	}
	return letters, digits
}

// measure reports whether s is a number with its unit, as 10am and 500g are.
func (f *folded) measure(s span) bool {
	return s.end-s.first == 2 && f.words[s.first].class == digit && f.words[s.first+1].is(unit)
}

// guesses estimates how many it would take to find s.
func (f *folded) guesses(s span) float64 {
	const perSolo, perLetter, usualWord = 300, 26, 8
	total := 1.0
	for _, w := range f.words[s.first:s.end] {
		switch {
		case w.class == digit:
			total *= power(10, w.length())
		case w.class != letter:
			total *= perSolo
		case w.is(sensitive):
			total *= guesses[proper]
		case w.rank == rare && w.length() > usualWord: // it is several words, or none
			total *= guesses[rare] * power(10, w.length()-usualWord)
		default:
			total *= min(guesses[w.rank], power(perLetter, w.length()))
		}
	}
	return total
}

// distinctive reports whether s is too unlikely to be guessed, or to be written by chance.
func (f *folded) distinctive(s span) bool { return f.guesses(s) > distinctiveRange }

func power(base float64, n int) float64 {
	const enough = 20 // to be distinctive, in any base
	result := 1.0
	for range min(n, enough) {
		result *= base
	}
	return result
}
