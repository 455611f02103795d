package screen

import (
	"encoding/binary"
	"slices"

	"agentd/protocol"
)

// MinLength is the fewest letters and digits that a value needs to be screened.
// Anything shorter would turn up in innocent text all the time.
const MinLength = 4

// A Fingerprint stands for a piece of a value, of at most 32 letters and digits.
// Fingerprints are stored, so their format is fixed. From the top bit down:
//
//	 5 bits  the length of the piece, less one
//	27 bits  a hint: a keyed rolling hash, cheap enough to try all over a text
//	32 bits  the start of an HMAC, computed only where the hint fits
type Fingerprint uint64

const hintBits, macBits = 27, 32

func (f Fingerprint) length() int  { return int(f>>(hintBits+macBits)) + 1 }
func (f Fingerprint) hint() uint32 { return uint32(f>>macBits) & (1<<hintBits - 1) }

// Fingerprints returns what [NewIndex] needs to find value, in ascending order,
// or nil if value has fewer than [MinLength] letters and digits. A long value
// of prose yields about as many bytes of fingerprints as it has itself.
func Fingerprints(key protocol.Key, value string) []Fingerprint {
	h := newHasher(key)
	var list []Fingerprint
	for piece := range pieces(value) {
		list = append(list, h.fingerprint(piece))
	}
	slices.Sort(list) // which also hides the order of the pieces
	return slices.Compact(list)
}

// A hasher makes the fingerprints of one key.
type hasher struct {
	key       protocol.Key
	base, mix uint64           // secret, so that no text can be built to fit many hints
	powers    [gram + 1]uint64 // of base
}

func newHasher(key protocol.Key) hasher {
	seed := key.MAC([]byte("screen hint"))
	h := hasher{
		key:  key.MAC([]byte("screen piece")),
		base: binary.BigEndian.Uint64(seed[0:])&^7 | 5, // its powers take longest to repeat
		mix:  binary.BigEndian.Uint64(seed[8:]) | 1,
	}
	h.powers[0] = 1
	for n := range gram {
		h.powers[n+1] = h.powers[n] * h.base
	}
	return h
}

// roll extends the rolling hash of some runes by one more.
func (h *hasher) roll(sum uint64, r rune) uint64 { return sum*h.base + uint64(r) }

// span returns the rolling hash of the n runes between sums[0] and sums[n],
// which are the hashes of two prefixes of a text.
func (h *hasher) span(sums []uint64, n int) uint64 { return sums[n] - sums[0]*h.powers[n] }

// hint shortens a rolling hash.
func (h *hasher) hint(sum uint64) uint32 {
	return uint32((sum ^ sum>>32) * h.mix >> (64 - hintBits))
}

func (h *hasher) fingerprint(piece []rune) Fingerprint {
	var sum uint64
	for _, r := range piece {
		sum = h.roll(sum, r)
	}
	mac := h.key.MAC([]byte(string(piece)))
	return Fingerprint(len(piece)-1)<<(hintBits+macBits) |
		Fingerprint(h.hint(sum))<<macBits |
		Fingerprint(binary.BigEndian.Uint32(mac[:]))
}
