package protocol

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"slices"
)

// A Key is an AES-256-GCM key.
type Key [32]byte

// Encrypt returns a random nonce, the ciphertext and the tag, bound to context.
func (k Key) Encrypt(plaintext, context []byte) []byte {
	return k.aead().Seal(nil, nil, plaintext, context)
}

// Decrypt is the inverse of [Key.Encrypt].
func (k Key) Decrypt(ciphertext, context []byte) ([]byte, error) {
	return k.aead().Open(nil, nil, ciphertext, context)
}

func (k Key) aead() cipher.AEAD {
	block, err := aes.NewCipher(k[:])
	if err != nil {
		panic(err) // only for a wrong key size
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		panic(err) // only for a block that is not AES
	}
	return aead
}

// A LinkKey is the secret that a handshake leaves two agents with.
type LinkKey Key

// ErrOtherKey means that a body was encrypted under a different link key.
var ErrOtherKey = errors.New("the body is under another link key")

// Encrypt returns an envelope's body: the key's label, then payload encrypted
// for this direction and lane.
func (k LinkKey) Encrypt(from, to ID, lane Lane, payload []byte) []byte {
	return append(k.label(), Key(k).Encrypt(payload, bodyContext(from, to, lane))...)
}

// Decrypt returns the payload of an envelope that arrived on lane.
func (k LinkKey) Decrypt(e Envelope, lane Lane) ([]byte, error) {
	ciphertext, ok := bytes.CutPrefix(e.Body, k.label())
	if !ok || k == (LinkKey{}) {
		return nil, ErrOtherKey
	}
	return Key(k).Decrypt(ciphertext, bodyContext(e.Headers.Agent, e.To, lane))
}

// label tells "we disagree on the key", which a handshake mends, from "this
// envelope was moved to another lane", which must not start one.
func (k LinkKey) label() []byte {
	sum := sha256.Sum256(append([]byte("agentd/1 key label"), k[:]...))
	return sum[:8]
}

func bodyContext(from, to ID, lane Lane) []byte {
	return slices.Concat([]byte("agentd/1 body"), from[:], to[:], []byte(lane.String()))
}
