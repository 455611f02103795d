package screen

import (
	"slices"
	"strings"
)

// reach is how many words apart two words of a fact's name may be, and still speak of it.
const reach = 12

const formBits = 1 << 14

// A term is one word of some fact's name, in all its forms.
type term int32

// A subject is how a text can speak of one fact.
type subject struct {
	// about are the terms that say what it is about, and other those that only add to them.
	about, other []term
	// needed is a term without which no others speak of it, as "password" in "kids' pickup password".
	needed []term
}

// spokenOf reports whether near has enough of s: two of its terms, or its only one.
func (s subject) spokenOf(near []sighting) bool {
	count := func(terms []term) (n int) {
		for _, t := range terms {
			if slices.ContainsFunc(near, func(s sighting) bool { return s.term == t }) {
				n++
			}
		}
		return n
	}
	about := count(s.about)
	return about > 0 && count(s.needed) == len(s.needed) &&
		about+count(s.other) >= min(2, len(s.about)+len(s.other))
}

// subjects finds the facts that a text speaks of, by their names alone. The agent
// knows those, so nothing that follows from them tells it a value.
type subjects struct {
	terms map[string]term
	forms map[wordKey][]term
	// hasForm is set at the low bits of each key in forms, which spares most words the map.
	hasForm *[formBits]bool
	// bySecret is by the secret's place in the index, and secrets lists those that each term says is spoken of.
	bySecret map[int]subject
	secrets  map[term][]int
}

func newSubjects() subjects {
	return subjects{map[string]term{}, map[wordKey][]term{}, new([formBits]bool), map[int]subject{}, map[term][]int{}}
}

// add makes the secret with that name one that a text can speak of.
func (x *subjects) add(secret int, name string) {
	f := newFolded(splitCamel(name))
	var s subject
	var owners []term
	for i := 0; i < len(f.words); i++ {
		w, words := f.words[i], one(i)
		if key, ok := f.hyphenated(i); ok && dictionary().meanings.get(key).rank != rare {
			w.meaning, words.end = dictionary().meanings.get(key), i+2
			i++
		}
		if w.class == digit || w.rank == filler {
			continue
		}
		t := x.term(string(f.letters(words)))
		switch owner := f.at(i+1).key == keyOf("s"); {
		case slices.Contains(s.about, t), slices.Contains(s.other, t):
		case w.is(generic):
			s.other = append(s.other, t)
		case owner:
			owners = append(owners, t)
		default:
			s.about = append(s.about, t)
		}
	}
	switch {
	case len(s.about) > 0 && len(owners) > 0 && len(s.about)+len(s.other) == 1:
		s.other = append(slices.Clip(owners), x.term("his")) // "he is allergic" speaks of "Teo's allergy"
	case len(s.about) > 0:
		s.other = append(s.other, owners...)
	case len(owners) > 0:
		s.about = owners
	default:
		s.about, s.other = s.other, nil
	}
	has := func(word string) bool { return slices.Contains(slices.Concat(s.about, s.other), x.term(word)) }
	if has("password") {
		s.needed = []term{x.term("password")}
	}
	if has("born") && (has("town") || has("place")) {
		s.other = append(s.other, x.term("in"))
	}
	x.bySecret[secret] = s
	for _, t := range s.about {
		x.secrets[t] = append(x.secrets[t], secret)
	}
}

// hyphenated returns the key of word i and the next as one word, if a hyphen joins them, as in "Wi-Fi".
func (f *folded) hyphenated(i int) (wordKey, bool) {
	w := &f.words[i]
	if i+1 == len(f.words) || f.words[i+1].from != w.to+1 || f.source[w.to] != '-' {
		return 0, false
	}
	key := w.key
	for _, r := range f.letters(one(i + 1)) {
		key = key.then(r)
	}
	return key, true
}

// splitCamel puts a space between the words of a name like binDay.
func splitCamel(name string) string {
	var out strings.Builder
	for i := range len(name) {
		if i > 1 && name[i] >= 'A' && name[i] <= 'Z' && name[i-1] >= 'a' && name[i-1] <= 'z' && name[i-2] >= 'a' {
			out.WriteByte(' ')
		}
		out.WriteByte(name[i])
	}
	return out.String()
}

