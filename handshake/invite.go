package handshake

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"

	"agentd/identity"
	"agentd/protocol"
)

// A Secret is what an invite's holder proves. The zero Secret stands for none.
type Secret [16]byte

// NewSecret returns a random secret.
func NewSecret() Secret {
	var s Secret
	rand.Read(s[:])
	return s
}

// IsZero reports whether there is no secret.
func (s Secret) IsZero() bool { return s == Secret{} }

// Name returns the invite's public name, by which the inviter looks it up.
func (s Secret) Name() protocol.Bytes { return s.mac("invite name", nil)[:16] }

func (s Secret) mac(purpose string, data []byte) []byte {
	h := hmac.New(sha256.New, s[:])
	h.Write(label(purpose, data))
	return h.Sum(nil)
}

// An Invite lets one agent pair with the agent that made it.
type Invite struct {
	Agent        protocol.ID
	TransportKey protocol.ID
	Secret       Secret
	Addresses    [][]byte // binary multiaddrs
}

const (
	invitePrefix   = "agentd"
	inviteVersion  = 1
	inviteChecksum = 4
)

// ErrMistyped refuses a code that did not arrive whole.
var ErrMistyped = protocol.Invalid.Errorf("this is not a whole invite code: part of it is missing or mistyped. Copy all of it again, starting at %q", invitePrefix+"-")

// Code returns the invite as one word to paste into a chat.
func (i Invite) Code() (string, error) {
	var b cryptobyte.Builder
	b.AddUint8(inviteVersion)
	b.AddUint16LengthPrefixed(func(b *cryptobyte.Builder) {
		b.AddBytes(slices.Concat(i.Agent[:], i.TransportKey[:], i.Secret[:]))
		for _, address := range i.Addresses[:min(len(i.Addresses), protocol.MaxAddresses)] {
			b.AddUint8LengthPrefixed(func(b *cryptobyte.Builder) { b.AddBytes(address) })
		}
	})
	data, err := b.Bytes()
	if err != nil {
		return "", err
	}
	return invitePrefix + "-" + spell(data), nil
}

// spell returns data and its checksum in base32.
func spell(data []byte) string {
	sum := sha256.Sum256(data)
	return protocol.Base32.EncodeToString(slices.Concat(data, sum[:inviteChecksum]))
}

// ParseInvite finds the invite in text. The code knows its own length, so it
// survives being wrapped, quoted, capitalized or surrounded by other words.
func ParseInvite(text string) (Invite, error) {
	const maxText = 16 << 10
	rest := identity.Typed(text[:min(len(text), maxText)])
	for {
		var found bool
		if _, rest, found = strings.Cut(rest, invitePrefix); !found {
			return Invite{}, ErrMistyped
		}
		if invite, ok := decodeInvite(rest); ok {
			return invite, nil
		}
	}
}

func decodeInvite(text string) (i Invite, ok bool) {
	// Base32 decodes in groups of eight, and what follows the code is ignored.
	data, err := protocol.Base32.DecodeString((text + "aaaaaaa")[:(len(text)+7)/8*8])
	var version uint8
	var body cryptobyte.String
	s := cryptobyte.String(data)
	if err != nil || !s.ReadUint8(&version) || version != inviteVersion || !s.ReadUint16LengthPrefixed(&body) {
		return Invite{}, false
	}
	if !strings.HasPrefix(text, spell(data[:len(data)-len(s)])) {
		return Invite{}, false
	}
	ok = body.CopyBytes(i.Agent[:]) && body.CopyBytes(i.TransportKey[:]) && body.CopyBytes(i.Secret[:])
	for ok && !body.Empty() {
		var address cryptobyte.String
		ok = body.ReadUint8LengthPrefixed(&address)
		i.Addresses = append(i.Addresses, bytes.Clone(address))
	}
	return i, ok && !i.Secret.IsZero() && len(i.Addresses) <= protocol.MaxAddresses
}
