package screen

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"agentd/protocol"
)

// An Index finds a fixed set of values. It is safe for concurrent use.
type Index struct {
	hasher
	values int
	// tables is by the length of the piece, so that the many grams of a long
	// value do not crowd the filters that short values are looked up in.
	tables [gram + 1]table
	// lengths has bit n set if there is a piece of n runes, short of a gram.
	lengths uint32
}

// NewIndex returns an index of values, each given as its [Fingerprints] under
// key. It keeps no reference to them.
func NewIndex(key protocol.Key, values [][]Fingerprint) *Index {
	x := &Index{hasher: newHasher(key), values: len(values)}
	for value, list := range values {
		for _, f := range list {
			t := &x.tables[f.length()]
			t.entries = append(t.entries, entry{f, value})
			x.lengths |= 1 << f.length()
		}
	}
	for i := range x.tables {
		x.tables[i].prepare()
	}
	return x
}

// fitting narrows a set of lengths to those at which a piece may start where
// sums does. It is the inner loop of a scan, and is faster for making no calls.
func (x *Index) fitting(sums []uint64, lengths uint32) (fits uint32) {
	for lengths &= x.lengths; lengths != 0; lengths &= lengths - 1 {
		if n := bits.TrailingZeros32(lengths); x.tables[n].mayHave(x.hint(x.span(sums, n))) {
			fits |= 1 << n
		}
	}
	return fits
}

type entry struct {
	fingerprint Fingerprint
	value       int
}

// A table holds the fingerprints of the pieces of one length.
type table struct {
	filter  []uint64 // a bit for each hint, modulo its size, which is a power of two
	entries []entry  // in order of fingerprint, and so of hint
}

// prepare sorts the entries and builds a filter with at least a word for each,
// which lets through at most one wrong hint in 64.
func (t *table) prepare() {
	slices.SortFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.fingerprint, b.fingerprint) })
	t.filter = make([]uint64, 1<<bits.Len(uint(len(t.entries))))
	for _, e := range t.entries {
		hint := e.fingerprint.hint()
		*t.word(hint) |= 1 << (hint % 64)
	}
}

func (t *table) word(hint uint32) *uint64 { return &t.filter[int(hint/64)&(len(t.filter)-1)] }

func (t *table) mayHave(hint uint32) bool { return *t.word(hint)&(1<<(hint%64)) != 0 }

// withHint returns the entries that have hint.
func (t *table) withHint(hint uint32) []entry {
	rest := t.entries[sort.Search(len(t.entries), func(i int) bool { return t.entries[i].fingerprint.hint() >= hint }):]
	if len(rest) == 0 || rest[0].fingerprint.hint() != hint {
		return nil
	}
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].fingerprint.hint() > hint })]
}
