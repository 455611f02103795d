package screen

import (
	"embed"
	"strings"
	"sync"
)

// wordLists are mostly from SCOWL, whose notice is docs/NOTICE.
//
//go:embed words/*.txt
var wordLists embed.FS

// A rank says how usual a word is.
type rank uint8

const (
	rare rank = iota // in no list
	proper
	known
	common
	commonest
	filler // says nothing by itself, as "the" does
)

// guesses is roughly how many it takes to find a word of each rank.
var guesses = [...]float64{rare: 100_000, proper: 1000, known: 10_000, common: 2000, commonest: 300, filler: 4}

// A role is something that a word can do. words/roles.txt describes each.
type role uint16

const (
	courtesy role = 1 << iota
	asking
	numeral
	scale
	ordinal
	month
	weekday
	colour
	unit
	title
	place
	generic
	private
	sensitive
	opener // is the first word of a sensitive phrase
)

// A meaning is what the lists say of a word.
type meaning struct {
	roles role
	// value is a number's or a month's, a scale's power of ten, or else the word's place in [lexicon.heads].
	value uint16
	rank  rank
}

func (m meaning) is(roles role) bool { return m.roles&roles != 0 }

// A wordKey stands for a folded word.
type wordKey uint32

const emptyKey wordKey = 2166136261

// then is one step of FNV-1a.
func (k wordKey) then(r rune) wordKey { return (k ^ wordKey(r)) * 16777619 }

func keyOf(word string) wordKey {
	key := emptyKey
	for _, r := range word {
		key = key.then(r)
	}
	return key
}

type lexicon struct {
	meanings wordTable
	// heads has the first of each group of places and of sensitive words, which stands for the rest.
	heads []string
	// same maps a word to those that name the same thing, the usual one first.
	same map[string][]string
	// members lists the words that have a role, for the roles that are sorts of value.
	members map[role][]string
	// sensitive counts the groups of sensitive words.
	sensitive int
}

// dictionary reads the lists when a text is first screened, so that no command pays for them at its start.
var dictionary = sync.OnceValue(func() *lexicon {
	const bits = 17 // for 56,000 words
	l := &lexicon{meanings: newWordTable(bits), same: map[string][]string{}, members: map[role][]string{}}
	l.addList("names", proper)
	l.addList("known", known)
	l.addList("common", common)
	l.addList("commonest", commonest)
	var heading string
	var position int
	for line := range strings.Lines(wordList("roles")) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "#"):
		case strings.HasPrefix(line, "["):
			heading, position = strings.Trim(line, "[]"), 0
		default:
			for group := range strings.FieldsSeq(line) {
				l.addGroup(heading, position, strings.Split(group, "/"))
				position++
			}
		}
	}
	return l
})

func wordList(name string) string {
	list, err := wordLists.ReadFile("words/" + name + ".txt")
	if err != nil {
		panic(err) // they are part of the program
	}
	return string(list)
}

func (l *lexicon) addList(name string, r rank) {
	for word := range strings.FieldsSeq(wordList(name)) {
		l.meanings.set(keyOf(word), meaning{rank: r})
	}
}

// addGroup adds words that count as one, and are at that position under a heading of roles.txt.
func (l *lexicon) addGroup(heading string, position int, words []string) {
	added := l.meaningUnder(heading, position, words)
	for _, word := range words {
		if first, _, isPhrase := strings.Cut(word, "+"); isPhrase {
			m := l.meanings.get(keyOf(first))
			m.roles |= opener
			l.meanings.set(keyOf(first), m)
		}
		m := l.meanings.get(keyOf(word))
		m.roles, m.value, m.rank = m.roles|added.roles, max(m.value, added.value), max(m.rank, added.rank)
		if m.rank == rare && heading != "sensitive" {
			m.rank = known
		}
		l.meanings.set(keyOf(word), m)
	}
}

// plainRoles are the headings whose words have no value.
var plainRoles = map[string]role{
	"courtesy": courtesy, "asking": asking, "unit": unit, "title": title, "generic": generic, "private": private,
	"weekday": weekday, "colour": colour, "household": 0,
}

func (l *lexicon) meaningUnder(heading string, position int, words []string) meaning {
	n := uint16(position)
	switch heading {
	case "filler":
		return meaning{rank: filler}
	case "number":
		return meaning{roles: numeral, value: n}
	case "tens":
		return meaning{roles: numeral, value: 20 + 10*n}
	case "scale":
		return meaning{roles: scale, value: max(2, 3*n)}
	case "ordinal":
		return meaning{roles: ordinal, value: n + 1}
	case "month":
		l.members[month] = append(l.members[month], words...)
		return meaning{roles: month, value: n + 1}
	case "place":
		return meaning{roles: place, value: l.addHead(words[0])}
	case "sensitive":
		l.sensitive++
		return meaning{roles: sensitive, value: l.addHead(words[0])}
	case "same":
		for _, word := range words {
			l.same[word] = words
		}
		return meaning{}
	}
	r, ok := plainRoles[heading]
	if !ok {
		panic("words/roles.txt has the unknown heading " + heading)
	}
	if r == weekday || r == colour {
		l.members[r] = append(l.members[r], words...)
	}
	return meaning{roles: r}
}

func (l *lexicon) addHead(word string) uint16 {
	l.heads = append(l.heads, word)
	return uint16(len(l.heads) - 1)
}
