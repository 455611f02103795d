package screen

import (
	"maps"
	"slices"
	"strings"
)

// A Cause is why the screen stops a message. A later one says more.
type Cause uint8

// The causes. They are stored, so their numbers are fixed.
const (
	// Unchecked is a sensitive word that could not be compared, since the allowance is used up.
	Unchecked Cause = iota + 1
	// Asked is an answer to a question that spoke of the fact.
	Asked
	// SpokenOf is a text that speaks of the fact, whose value was not compared.
	SpokenOf
	// Stated is an everyday value, in a text or after a question that speaks of its fact.
	Stated
	// Matched is a value, or a telling part of one, that could not have been guessed.
	Matched
	// Guessed is one that could.
	Guessed
)

// Compared reports whether the text is known to have some of the value.
func (c Cause) Compared() bool { return c >= Stated }

// A Hit is a secret that a message gives away, or may.
type Hit struct {
	Secret int // its place in the index
	Cause  Cause
	// Code is set if what was guessed is a short number or code, such as a PIN.
	Code bool
	// Words are those of the message that made it a hit.
	Words []string
}

// A Draw is one candidate that is to be compared with the secrets of one allowance and shape.
type Draw struct {
	Allowance int
	Shape     Shape
	// Candidate stands for it, and is no help in finding it without the index's key.
	Candidate uint32
	// Joined is set if it was put together from several places, and so is seldom meant.
	Joined bool
}

// Limit returns how many candidates the allowance may hold, if this one is to be added.
// Those that were put together get half, so that they cannot crowd out the rest.
func (d Draw) Limit() int {
	if d.Joined {
		return d.Shape.Allowance() / 2
	}
	return d.Shape.Allowance()
}

// A Treatment says what the screen does about one secret, for one message.
type Treatment uint8

// The treatments.
const (
	// Ignore compares nothing.
	Ignore Treatment = iota
	// Ration compares what could be guessed only as the allowance admits.
	Ration
	// Compare has no limit. It is for a secret that neither the writer nor the reader could learn anything of.
	Compare
)

// A Setting is what [Index.Hits] must know besides the message.
type Setting struct {
	Treat func(secret int) Treatment
	// Admit reports whether the allowance has a candidate or has room for it, and then records it.
	// If it is nil, none is admitted and nothing is held for that.
	Admit func(Draw) bool
	Conversation
}

// A Conversation is what came before a message. Each part is a scan by the same index, bar those in Before.
type Conversation struct {
	// Questions are the peer's messages that this one answers, and Earlier those that it may still answer.
	Questions, Earlier []*Findings
	// Before are the latest messages to the same peer, oldest first.
	Before []*Findings
}

// Hits returns the secrets that a message gives away, in the index's order. Whatever
// the result, it makes the same draws, so that those say nothing either.
func (x *Index) Hits(f *Findings, s Setting) []Hit {
	j := judge{Index: x, Setting: s, found: f}
	for secret, words := range f.matched {
		j.hit(secret, Matched, words...)
	}
	for secret, words := range f.beside {
		if j.touched(secret) {
			j.hit(secret, Stated, words...)
		}
	}
	for _, c := range f.candidates {
		j.compare(c)
	}
	j.join()
	for shape := range Shape(shapes) {
		if f.tables&(1<<shape) != 0 {
			for _, p := range x.pools[shape] {
				j.uncompared(shape, p, "")
			}
		}
	}
	j.eachSpokenOf(func(secret int, cause Cause, words []string) {
		if j.mayState(secret) {
			j.hit(secret, cause, words...)
		}
	})
	if j.hits == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(j.hits), func(a, b Hit) int { return a.Secret - b.Secret })
}

// A judge works out the hits of one message.
type judge struct {
	*Index
	Setting
	found *Findings
	hits  map[int]Hit
}

func (j *judge) hit(secret int, cause Cause, words ...string) {
	if j.Treat(secret) == Ignore {
		return
	}
	if j.hits == nil {
		j.hits = map[int]Hit{}
	}
	h := j.hits[secret]
	h.Secret, h.Cause = secret, max(h.Cause, cause)
	for _, w := range words {
		if w != "" && len(h.Words) < maxWords && !slices.Contains(h.Words, w) {
			h.Words = append(h.Words, w)
		}
	}
	j.hits[secret] = h
}

// touched reports whether the message, or a question of late, has as much as a word on what a fact is about.
func (j *judge) touched(secret int) bool {
	asked := func(q *Findings) bool { return q.mentions[secret].fully }
	_, mentioned := j.found.mentions[secret]
	return mentioned || slices.ContainsFunc(j.Questions, asked) || slices.ContainsFunc(j.Earlier, asked)
}

