package screen

import (
	"math/bits"
	"slices"
	"sync"
)

// These bound the work on any text to a fixed multiple of its length.
const (
	maxEncodings = 3 // layers of base64 or hex
	maxEscapings = 2 // layers of escapes within each, as for JSON in a JSON string
)

// Scan returns the values that text gives away, as ascending indexes into those
// given to [NewIndex], or nil. It takes time linear in the length of text.
func (x *Index) Scan(text string) []int {
	if x.values == 0 {
		return nil
	}
	s := scanners.Get().(*scanner)
	s.index = x
	s.text = append(s.text[:0], text...)
	s.peel()
	found := s.result()
	s.index, s.found, s.tried = nil, nil, nil
	scanners.Put(s)
	return found
}

// scanners keeps buffers between scans, so that a clean text allocates nothing.
var scanners = sync.Pool{New: func() any { return new(scanner) }}

// A scanner is the state of one scan.
type scanner struct {
	index       *Index
	text, spare []byte // the layer being read, and room for the next
	decoder     decoder
	folded      folded
	sums        []uint64 // the rolling hash of each prefix of folded.runes

	// Both are nil until a hint fits.
	found []bool              // by value
	tried map[uint64]struct{} // by rolling hash
}

// peel matches the text, and then each layer that is hidden in it. A layer is
// matched before it is unescaped too, since a value may itself hold \n or %20.
func (s *scanner) peel() {
	for depth := 0; len(s.text) > 0; depth++ {
		s.match()
		for range maxEscapings {
			var changed bool
			if s.text, changed = unescape(s.text); !changed {
				break
			}
			s.match()
		}
		if depth == maxEncodings {
			return
		}
		s.text, s.spare = s.decoder.decode(s.spare[:0], s.text), s.text
	}
}

// match looks up every part of the text that could be a piece of a value.
func (s *scanner) match() {
	s.folded.fold(s.text)
	s.sums = slices.Grow(s.sums[:0], len(s.folded.runes)+1)[:len(s.folded.runes)+1]
	x, sums := s.index, s.sums
	var sum uint64
	sums[0] = 0
	for i, r := range s.folded.runes {
		sum = x.roll(sum, r)
		sums[i+1] = sum
	}
	s.matchWords()
	s.matchGrams()
}

// matchWords tries each run of whole words that is shorter than a gram.
func (s *scanner) matchWords() {
	edges := s.folded.edges
	var ends uint64 // bit n is set if a word ends n runes after start
	for i := len(edges) - 2; i >= 0; i-- {
		start := edges[i]
		ends = (ends | 1) << (edges[i+1] - start)
		sums := s.sums[start:]
		for fits := s.index.fitting(sums, uint32(ends)); fits != 0; fits &= fits - 1 {
			n := bits.TrailingZeros32(fits)
			s.confirm(s.folded.runes[start:][:n], s.index.span(sums, n))
		}
	}
}

// matchGrams tries a gram at every rune.
func (s *scanner) matchGrams() {
	x := s.index
	for start := range len(s.sums) - gram {
		if sum := x.span(s.sums[start:], gram); x.tables[gram].mayHave(x.hint(sum)) {
			s.confirm(s.folded.runes[start:][:gram], sum)
		}
	}
}

// confirm notes the values that have piece, whose rolling hash is sum. The HMAC
// is the dear part, so it is spent neither on a repeat nor on a value already found.
func (s *scanner) confirm(piece []rune, sum uint64) {
	if _, repeat := s.tried[sum]; repeat {
		return
	}
	entries := s.index.tables[len(piece)].withHint(s.index.hint(sum))
	if len(entries) == 0 {
		return
	}
	if s.found == nil {
		s.found, s.tried = make([]bool, s.index.values), map[uint64]struct{}{}
	}
	s.tried[sum] = struct{}{}
	if !slices.ContainsFunc(entries, func(e entry) bool { return !s.found[e.value] }) {
		return
	}
	fingerprint := s.index.fingerprint(piece)
	for _, e := range entries {
		if e.fingerprint == fingerprint {
			s.found[e.value] = true
		}
	}
}

func (s *scanner) result() (values []int) {
	for value, found := range s.found {
		if found {
			values = append(values, value)
		}
	}
	return values
}
