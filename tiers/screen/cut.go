package screen

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The lengths of the pieces that are found also inside a word.
const (
	// phoneTail is as much of a phone number as is the same with any prefix.
	phoneTail = 9
	// shortGram is about five words. The grams of a value do not overlap, so that knowing one is no help with the next.
	shortGram = 24
	// longGram is the longest piece. So many letters seldom agree by chance, however plain their words.
	longGram = 32
)

// unlikelyPhrase is far past the distinctive range, since the words of a sentence are not picked at random.
const unlikelyPhrase = 100 * distinctiveRange

// shortValue is the most words of a value in which a name or an unusual word is telling. In a note it is not.
const shortValue = 12

// A cutter cuts a value into the pieces that each give it away.
type cutter struct {
	hasher
	*folded
	pieces []piece
}

func (c *cutter) add(runes []rune, u use) {
	c.pieces = append(c.pieces, piece{c.fingerprint(runes), u})
}

// addPart adds p, and if that is a large sum of money, the sum as people round it.
func (c *cutter) addPart(p part) {
	c.add(head([]rune(p.piece)), use(p.shape))
	if p.shape < Digits5 || p.shape > Digits7 || !c.afterCurrency(p.first) {
		return
	}
	sum, _ := strconv.Atoi(p.piece) // it is all digits
	for _, step := range []int{int(power(10, len(p.piece)-3)), int(power(10, len(p.piece)-2))} {
		for _, rounded := range []int{sum / step * step, (sum + step/2) / step * step} {
			c.add([]rune(strconv.Itoa(rounded)), use(Round))
		}
	}
}

func (c *cutter) all() span { return span{0, len(c.words)} }

// head returns as much of runes as one fingerprint can stand for.
func head(runes []rune) []rune { return runes[:min(len(runes), longGram)] }

func (c *cutter) addWhole(u use) {
	if len(c.runes) < longGram {
		c.add(c.runes, u)
	} else if u != beside {
		c.add(head(c.runes), anywhere)
	}
}

// cut adds the value's pieces, and returns its class.
func (c *cutter) cut() Class {
	var parts []part
	c.parts(func(p part) { parts = append(parts, p) })
	password := c.password()
	if whole := slices.DeleteFunc(slices.Clone(parts), c.isNotWhole); len(whole) > 0 && !password {
		return c.cutGuessable(whole)
	}
	parts = c.tellingParts(parts)
	class := Everyday
	for _, p := range parts {
		c.addPart(p)
		// Only its capitals make a name of ordinary words, and a message may lack those.
		if p.shape != DayOfYear && (p.shape != Name || p.piece != string(c.letters(p.span))) {
			class = Guessable
		}
	}
	if !password && (!c.distinctive(c.all()) || c.isTime() || c.labelled(parts)) {
		c.cutEveryday()
		return class
	}
	c.cutCodes()
	if len(c.runes) < longGram {
		c.addWhole(asWords)
	} else if !c.cutSentences() {
		c.addWhole(anywhere)
	}
	return Distinctive
}

// password reports whether the value is letters mixed with digits or signs, of a length that makes it
// distinctive character by character: "Bella-2019", "P@ss1", and a postcode. Its words say nothing.
func (c *cutter) password() bool {
	const shortest = 5
	letters, digits := c.classes(c.all())
	signs := 0
	for _, r := range string(bytes.TrimSpace(c.source)) {
		if strings.ContainsRune("!@#$%^&*_+=", r) {
			signs++
		}
	}
	if !letters || !digits && signs == 0 || len(c.runes)+signs < shortest || c.isTime() || c.isNumber() {
		return false
	}
	if !bytes.ContainsFunc(bytes.TrimSpace(c.source), unicode.IsSpace) {
		return true
	}
	postcode := false
	c.codes(func(code span) { postcode = postcode || code == c.all() && c.glued(1) })
	return postcode
}

// isNumber reports whether the value's letters only go with one number or date: "A4471", "500mg", "PIN:4821", "14-Mar-85".
func (c *cutter) isNumber() bool {
	return !slices.ContainsFunc(c.words, func(w word) bool {
		return w.class != digit && !w.is(month) && (len(c.words) > 2 || w.length() > 1 && !w.is(unit|generic))
	})
}

// labelled reports whether the value is one guessable part with a few plain words beside it, as
// "PIN 4821" is. Whoever guesses can supply those, so it is no more distinctive than that part.
func (c *cutter) labelled(parts []part) bool {
	const mostWords = 4
	var label span
	for _, p := range parts {
		if p.shape == Name || p.shape == RareWord || p.span == label {
			continue
		}
		if label != (span{}) {
			return false
		}
		label = p.span
	}
	if label.first > 0 && c.glued(label.first) && !c.words[label.first-1].is(generic) { // X1234567 is one code
		return false
	}
	rest := c.guesses(span{0, label.first}) * c.guesses(span{label.end, len(c.words)})
	return label != span{} && len(c.words)-(label.end-label.first) <= mostWords && rest <= distinctiveRange
}

