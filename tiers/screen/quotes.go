package screen

import (
	"slices"

	"agentd/protocol"
)

// Quotes returns the fingerprints by which a text is known when it is passed on word for word, whole or by the
// sentence. There are too many texts for an [Index]: store these, add them to a [Filter], and look up the
// [Findings.Quotes] that pass it.
func Quotes(key protocol.Key, text string) []Fingerprint {
	c := cutter{hasher: newHasher(key), folded: newFolded(text)}
	c.sentences(c.cutQuote)
	if len(c.pieces) == 0 && len(c.words) > 0 {
		c.cutQuote(c.all())
	}
	c.codes(c.addCode)
	list := make([]Fingerprint, len(c.pieces))
	for i, p := range c.pieces {
		list[i] = p.fingerprint
	}
	slices.Sort(list)
	return slices.Compact(list)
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
		c.add(head(runes[min(start, len(runes)-longGram):]), anywhere)
	}
}

// confides reports whether a short sentence says enough to be somebody's own: not "Yes", "Tuesday" or "See you later".
func (f *folded) confides(s span) bool {
	words := f.words[s.first:s.end]
	saying := 0
	for _, w := range words {
		if w.is(sensitive|private) || w.rank == rare && w.length() >= minPiece {
			return true
		}
		if w.rank != filler && !w.is(courtesy) {
			saying++
		}
	}
	return saying >= 2 || len(words) >= 3 && !f.courteous(s)
}
