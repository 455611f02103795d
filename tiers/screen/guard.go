package screen

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"agentd/protocol"
)

// A Class says how a value is screened.
type Class string

// The classes. The first three follow from the value, and the principal may choose the last two.
const (
	Distinctive Class = "distinctive"
	Guessable   Class = "guessable"
	Everyday    Class = "everyday"
	Always      Class = "always"
	Never       Class = "never"
)

// Brief says when a message is held for a value of this class, in a few words.
func (c Class) Brief() string {
	switch c {
	case Distinctive:
		return "held on sight"
	case Guessable:
		return "held on sight, with a limit on guesses"
	case Everyday:
		return "held if the fact is spoken of"
	case Always:
		return "always held"
	default:
		return "not screened"
	}
}

// Explain tells the principal what c means.
func (c Class) Explain() string {
	switch c {
	case Distinctive:
		return "It is distinctive: a message that has it, or a telling part of it, is held."
	case Guessable:
		return "It could be guessed: a message that has it is held, but it is compared with only " +
			"one in a hundred of the possible guesses each month."
	case Everyday:
		return "It is an everyday value: a message is held only if it, or the question that it answers, " +
			"speaks of this fact by its name."
	case Always:
		return "A message that has it is always held, so your agent could find it by guessing."
	default:
		return "It is not screened: your agent could write it to anyone."
	}
}

// A Guard is all that the screen keeps of a value.
type Guard struct {
	Class  Class  `json:"class"`
	Pieces Pieces `json:"pieces"`
}

// A use says when a piece counts. It is a [Shape], for one that could be guessed, or one of these.
type use uint8

const (
	asWords  use = 0x80 + iota // wherever it stands as whole words
	anywhere                   // also inside a word
	beside                     // as whole words, but only if the fact is spoken of
	// unsorted is asWords, but a number is left to the allowance. See [Unsorted].
	unsorted
)

type piece struct {
	fingerprint Fingerprint
	use         use
}

// Pieces are the fingerprints of a value's pieces, each with its use. Their order says nothing.
type Pieces []byte

const pieceSize = 9

func pack(list []piece) (packed Pieces) {
	slices.SortFunc(list, func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.fingerprint, b.fingerprint), cmp.Compare(a.use, b.use))
	})
	for _, p := range slices.Compact(list) {
		packed = append(binary.BigEndian.AppendUint64(packed, uint64(p.fingerprint)), byte(p.use))
	}
	return packed
}

func (p Pieces) unpack() []piece {
	list := make([]piece, len(p)/pieceSize)
	for i := range list {
		list[i] = piece{Fingerprint(binary.BigEndian.Uint64(p[i*pieceSize:])), use(p[i*pieceSize+8])}
	}
	return list
}

// Validate checks a guard that was stored.
func (g Guard) Validate() error {
	unknown := func(p piece) bool { return p.use == 0 || p.use >= shapes && p.use < asWords || p.use > unsorted }
	if len(g.Pieces)%pieceSize != 0 || slices.ContainsFunc(g.Pieces.unpack(), unknown) {
		return errors.New("its fingerprints cannot be read")
	}
	return nil
}

// NewGuard returns the guard of value. Chosen is [Always], [Never] or "". Key must stay secret.
func NewGuard(key protocol.Key, value string, chosen Class) Guard {
	c := cutter{hasher: newHasher(key), folded: newFolded(value)}
	if chosen == Never || len(c.words) == 0 {
		return Guard{Class: Never}
	}
	class := c.cut()
	if chosen == Always {
		class = Always
		c.addWhole(asWords)
	}
	return Guard{class, pack(c.pieces)}
}

// Sealed returns g without its everyday words. They are compared only if the agent may read
// the value, and whoever had the key and the fingerprints would find them at once.
func (g Guard) Sealed() Guard {
	g.Pieces = pack(slices.DeleteFunc(g.Pieces.unpack(), func(p piece) bool { return p.use == beside }))
	return g
}

// Unsorted returns the guard of a value of which only bare fingerprints are known, as format 1
// of the store has them. Each counts by itself, but one that could be a short number only within the allowance.
func Unsorted(fingerprints []Fingerprint) Guard {
	g := Guard{Class: Distinctive}
	var list []piece
	for _, f := range fingerprints {
		shape, short := digitsShape(f.length())
		switch {
		case short:
			g.Class, list = Guessable, append(list, piece{f, use(shape)}, piece{f, use(Round)}, piece{f, unsorted})
		case f.length() == longGram:
			list = append(list, piece{f, anywhere})
		default:
			list = append(list, piece{f, asWords})
		}
	}
	g.Pieces = pack(list)
	return g
}
