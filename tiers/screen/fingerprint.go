package screen

import (
	"encoding/binary"

	"agentd/protocol"
)

// A Fingerprint stands for a piece of a value, of at most 32 letters and digits.
// Fingerprints are stored, so their format is fixed. From the top bit down:
//
//	 5 bits  the length of the piece, less one
//	27 bits  a hint: a keyed rolling hash, cheap enough to try all over a text
//	32 bits  the start of an HMAC, computed only where the hint fits
type Fingerprint uint64

const hintBits, macBits = 27, 32

func (f Fingerprint) length() int { return int(f>>(hintBits+macBits)) + 1 }

// A mark is the length and hint of a [Fingerprint], which takes no HMAC to make.
type mark uint32

func (f Fingerprint) mark() mark { return mark(f >> macBits) }

// A hasher makes the fingerprints of one key.
type hasher struct {
	key       protocol.Key
	base, mix uint64               // secret, so that no text can be built to fit many hints
	powers    [longGram + 1]uint64 // of base
}

func newHasher(key protocol.Key) hasher {
	seed := key.MAC([]byte("screen hint"))
	h := hasher{
		key:  key.MAC([]byte("screen piece")),
		base: binary.BigEndian.Uint64(seed[0:])&^7 | 5, // its powers take longest to repeat
		mix:  binary.BigEndian.Uint64(seed[8:]) | 1,
	}
	h.powers[0] = 1
	for n := range longGram {
		h.powers[n+1] = h.powers[n] * h.base
	}
	return h
}

// roll extends the rolling hash of some runes by one more.
func (h *hasher) roll(sum uint64, r rune) uint64 { return sum*h.base + uint64(r) }

// span returns the rolling hash of the n runes between sums[0] and sums[n],
// which are the hashes of two prefixes of a text.
func (h *hasher) span(sums []uint64, n int) uint64 { return sums[n] - sums[0]*h.powers[n] }

// mark returns that of the n runes with a rolling hash.
func (h *hasher) mark(sum uint64, n int) mark {
	return mark(n-1)<<hintBits | mark((sum^sum>>32)*h.mix>>(64-hintBits))
}

func (h *hasher) markOf(piece []rune) mark {
	var sum uint64
	for _, r := range piece {
		sum = h.roll(sum, r)
	}
	return h.mark(sum, len(piece))
}

func (h *hasher) fingerprint(piece []rune) Fingerprint {
	mac := h.key.MAC([]byte(string(piece)))
	return Fingerprint(h.markOf(piece))<<macBits | Fingerprint(binary.BigEndian.Uint32(mac[:]))
}
