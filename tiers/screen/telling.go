package screen

import (
	"bytes"
	"slices"
	"unicode"
)

// tellingParts returns those of the value's parts that are telling.
func (c *cutter) tellingParts(parts []part) []part {
	inCode := make([]bool, len(c.words))
	c.codes(func(code span) {
		for i := code.first; i < code.end; i++ {
			inCode[i] = true
		}
	})
	dates := map[span]bool{}
	for _, p := range parts {
		dates[p.span] = dates[p.span] || p.shape == Date
	}
	return slices.DeleteFunc(parts, func(p part) bool {
		lettersOfCode := (p.shape == RareWord || p.shape == Name) && inCode[p.end-1]
		return lettersOfCode || p.shape < Date && dates[p.span] || !c.telling(p)
	})
}

// telling reports whether p, by itself, gives away some of a longer value.
func (c *cutter) telling(p part) bool {
	short := len(c.words) <= shortValue
	switch p.shape {
	case Sensitive:
		return true
	case Date:
		return short || c.words[p.end-1].length() == 4 || !c.spaced(p.span)
	case DayOfYear:
		return short
	case Code:
		return len(p.piece) > minPiece
	case RareWord: // one with a capital is a name, and counts as that
		if c.words[p.first].is(private) { // "in jail", but not every note that has "hospital"
			return len(c.words) <= 3
		}
		return short && !c.capital(p.first) && !c.inCodeOrLink(p.span)
	case Name:
		return short && c.tellingName(p.span)
	default:
		// The groups of a long number are not parts of it, or it could be guessed one group at a time.
		n, isNumber := c.number(p.first, 4)
		year := isNumber && p.end-p.first == 1 && isYear(n)
		inRun := c.at(p.first-1).class == digit && c.follows(p.first, digitMarks) ||
			c.at(p.end).class == digit && c.follows(p.end, digitMarks)
		return !inRun && !year && (short || !c.spaced(p.span))
	}
}

// spaced reports whether s has a space in it. In a note, numbers with one between them are seldom one number.
func (c *cutter) spaced(s span) bool { return bytes.ContainsRune(c.written(s), ' ') }

// inCodeOrLink reports whether s is in a password, or a web or mail address. Its words are no secrets by themselves.
func (c *cutter) inCodeOrLink(s span) bool {
	from, to := c.words[s.first].from, c.words[s.end-1].to
	before, after := c.source[:from], c.source[to:]
	before = before[bytes.LastIndexFunc(before, unicode.IsSpace)+1:]
	if end := bytes.IndexFunc(after, unicode.IsSpace); end >= 0 {
		after = after[:end]
	}
	const signs = "@/0123456789"
	return bytes.ContainsAny(before, signs+".") || bytes.ContainsAny(after, signs)
}

// givenName reports whether s says whom the value is about, as in "Priya Rahman" and "Priya has asthma".
func (c *cutter) givenName(s span) bool {
	next := c.at(s.end)
	return s.first == 0 && c.capital(0) && next.class == letter && c.follows(s.end, "") &&
		(next.rank == filler || next.rank <= proper)
}

// town reports whether s is where something is, and not what: it follows "in", or the street of an address.
func (c *cutter) town(s span) bool {
	if c.words[s.end-1].is(place) {
		return false
	}
	for i := 1; i <= s.first; i++ {
		if c.words[i-1].is(place) && bytes.ContainsRune(c.before(i), ',') {
			return true
		}
	}
	return c.at(s.first-1).key == keyOf("in")
}

// tellingName reports whether a name in the value says which it is, and not only where or whose.
func (c *cutter) tellingName(s span) bool {
	switch w := c.words[s.first]; {
	case c.town(s):
		return false
	case s.end-s.first > 1: // every town has a Church Street
		return w.rank < commonest || !c.words[s.end-1].is(place)
	case w.rank == rare:
		return c.capital(s.first) && !c.inCodeOrLink(s) && !c.givenName(s)
	default: // "Poppy Smith" is somebody's name, and "Poppy" is how they are spoken of
		return len(c.words) > 2
	}
}
