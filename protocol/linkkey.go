package protocol

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
)

// A LinkKey is the secret that a handshake leaves two agents with.
type LinkKey Key

// ErrOtherKey means that a body was encrypted under a different link key.
var ErrOtherKey = errors.New("the body is under another link key")

// A body starts with the link key's label, and the salt of its own key.
const labelSize, saltSize = 8, 16

// Encrypt returns an envelope's body: payload, encrypted for this direction and
// lane under a key that serves only this envelope.
func (k LinkKey) Encrypt(from, to ID, lane Lane, payload []byte) []byte {
	salt := make([]byte, saltSize)
	rand.Read(salt)
	return slices.Concat(k.label(), salt, k.envelopeKey(salt).Encrypt(payload, bodyContext(from, to, lane)))
}

// Decrypt returns the payload of an envelope that arrived on lane, and the key
// that opens that envelope and no other.
func (k LinkKey) Decrypt(e Envelope, lane Lane) ([]byte, Key, error) {
	rest, ok := bytes.CutPrefix(e.Body, k.label())
	if !ok || k == (LinkKey{}) {
		return nil, Key{}, ErrOtherKey
	}
	key := k.envelopeKey(rest[:min(saltSize, len(rest))])
	payload, err := e.Payload(key, lane)
	return payload, key, err
}

// Payload decrypts e, which travelled on lane, given its own key.
func (e Envelope) Payload(key Key, lane Lane) ([]byte, error) {
	return key.Decrypt(e.Body[min(labelSize+saltSize, len(e.Body)):], bodyContext(e.Headers.Agent, e.To, lane))
}

func (k LinkKey) envelopeKey(salt []byte) Key {
	return Key(k).MAC([]byte("agentd/1 envelope key"), salt)
}

// label tells "we disagree on the key", which a handshake mends, from "this
// envelope was moved to another lane", which must not start one.
func (k LinkKey) label() []byte {
	sum := sha256.Sum256(append([]byte("agentd/1 key label"), k[:]...))
	return sum[:labelSize]
}

func bodyContext(from, to ID, lane Lane) []byte {
	return slices.Concat([]byte("agentd/1 body"), from[:], to[:], []byte(lane.String()))
}
