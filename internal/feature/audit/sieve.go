package audit

import (
	"bytes"
	"encoding/binary"
)

// A sieve rules out texts that lack a word in any letter case, faster than
// lowering them would. It passes some that lack it too.
type sieve struct {
	word, blurred []byte
	scratch       []byte
}

// newSieve takes a word in lower case.
func newSieve(word string) sieve {
	blurred, _ := blur(nil, []byte(word))
	return sieve{word: []byte(word), blurred: blurred}
}

func (s *sieve) passes(text []byte) bool {
	var ascii bool
	if s.scratch, ascii = blur(s.scratch, text); !ascii {
		return bytes.Contains(bytes.ToLower(text), s.word)
	}
	return bytes.Contains(s.scratch, s.blurred)
}

// blur copies text over dst, and sets in every byte the bit that makes an ASCII
// letter lower case, eight bytes at a time.
func blur(dst, text []byte) (_ []byte, ascii bool) {
	const lower, high = 0x2020202020202020, 0x8080808080808080
	dst = append(append(dst[:0], text...), make([]byte, 7)...)
	var seen uint64
	for rest := dst; len(rest) >= 8; rest = rest[8:] {
		eight := binary.LittleEndian.Uint64(rest)
		seen |= eight
		binary.LittleEndian.PutUint64(rest, eight|lower)
	}
	return dst[:len(text)], seen&high == 0
}
