package screen

import (
	"math/bits"
	"sync/atomic"
)

// A Filter is a Bloom filter of fingerprints. It passes every one that was
// added and about one in three hundred others. It is safe for concurrent use.
type Filter struct {
	words []atomic.Uint64
	// lengths has bit n set if there is a fingerprint of n runes.
	lengths atomic.Uint64
	room    atomic.Int64
}

// NewFilter returns an empty filter with room for at least so many fingerprints, at 4 to 8 bytes each.
func NewFilter(room int) *Filter {
	const perWord = 2
	size := bits.Len(uint(max(room/perWord, 512)))
	f := &Filter{words: make([]atomic.Uint64, 1<<size)}
	f.room.Store(perWord << size)
	return f
}

// Full reports whether f has had more than it has room for, and so passes too much.
func (f *Filter) Full() bool { return f.room.Load() < 0 }

// Add adds a fingerprint.
func (f *Filter) Add(fingerprint Fingerprint) {
	word, set := f.place(fingerprint.mark())
	word.Or(set)
	f.lengths.Or(1 << fingerprint.length())
	f.room.Add(-1)
}

// place picks two bits of one word, so that a test reads memory once.
func (f *Filter) place(m mark) (*atomic.Uint64, uint64) {
	return &f.words[int(m>>6)&(len(f.words)-1)], bits.RotateLeft64(1, int(m)) | bits.RotateLeft64(1, int(m>>21))
}

func (f *Filter) mayHave(m mark) bool {
	word, set := f.place(m)
	return word.Load()&set == set
}