// eachSpokenOf calls fn with each fact that the agent cannot read and that the message or its question speaks of.
// That is enough to hold it, since to compare its everyday value would tell the agent when it had guessed right.
func (j *judge) eachSpokenOf(fn func(secret int, cause Cause, words []string)) {
	each := func(f *Findings, cause Cause) {
		for secret, m := range f.mentions {
			if !m.fully || j.secrets[secret].Known || j.Admit == nil || j.Treat(secret) != Ration {
				continue
			}
			if cause == Asked {
				fn(secret, cause, nil) // its words are not this message's
			} else if !m.bare || len(f.candidates) > 0 {
				fn(secret, cause, m.words)
			}
		}
	}
	each(j.found, SpokenOf)
	for _, q := range j.Questions {
		each(q, Asked)
	}
	if j.found.terse { // "It is Green" is an answer, whatever came between
		for _, q := range j.Earlier {
			each(q, Asked)
		}
	}
}

// mayState reports whether a message that speaks of a fact could have its value in a form that no candidate has.
func (j *judge) mayState(secret int) bool {
	const numeric, wordy = 1<<(DayOfYear+1) - 1 | 1<<Code, 1<<RareWord | 1<<Name
	switch class, shapes := j.secrets[secret].Guard.Class, j.shapes[secret]; {
	case class != Guessable:
		return class == Everyday
	case shapes&numeric != 0:
		return j.found.numbers
	default: // one word, such as "school", is in too many messages
		s := j.subjects.bySecret[secret]
		return shapes&wordy != 0 && len(s.about)+len(s.other) > 1
	}
}

// compare draws on each allowance that a candidate concerns, and compares it with the secrets of those that admit it.
func (j *judge) compare(c candidate) {
	var admitted []int
	for _, p := range j.pools[c.shape] {
		switch {
		case j.Admit == nil, !slices.ContainsFunc(p.secrets, j.rationed):
		case j.Admit(Draw{p.allowance, c.shape, uint32(c.mark), c.joined}):
			admitted = append(admitted, p.allowance)
		case !c.joined:
			j.uncompared(c.shape, p, c.words)
		}
	}
	for _, e := range j.guessable[c.mark] {
		secret := int(e.secret)
		s := &j.secrets[secret]
		cause := Guessed
		switch {
		case e.use != use(c.shape):
			continue
		case c.shape == Digits4 && c.grouped && s.Guard.Class == Distinctive: // "15 42" is not how a card's number ends
			continue
		case c.shape != DayOfYear && (!j.rationed(secret) || slices.Contains(admitted, s.Allowance)):
		case s.Known && (c.shape == Sensitive || j.touched(secret)):
			cause = Stated
		default:
			continue
		}
		if e.fingerprint == j.fingerprint(head([]rune(c.piece))) {
			j.hit(secret, cause, strings.Split(c.words, joiner)...)
			if h, ok := j.hits[secret]; ok && (c.shape <= Digits7 || c.shape == Code) {
				h.Code = true
				j.hits[secret] = h
			}
		}
	}
}

func (j *judge) rationed(secret int) bool {
	return j.Treat(secret) == Ration && j.secrets[secret].Guard.Class != Always
}

// uncompared screens a pool as everyday values, since the message has words of its shape that were not compared.
func (j *judge) uncompared(shape Shape, p pool, words string) {
	if shape == Sensitive && j.Admit != nil { // which is never everyday
		unread := func(secret int) bool { return j.rationed(secret) && !j.secrets[secret].Known }
		if at := slices.IndexFunc(p.secrets, unread); at >= 0 {
			j.hit(p.secrets[at], Unchecked, words)
		}
	}
	j.eachSpokenOf(func(secret int, cause Cause, spoken []string) {
		// A name or an unusual word is in too many messages to stand for a value that has more to it.
		telling := shape.Numeric() || j.secrets[secret].Guard.Class == Guessable
		if _, pooled := slices.BinarySearch(p.secrets, secret); pooled && telling {
			j.hit(secret, cause, append([]string{words}, spoken...)...)
		}
	})
}

// joiner parts the words of a candidate that was put together.
const joiner = "\x00"

// join tries the codes of the message together, and after those of the messages before it.
func (j *judge) join() {
	const mostPieces = 4
	if len(j.found.codes) == 0 {
		return
	}
	var codes []code
	for _, f := range j.Before {
		for _, c := range f.codes {
			codes = append(codes, code{folded: c.folded})
		}
	}
	first := len(codes)
	codes = append(codes, j.found.codes...)
	for last := first; last < len(codes); last++ {
		joined := codes[last]
		for i := last - 1; i >= max(0, last-mostPieces+1); i-- {
			joined = code{codes[i].folded + joined.folded, codes[i].words + joiner + joined.words}
			j.compareJoined(joined)
		}
	}
}

func (j *judge) compareJoined(c code) {
	runes := []rune(c.folded)
	number := strings.Trim(c.folded, "0123456789") == ""
	if shape, short := numberShape(c.folded); short && number {
		j.compare(candidate{shape, j.markOf(runes), c.folded, c.words, true, true})
		return
	}
	match := func(runes []rune, u use) {
		for _, e := range j.pieces[j.markOf(runes)] {
			if e.use == u && e.fingerprint == j.fingerprint(runes) {
				j.hit(int(e.secret), Matched, strings.Split(c.words, joiner)...)
			}
		}
	}
	if len(runes) < longGram {
		match(runes, asWords)
	}
	if number && len(runes) >= phoneTail {
		match(runes[len(runes)-phoneTail:], anywhere)
	}
}