// isNotWhole reports whether p is anything but all of the value, in a form that could be guessed.
func (c *cutter) isNotWhole(p part) bool { return p.span != c.all() || p.shape == Name }

// isTime reports whether the value starts with a time of day and has little else, as "15:15 on Fridays" does.
func (c *cutter) isTime() bool {
	plain := func(w word) bool {
		return w.class == digit && w.length() <= 2 || w.rank == filler || w.is(weekday|unit)
	}
	for i := range c.words {
		if c.clock(i) {
			return !slices.ContainsFunc(c.words, func(w word) bool { return !plain(w) })
		}
	}
	return false
}

func (c *cutter) cutGuessable(whole []part) Class {
	class := Everyday
	date := slices.ContainsFunc(whole, func(p part) bool { return p.shape == Date })
	for _, p := range whole {
		if date && p.shape < Date { // as a number it would have an allowance that is too large for so few dates
			continue
		}
		c.addPart(p)
		if p.shape != DayOfYear {
			class = Guessable
		}
	}
	c.addWhole(beside)
	return class
}

func (c *cutter) cutEveryday() {
	c.addWhole(beside)
	for i, w := range c.words {
		if w.class == letter && w.rank != filler && w.length() >= minPiece && w.length() < longGram {
			c.add(c.letters(one(i)), beside)
		}
	}
}

// cutCodes adds the codes and long numbers in the value, which are secret by themselves.
func (c *cutter) cutCodes() {
	c.codes(c.addCode)
	for i := 0; i < len(c.words); i++ {
		if c.words[i].class == digit {
			run := c.digitRun(i)
			c.cutLongNumber(run)
			i = run.end - 1
		}
	}
}

func (c *cutter) addCode(code span) {
	if runes := c.letters(code); len(runes) < longGram && c.secretCode(code) {
		c.add(runes, asWords)
	}
}

// secretCode reports whether a code is distinctive, and not just a date.
func (f *folded) secretCode(code span) bool {
	date := false
	f.numericDate(code, func(p part) { date = date || p.span == code })
	label := f.words[code.first] // as in "PIN 4821"
	if label.rank >= known && label.length() > 2 && !f.glued(code.first+1) {
		code.first++
	}
	return !date && f.distinctive(code)
}

// cutLongNumber adds how a long number ends, since that is how people shorten it.
func (c *cutter) cutLongNumber(run span) {
	const longestPhone, accountTail = 13, 8
	digits := c.letters(run)
	if len(digits) < accountTail || !c.secretCode(run) {
		return
	}
	switch {
	case len(digits) == accountTail, len(digits) > longestPhone:
		c.add(digits[len(digits)-accountTail:], asWords)
	case len(digits) >= phoneTail:
		c.add(digits[len(digits)-phoneTail:], anywhere)
	}
	end := c.letters(one(run.end - 1))
	if _, ok := digitsShape(len(end)); !ok {
		end = digits[len(digits)-minPiece:]
	}
	reportDigits(string(end), run, c.addPart)
}

// cutSentences adds each distinctive stretch of each sentence, and reports whether there was any.
func (c *cutter) cutSentences() bool {
	before := len(c.pieces)
	c.sentences(func(s span) {
		start, end, added := c.words[s.first].start, c.words[s.end-1].end, len(c.pieces)
		for first := s.first; start+shortGram <= end; {
			for c.words[first].start < start && first < s.end-1 {
				first++
			}
			// Plain words take a long gram. At the end there may be no room for one, and they need only be distinctive.
			length, guesses := shortGram, c.guesses(c.within(first, start, start+shortGram))
			if guesses <= distinctiveRange || guesses <= unlikelyPhrase && start+longGram <= end {
				length = longGram
			}
			if start+length <= end {
				c.add(c.runes[start:start+length], anywhere)
			}
			start += length
		}
		if runes := c.letters(s); len(c.pieces) == added && len(runes) < longGram && c.statement(s) {
			c.add(runes, asWords)
		}
	})
	return len(c.pieces) > before
}

// within returns the words from first on that start in a stretch of the runes.
func (f *folded) within(first, start, end int) span {
	s := span{first, first}
	for s.end < len(f.words) && f.words[s.end].start < end {
		s.end++
	}
	if f.words[first].start != start && f.words[first].length() >= longWord {
		return one(first) // the stretch is inside a password
	}
	return s
}

// statement reports whether a short sentence of a value is more than anyone might say.
func (f *folded) statement(s span) bool {
	const shortest = 10
	return f.guesses(s) > unlikelyPhrase && !f.courteous(s) && len(f.letters(s)) >= shortest
}

// courteous reports whether s is only a greeting, thanks or the like.
func (f *folded) courteous(s span) bool {
	return !slices.ContainsFunc(f.words[s.first:s.end], func(w word) bool { return !w.is(courtesy) })
}
