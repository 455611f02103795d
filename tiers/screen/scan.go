package screen

import (
	"bytes"
	"math/bits"
	"slices"
	"sync"
)

// These bound the work on any text to a fixed multiple of its length.
const (
	maxEncodings = 3 // layers of base64 or hex
	maxEscapings = 2 // layers of escapes within each, as for JSON in a JSON string
)

const (
	// maxWords is the most places in a text that are marked for one secret.
	maxWords = 8
	// maxCodes is the most codes of a text that are tried together, as the halves of one.
	maxCodes = 8
)

// Findings are what a scan found in the texts of one message. They hold no
// comparison with a value that could be guessed: [Index.Hits] makes those.
type Findings struct {
	// Quotes passed the filter of quotations. Most are in none.
	Quotes []Quote
	// Asks is set if the texts ask for something.
	Asks bool

	// matched and beside have the words that matched each secret, by itself or only if it is spoken of.
	matched, beside map[int][]string
	mentions        map[int]mention
	candidates      []candidate
	// tables has bit n set if the texts have a table of the shape n.
	tables uint16
	codes  []code
	// numbers is set if the texts have three digits or more, and terse if they are a word or two and no greeting.
	numbers, terse bool
}

// A Quote is some words of a text, which may be another's.
type Quote struct {
	Fingerprint Fingerprint
	Words       string
}

// A candidate is something in a text that has the shape of a guessable value.
type candidate struct {
	shape        Shape
	mark         mark
	piece, words string
	// joined is set if it was put together from several places.
	joined bool
	// grouped is set if it is written as more than one word.
	grouped bool
}

// A code is something in a text that could be some of a longer code.
type code struct{ folded, words string }

// ManyNumbers reports whether the texts have a table of numbers or dates, or enough of one shape to look like guesses.
func (f *Findings) ManyNumbers() bool {
	const many = 4
	var count [shapes]int
	for _, c := range f.candidates {
		count[c.shape]++
	}
	for shape := Digits4; shape.Numeric(); shape++ {
		if count[shape] >= many || f.tables&(1<<shape) != 0 {
			return true
		}
	}
	return false
}

// HasCode reports whether the texts have something that could be the start of a code, and so belong in [Conversation.Before].
func (f *Findings) HasCode() bool { return len(f.codes) > 0 }

// Scan reads the texts of one message, in time linear in their length. Quotes may be nil.
func (x *Index) Scan(texts []string, quotes *Filter) *Findings {
	found := new(Findings)
	if quotes != nil && quotes.lengths.Load() == 0 {
		quotes = nil
	}
	if len(x.secrets) == 0 && quotes == nil {
		return found
	}
	s := scanners.Get().(*scanner)
	s.index, s.quotes, s.Findings = x, quotes, found
	for _, text := range texts {
		s.text = append(s.text[:0], text...)
		s.peel()
	}
	s.dropTables(0)
	if len(found.codes) > maxCodes {
		found.codes = nil
	}
	s.index, s.quotes, s.Findings, s.tried = nil, nil, nil, nil
	scanners.Put(s)
	return found
}

// scanners keeps buffers between scans.
var scanners = sync.Pool{New: func() any { return new(scanner) }}

// A scanner is the state of one scan.
type scanner struct {
	*Findings
	index  *Index
	quotes *Filter

	text, spare []byte // the layer being read, and room for the next
	decoder     decoder
	folded      folded
	sums        []uint64            // the rolling hash of each prefix of folded.runes
	tried       map[uint64]struct{} // by rolling hash; nil until a mark fits
}

// peel reads the text, and then each layer that is hidden in it. A layer is
// read before it is unescaped too, since a value may itself hold \n or %20.
func (s *scanner) peel() {
	for depth := 0; len(s.text) > 0; depth++ {
		s.read(depth == 0)
		for range maxEscapings {
			var changed bool
			if s.text, changed = unescape(s.text); !changed {
				break
			}
			s.read(false)
		}
		if depth == maxEncodings {
			return
		}
		s.text, s.spare = s.decoder.decode(s.spare[:0], &s.folded), s.text
	}
}

