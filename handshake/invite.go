package handshake

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"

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

const invitePrefix = "agentd"

// ErrMistyped refuses a code that did not arrive whole.
var ErrMistyped = protocol.Invalid.Errorf(
	"this is not a whole invite code: part of it is missing or mistyped. Copy all of it again, starting at %q",
	invitePrefix+"-",
)

// Code returns the invite as one word to paste into a chat.
func (i Invite) Code() (string, error) {
	var b cryptobyte.Builder
	b.AddBytes(slices.Concat(i.Agent[:], i.TransportKey[:], i.Secret[:]))
	for _, address := range i.Addresses[:min(len(i.Addresses), protocol.MaxAddresses)] {
		b.AddUint8LengthPrefixed(func(b *cryptobyte.Builder) { b.AddBytes(address) })
	}
	body, err := b.Bytes()
	return identity.Code(invitePrefix, body), err
}

// ParseInvite finds the invite in text, however a chat has treated it.
func ParseInvite(text string) (i Invite, err error) {
	found, ok := identity.FindCode(invitePrefix, text)
	body := cryptobyte.String(found)
	ok = ok && body.CopyBytes(i.Agent[:]) && body.CopyBytes(i.TransportKey[:]) && body.CopyBytes(i.Secret[:])
	for ok && !body.Empty() {
		var address cryptobyte.String
		ok = body.ReadUint8LengthPrefixed(&address)
		i.Addresses = append(i.Addresses, bytes.Clone(address))
	}
	if !ok || i.Secret.IsZero() || len(i.Addresses) > protocol.MaxAddresses {
		return Invite{}, ErrMistyped
	}
	return i, nil
}

// RequestSecret stands in for an invite's secret between two agents that found
// each other in a registry. Anyone can work it out, and it proves nothing: each
// principal has to accept the other's card by its safety number.
func RequestSecret(a, b protocol.ID) Secret {
	if bytes.Compare(a[:], b[:]) > 0 {
		a, b = b, a
	}
	sum := sha256.Sum256(label("pairing request", a[:], b[:]))
	return Secret(sum[:len(Secret{})])
}
