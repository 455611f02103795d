package screen

import (
	"slices"

	"agentd/protocol"
)

// A Secret is one value that the screen looks for.
type Secret struct {
	// Name is its fact's, or "" if no text can speak of it.
	Name  string
	Guard Guard
	// Known is set if the agent has read the value, or may. Only then is an everyday one compared at all.
	Known bool
	// Allowance numbers the allowance that it draws on. Secrets that have one number and one shape
	// are compared with the same candidates, so they can share the record of those.
	Allowance int
}

// An Index finds a fixed set of secrets. It is safe for concurrent use.
type Index struct {
	hasher
	secrets  []Secret
	subjects subjects
	// shapes has, for each secret, bit n set if it has a piece of the shape n.
	shapes []uint16

	// pieces are those that a scan compares, and filter lets through their marks.
	pieces map[mark][]entry
	filter *Filter
	// loose lists the lengths of those that are found inside a word.
	loose []int

	// guessable are the pieces that only [Index.Hits] compares, and pools their secrets by shape.
	guessable map[mark][]entry
	pools     [shapes][]pool
}

type entry struct {
	piece
	secret int32
}

// A pool is the secrets of one shape that share an allowance.
type pool struct {
	allowance int
	secrets   []int // in rising order
}

// NewIndex returns an index of secrets, whose guards were made with key. Its results name them by their places.
func NewIndex(key protocol.Key, secrets []Secret) *Index {
	count := 0
	for _, s := range secrets {
		count += len(s.Guard.Pieces) / pieceSize
	}
	x := &Index{
		hasher: newHasher(key), secrets: secrets, subjects: newSubjects(), shapes: make([]uint16, len(secrets)),
		pieces: make(map[mark][]entry, count), filter: NewFilter(2 * count), guessable: map[mark][]entry{},
	}
	for i, s := range secrets {
		// Whether a text speaks of a fact matters only if its value is not always compared.
		spokenOf := s.Guard.Class == Everyday
		for _, p := range s.Guard.Pieces.unpack() {
			x.add(i, p)
			spokenOf = spokenOf || p.use < shapes
		}
		if spokenOf {
			x.subjects.add(i, s.Name)
		}
	}
	return x
}

func (x *Index) add(secret int, p piece) {
	e, m := entry{p, int32(secret)}, p.fingerprint.mark()
	switch {
	case p.use < shapes:
		x.guessable[m] = append(x.guessable[m], e)
		x.join(Shape(p.use), secret)
		x.shapes[secret] |= 1 << p.use
	case p.use == beside && !x.secrets[secret].Known:
	default:
		x.pieces[m] = append(x.pieces[m], e)
		x.filter.Add(p.fingerprint)
		if n := p.fingerprint.length(); p.use == anywhere && !slices.Contains(x.loose, n) {
			x.loose = append(x.loose, n)
		}
	}
}

// join adds a secret to its pool for a shape.
func (x *Index) join(shape Shape, secret int) {
	allowance := x.secrets[secret].Allowance
	at := slices.IndexFunc(x.pools[shape], func(p pool) bool { return p.allowance == allowance })
	if at < 0 {
		at, x.pools[shape] = len(x.pools[shape]), append(x.pools[shape], pool{allowance: allowance})
	}
	if p := &x.pools[shape][at]; len(p.secrets) == 0 || p.secrets[len(p.secrets)-1] != secret {
		p.secrets = append(p.secrets, secret)
	}
}