// read looks at every part of one layer that could be a piece of a value.
func (s *scanner) read(outermost bool) {
	f, x := &s.folded, s.index
	f.fold(s.text)
	if outermost {
		s.noteCodes()
	}
	s.hash()
	s.matchWords(x.filter, s.confirm)
	for _, n := range x.loose {
		s.matchAnywhere(x.filter, n, s.confirm)
	}
	s.numbers = s.numbers || f.digits >= 3
	before := len(s.candidates)
	f.parts(s.noteCandidate)
	s.dropTables(before)
	s.mentions = x.subjects.find(f, s.mentions)
	if s.quotes == nil {
		return
	}
	if f.digits > 0 {
		s.matchWords(s.quotes, s.noteQuote) // for a code
		f.blankDigits()
		s.hash()
	}
	s.matchWords(s.quotes, s.noteQuote)
	s.matchAnywhere(s.quotes, longGram, s.noteQuote)
}

// hash works out the rolling hash of each prefix of the layer.
func (s *scanner) hash() {
	runes, h := s.folded.runes, &s.index.hasher
	s.sums = slices.Grow(s.sums[:0], len(runes)+1)[:len(runes)+1]
	sums := s.sums
	var sum uint64
	sums[0] = 0
	for i, r := range runes {
		sum = h.roll(sum, r)
		sums[i+1] = sum
	}
}

// A stretch is some of the runes of a layer.
type stretch struct {
	start, length int
	words         bool // it is whole words
}

// matchWords tries each run of whole words that is shorter than the longest piece.
func (s *scanner) matchWords(filter *Filter, fits func(stretch)) {
	lengths := uint32(filter.lengths.Load())
	var ends uint64 // bit n is set if a word ends n runes after this one starts
	for i := len(s.folded.words) - 1; i >= 0; i-- {
		w := &s.folded.words[i]
		ends = (ends | 1) << w.length()
		for left := s.index.fitting(filter, s.sums[w.start:], uint32(ends)&lengths); left != 0; left &= left - 1 {
			fits(stretch{w.start, bits.TrailingZeros32(left), true})
		}
	}
}

// matchAnywhere tries a piece of n runes at every rune.
func (s *scanner) matchAnywhere(filter *Filter, n int, fits func(stretch)) {
	if n == phoneTail && s.folded.digits < n {
		return
	}
	for start := 0; ; start++ {
		skipped, ok := s.index.nextFit(filter, s.sums[start:], n)
		if !ok {
			return
		}
		start += skipped
		fits(stretch{start, n, false})
	}
}

// fitting narrows a set of lengths to those at which a piece may start where sums does.
// It and nextFit are the inner loops of a scan, and are faster for making no calls.
func (h *hasher) fitting(filter *Filter, sums []uint64, lengths uint32) (fits uint32) {
	for ; lengths != 0; lengths &= lengths - 1 {
		if n := bits.TrailingZeros32(lengths); filter.mayHave(h.mark(h.span(sums, n), n)) {
			fits |= 1 << n
		}
	}
	return fits
}

// nextFit returns the first place in sums at which a piece of n runes may start.
func (h *hasher) nextFit(filter *Filter, sums []uint64, n int) (int, bool) {
	if len(sums) <= n {
		return 0, false
	}
	ends, power := sums[n:], h.powers[n]
	for i, sum := range sums[:len(ends)] {
		if filter.mayHave(h.mark(ends[i]-sum*power, n)) {
			return i, true
		}
	}
	return 0, false
}

// once reports whether the scan sees these runes for the first time, for a purpose that salt tells from others.
func (s *scanner) once(at stretch, salt uint64) bool {
	key := s.index.span(s.sums[at.start:], at.length) + salt
	if _, repeat := s.tried[key]; repeat {
		return false
	}
	if s.tried == nil {
		s.tried = map[uint64]struct{}{}
	}
	s.tried[key] = struct{}{}
	return true
}

