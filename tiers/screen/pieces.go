package screen

import (
	"iter"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	// gram is the length of the longest piece. So many letters seldom agree by
	// chance, so a piece of this length need not start or end with a word.
	gram = 32

	// stride is the distance between the grams of a long value. It trades the
	// number of fingerprints against the shortest quotation that is sure to be
	// found, which is gram+stride-1.
	stride = 8

	// minSentence leaves out sentences that anyone might write, such as "Thank
	// you very much".
	minSentence = 20
)

var (
	// A line break may end a sentence or only wrap it, so a value is cut both ways.
	sentenceEnd = regexp.MustCompile(`[.!?]["'”’)]*\s|[。।؟]|\n\s*\n`)
	clauseEnd   = regexp.MustCompile(`[.:]["'”’)]*\s|[!?;。।؟\n]`)

	// A code is a word such as a passport number, if it has a digit. A number
	// may be in groups, as a card's is, and has more digits than a date.
	code   = regexp.MustCompile(`[0-9A-Za-z]{8,}`)
	number = regexp.MustCompile(`\d(?:[ ().-]{0,2}\d){8,}`)
)

// pieces yields the folded runs of value that each give it away. A piece is
// valid only until the next.
func pieces(value string) iter.Seq[[]rune] {
	return func(yield func([]rune) bool) {
		var f folded
		f.fold([]byte(value))
		if len(f.runes)-f.tails < MinLength {
			return
		}
		last := max(len(f.runes)-gram, 0)
		for start := 0; start < last+stride; start += stride {
			if !yield(head(f.runes[min(start, last):])) {
				return
			}
		}
		value := norm.NFKC.String(value) // so that the patterns see full-width forms
		for _, sentence := range sentences(value) {
			f.fold([]byte(sentence))
			if weight(f.runes) >= minSentence && !yield(head(f.runes)) {
				return
			}
		}
		for _, token := range tokens(value) {
			f.fold([]byte(token))
			if !yield(head(f.runes)) {
				return
			}
		}
	}
}

// head returns as much of runes as one fingerprint can stand for.
func head(runes []rune) []rune { return runes[:min(len(runes), gram)] }

func sentences(value string) []string {
	return append(sentenceEnd.Split(value, -1), clauseEnd.Split(value, -1)...)
}

// weight is the length of runes, where an ideograph says as much as two letters.
func weight(runes []rune) int {
	n := len(runes)
	for _, r := range runes {
		if isIdeograph(r) {
			n++
		}
	}
	return n
}

// tokens returns the codes and numbers in value, which are secret by themselves.
func tokens(value string) []string {
	found := number.FindAllString(value, -1)
	for _, word := range code.FindAllString(value, -1) {
		if strings.ContainsAny(word, "0123456789") {
			found = append(found, word)
		}
	}
	return found
}
