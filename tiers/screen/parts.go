package screen

import "strings"

// A part is something in a text that has a [Shape], in the form in which it is compared.
// The same code finds them in a value and in a message, so that they agree.
type part struct {
	shape Shape
	piece string
	span
}

// parts calls found with each part of f.
func (f *folded) parts(found func(part)) {
	for i := 0; i < len(f.words); {
		if f.plain(i) {
			i++
			continue
		}
		token := f.token(i)
		f.tokenParts(token, found)
		i = token.end
	}
	f.numberParts(found)
}

// plain reports whether word i can be in no part, as most are: it is listed, has no role or capital, and stands alone.
func (f *folded) plain(i int) bool {
	w := &f.words[i]
	return w.rank != rare && !w.is(private|sensitive|opener|place) && w.length() > 1 && f.source[w.from]-'a' < 26 &&
		w.to < len(f.source) && f.source[w.to] == ' ' && (i == 0 || !f.words[i-1].is(title))
}

func (f *folded) tokenParts(token span, found func(part)) {
	if token.end-token.first == 1 {
		f.wordParts(token.first, found)
		return
	}
	runes := f.letters(token)
	switch letters, digits := f.classes(token); {
	case letters && !digits:
		whole := word{key: keyOf(string(runes)), class: letter}
		whole.meaning = dictionary().meanings.get(whole.key)
		unusual(whole, runes, token, found)
		for i := token.first; i < token.end; i++ { // in case what is between them stands for a space
			f.wordParts(i, found)
		}
	case letters && !f.measure(token) && len(runes) >= minPiece && !f.distinctive(token):
		found(part{Code, string(runes), token})
	}
}

func (f *folded) wordParts(i int, found func(part)) {
	w := &f.words[i]
	if w.class != letter || w.rank == filler {
		return
	}
	if w.rank == rare || w.is(private|sensitive) {
		unusual(*w, f.letters(one(i)), one(i), found)
	}
	if w.is(opener) && f.follows(i+1, "-.") {
		phrase := keyOf(string(f.letters(one(i))) + "+" + string(f.letters(one(i+1))))
		if m := dictionary().meanings.get(phrase); m.is(sensitive) {
			found(part{Sensitive, dictionary().heads[m.value], span{i, i + 2}})
		}
	}
	if w.roles == 0 && w.length() >= minPiece &&
		(w.rank == known && f.properNoun(i) || w.rank == rare && f.mayName(i)) {
		found(part{Name, string(f.letters(one(i))), one(i)})
	}
	if i > 0 && f.words[i-1].rank != filler {
		f.nameParts(i, found)
	}
}

// unusual reports w if it is a word that is not everyday.
func unusual(w word, runes []rune, s span, found func(part)) {
	switch {
	case w.is(sensitive):
		found(part{Sensitive, dictionary().heads[w.value], s})
	case w.is(private), w.rank == rare && len(runes) >= minPiece && len(runes) < longWord:
		found(part{RareWord, string(runes), s})
	}
}

// nameParts reports word i and the one before it, if they make a name: "Dr Green", "Mill Road", "14 Maple", "Blue Heron".
func (f *folded) nameParts(i int, found func(part)) {
	const timeOrNumber = month | weekday | numeral | scale | ordinal
	first, second, pair := &f.words[i-1], &f.words[i], span{i - 1, i + 1}
	switch {
	case first.is(title) && f.follows(i, "."):
		found(part{Name, "dr " + strings.TrimSuffix(string(f.letters(one(i))), "s"), pair})
	case second.is(place) && first.class == letter && f.follows(i, ""):
		found(part{Name, string(f.letters(one(i-1))) + " " + dictionary().heads[second.value], pair})
	case (first.roles|second.roles)&(timeOrNumber|courtesy|title) != 0, second.is(unit), !f.capital(i):
	case (first.class == digit || f.capital(i-1)) && f.follows(i, ""):
		found(part{Name, string(f.letters(pair)), pair})
	}
}