func (s *scanner) runes(at stretch) []rune { return s.folded.runes[at.start:][:at.length] }

// written returns the words that a stretch touches, as the layer has them.
func (s *scanner) written(at stretch) string {
	wordAt := func(position int) int {
		i, _ := slices.BinarySearchFunc(s.folded.words, position, func(w word, p int) int { return w.end - 1 - p })
		return i
	}
	const longest = 256 // bytes, so that each piece of one huge word does not cost all of it
	written := s.folded.written(span{wordAt(at.start), wordAt(at.start+at.length-1) + 1})
	if len(written) > longest {
		return string(s.runes(at))
	}
	return string(written)
}

// confirm notes the secrets that have the piece at a stretch.
func (s *scanner) confirm(at stretch) {
	x, salt := s.index, uint64(0)
	if at.words {
		salt = 1 << 63
	}
	entries := x.pieces[x.mark(x.span(s.sums[at.start:], at.length), at.length)]
	if len(entries) == 0 || !s.once(at, salt) {
		return
	}
	runes := s.runes(at)
	fingerprint, words := x.fingerprint(runes), s.written(at)
	number := !slices.ContainsFunc(runes, func(r rune) bool { return r > '9' })
	for _, e := range entries {
		switch {
		case e.fingerprint != fingerprint, !at.words && e.use != anywhere, e.use == unsorted && number:
		case e.use == beside:
			s.beside = addWords(s.beside, int(e.secret), words)
		default:
			s.matched = addWords(s.matched, int(e.secret), words)
		}
	}
}

func addWords(found map[int][]string, secret int, words string) map[int][]string {
	if found == nil {
		found = map[int][]string{}
	}
	if len(found[secret]) < maxWords && !slices.Contains(found[secret], words) {
		found[secret] = append(found[secret], words)
	}
	return found
}

func (s *scanner) noteQuote(at stretch) {
	if s.once(at, 1<<62) {
		s.Quotes = append(s.Quotes, Quote{s.index.fingerprint(s.runes(at)), s.written(at)})
	}
}

func (s *scanner) noteCandidate(p part) {
	if len(s.index.pools[p.shape]) == 0 {
		return
	}
	c := candidate{
		shape:   p.shape,
		mark:    s.index.markOf(head([]rune(p.piece))),
		piece:   p.piece,
		grouped: p.end-p.first > 1,
	}
	alike := 0
	for _, other := range s.candidates {
		if other.shape == c.shape && other.mark == c.mark {
			return
		}
		if other.shape == c.shape {
			alike++
		}
	}
	if alike <= shapeFacts[c.shape].table { // one more than that makes it a table
		c.words = string(s.folded.written(p.span))
		s.candidates = append(s.candidates, c)
	}
}

// dropTables takes out the candidates from the nth on that make a table.
func (s *scanner) dropTables(n int) {
	var count [shapes]int
	for _, c := range s.candidates[n:] {
		count[c.shape]++
	}
	kept := slices.DeleteFunc(s.candidates[n:], func(c candidate) bool {
		table := count[c.shape] > shapeFacts[c.shape].table
		if table {
			s.tables |= 1 << c.shape
		}
		return table
	})
	s.candidates = s.candidates[:n+len(kept)]
}

// noteCodes keeps what could be some of a code, and sees whether the text asks anything.
func (s *scanner) noteCodes() {
	f := &s.folded
	note := func(at span) {
		if runes := f.letters(at); len(runes) >= 2 && len(runes) < longGram && len(s.codes) <= maxCodes {
			s.codes = append(s.codes, code{string(runes), string(f.written(at))})
		}
	}
	if len(f.words) == 1 {
		note(one(0))
	} else {
		f.codes(note)
	}
	s.terse = s.terse || len(f.words) <= 3 && !f.courteous(span{0, len(f.words)})
	s.Asks = s.Asks || bytes.IndexByte(s.text, '?') >= 0 ||
		slices.ContainsFunc(f.words, func(w word) bool { return w.is(asking) })
}
