package screen

import (
	"slices"

	"agentd/protocol"
)

// Quotes returns the fingerprints by which a text is known when it is passed on word for word, whole or by the
// sentence. There are too many texts for an [Index]: store these, add them to a [Filter], and look up the
// [Findings.Quotes] that pass it.
//
// A sentence is known whatever its digits, so that "The PIN is 4821" confirms no guess. One that is
// only a number cannot be, and is returned among numbers, to be guarded as a value.
func Quotes(key protocol.Key, text string) (list []Fingerprint, numbers []string) {
	c := cutter{hasher: newHasher(key), folded: newFolded(text)}
	c.codes(c.addCode)
	var sentences []span
	c.sentences(func(s span) {
		if letters, _ := c.classes(s); letters {
			sentences = append(sentences, s)
		} else if n := len(c.letters(s)); n >= minPiece && n < longGram {
			numbers = append(numbers, string(c.written(s)))
		}
	})
	c.blankDigits()
	for _, s := range sentences {
		c.cutQuote(s)
	}
	if len(c.pieces) == 0 && len(sentences) > 1 {
		c.cutQuote(c.all())
	}
	for _, p := range c.pieces {
		list = append(list, p.fingerprint)
	}
	slices.Sort(list)
	return slices.Compact(list), numbers
}

// blankDigits makes every digit a zero.
func (f *folded) blankDigits() {
	for i, r := range f.runes {
		if r <= '9' {
			f.runes[i] = '0'
		}
	}
}

func (c *cutter) cutQuote(s span) {
	runes := c.letters(s)
	if len(runes) < longGram {
		if c.confides(s) {
			c.add(runes, asWords)
		}
		return
	}
	for start := 0; start < len(runes); start += longGram {
		if piece := head(runes[min(start, len(runes)-longGram):]); slices.Max(piece) > '9' {
			c.add(piece, anywhere)
		}
	}
}

// confides reports whether a short sentence says enough to be somebody's own: not "Yes", "Tuesday" or "See you later".
func (f *folded) confides(s span) bool {
	words := f.words[s.first:s.end]
	saying := 0
	for _, w := range words {
		if w.is(sensitive|private) || w.class != digit && w.rank == rare && w.length() >= minPiece {
			return true
		}
		if w.rank != filler && !w.is(courtesy) {
			saying++
		}
	}
	return saying >= 2 || len(words) >= 3 && !f.courteous(s)
}
