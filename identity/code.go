package identity

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"

	"agentd/protocol"
)

const codeVersion, codeChecksum = 1, 4

// Code returns body, of at most 64 KiB, as one word to paste into a chat.
func Code(prefix string, body []byte) string {
	return prefix + "-" + spell(append(binary.BigEndian.AppendUint16([]byte{codeVersion}, uint16(len(body))), body...))
}

// spell returns data and its checksum in base32.
func spell(data []byte) string {
	sum := sha256.Sum256(data)
	return protocol.Base32.EncodeToString(slices.Concat(data, sum[:codeChecksum]))
}

// FindCode returns the body of the code in text. A code knows its own length, so
// it survives being wrapped, quoted, capitalized or surrounded by other words.
func FindCode(prefix, text string) (body []byte, ok bool) {
	const maxText = 16 << 10
	rest := Typed(text[:min(len(text), maxText)])
	for {
		if _, rest, ok = strings.Cut(rest, prefix); !ok {
			return nil, false
		}
		// Base32 decodes in groups of eight, and what follows the code is ignored.
		data, err := protocol.Base32.DecodeString((rest + "aaaaaaa")[:(len(rest)+7)/8*8])
		var version uint8
		var found cryptobyte.String
		s := cryptobyte.String(data)
		if err == nil && s.ReadUint8(&version) && version == codeVersion && s.ReadUint16LengthPrefixed(&found) &&
			strings.HasPrefix(rest, spell(data[:len(data)-len(s)])) {
			return found, true
		}
	}
}