// term returns the term for a word of a name, and adds it if it is new.
func (x *subjects) term(word string) term {
	l := dictionary()
	same := l.same[word]
	if word = stem(word); same == nil {
		same = l.same[word]
	}
	if same == nil {
		same = []string{word}
	}
	if t, ok := x.terms[same[0]]; ok {
		return t
	}
	t := term(len(x.terms))
	x.terms[same[0]] = t
	var forms []string
	for _, word := range same {
		forms = append(forms, inflections(word)...)
	}
	// Any value of the sort stands for the sort: "the bins go out on Monday" speaks of the bin day.
	switch same[0] {
	case "day":
		forms = append(forms, l.members[weekday]...)
	case "month":
		forms = append(forms, l.members[month]...)
	case "colour":
		forms = append(forms, l.members[colour]...)
	case "his":
		forms = []string{"his", "her", "he", "she", "my"}
	}
	for _, form := range forms {
		if key := keyOf(form); !slices.Contains(x.forms[key], t) {
			x.forms[key], x.hasForm[key%formBits] = append(x.forms[key], t), true
		}
	}
	return t
}

// stem returns word in the singular, if the lists have that.
func stem(word string) string {
	for _, ending := range [...][2]string{{"ies", "y"}, {"s", ""}, {"es", ""}} {
		base, plural := strings.CutSuffix(word, ending[0])
		if base += ending[1]; plural && len(base) > 2 && word != "his" &&
			dictionary().meanings.get(keyOf(base)).rank >= known {
			return base
		}
	}
	return word
}

func inflections(word string) []string {
	forms := []string{word, word + "s", word + "es", word + "ing"}
	if base, ok := strings.CutSuffix(word, "y"); ok {
		forms = append(forms, base+"ies")
	}
	if base, ok := strings.CutSuffix(word, "ing"); ok && len(base) > 3 {
		forms = append(forms, base, base+"s", base[:len(base)-1], base[:len(base)-1]+"s") // swimming, swims
	}
	if base, ok := strings.CutSuffix(word, "er"); ok && len(base) > 4 {
		forms = append(forms, base+"s", base+"ing") // cleaner, cleaning
	}
	return forms
}

// A sighting is a term at one word of a text.
type sighting struct {
	term term
	word int
}

// A mention says that a text speaks of a secret's fact.
type mention struct {
	// fully is unset if the text has only the one word that says what the fact is about, as "son" in "son's name".
	fully bool
	// bare is set if the text is the fact's name and no more, so that it cannot have the value.
	bare  bool
	words []string
}

// find adds the facts that f speaks of to found, which it returns.
func (x *subjects) find(f *folded, found map[int]mention) map[int]mention {
	var seen []sighting
	for i := range f.words {
		if key := f.words[i].key; x.hasForm[key%formBits] {
			for _, t := range x.forms[key] {
				seen = append(seen, sighting{t, i})
			}
		}
		if key, ok := f.hyphenated(i); ok {
			for _, t := range x.forms[key] {
				seen = append(seen, sighting{t, i})
			}
		}
	}
	// A long text repeats itself, and each term may be in the names of thousands of facts.
	var tried map[[2]uint64]bool
	first, end := 0, 0
	for _, at := range seen {
		for seen[first].word < at.word-reach {
			first++
		}
		for end < len(seen) && seen[end].word <= at.word+reach {
			end++
		}
		near := seen[first:end]
		situation := [2]uint64{uint64(at.term), termSet(near)}
		if len(x.secrets[at.term]) == 0 || tried[situation] {
			continue
		}
		if tried == nil {
			tried = map[[2]uint64]bool{}
		}
		if found == nil {
			found = map[int]mention{}
		}
		tried[situation] = true
		for _, secret := range x.secrets[at.term] {
			s := x.bySecret[secret]
			fully, before := s.spokenOf(near), found[secret]
			if fully && (!before.fully || before.bare) || !before.fully && len(s.about) == 1 {
				words := s.words(f, near)
				found[secret] = mention{fully, f.only(words), words}
			}
		}
	}
	return found
}

// only reports whether f has nothing but words, which are some of its own, and none of them is a value of its sort.
func (f *folded) only(words []string) bool {
	if len(f.words) > 2*len(words) {
		return false
	}
	count := 0
	for _, w := range f.words {
		if w.is(weekday | month | colour) {
			return false
		}
		if w.key != keyOf("s") && w.key != keyOf("of") {
			count++
		}
	}
	return count == len(words)
}

// termSet returns a number that stands for the terms in near, whatever their order and repeats.
func termSet(near []sighting) (sum uint64) {
	for i, s := range near {
		if !slices.ContainsFunc(near[:i], func(earlier sighting) bool { return earlier.term == s.term }) {
			mixed := uint64(s.term+1) * 0x9E3779B97F4A7C15
			sum += (mixed ^ mixed>>31) * 0xBF58476D1CE4E5B9
		}
	}
	return sum
}

// words returns those in near that speak of s, as f has them.
func (s subject) words(f *folded, near []sighting) (words []string) {
	for _, at := range near {
		if slices.Contains(s.about, at.term) || slices.Contains(s.other, at.term) {
			words = append(words, string(f.written(one(at.word))))
		}
	}
	return words
}
