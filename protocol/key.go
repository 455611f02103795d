package protocol

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
)

// A Key is a symmetric key, for either AES-256-GCM or HMAC.
type Key [32]byte

// Encrypt returns a random nonce, the ciphertext and the tag, bound to context.
func (k Key) Encrypt(plaintext, context []byte) []byte {
	return k.aead().Seal(nil, nil, plaintext, context)
}

// Decrypt is the inverse of [Key.Encrypt].
func (k Key) Decrypt(ciphertext, context []byte) ([]byte, error) {
	return k.aead().Open(nil, nil, ciphertext, context)
}

// MAC returns HMAC-SHA-256 of parts, one after the other.
func (k Key) MAC(parts ...[]byte) [32]byte {
	mac := hmac.New(sha256.New, k[:])
	for _, part := range parts {
		mac.Write(part)
	}
	return [32]byte(mac.Sum(nil))
}

// Keys are the key in use and then each that it has replaced, newest first.
// Only the first encrypts. The others open what was stored in their time.
type Keys []Key

// Encrypt is [Key.Encrypt] under the key in use.
func (ks Keys) Encrypt(plaintext, context []byte) []byte { return ks[0].Encrypt(plaintext, context) }

// Decrypt is [Key.Decrypt] under whichever key fits.
func (ks Keys) Decrypt(ciphertext, context []byte) ([]byte, error) {
	plaintext, err := ks[0].Decrypt(ciphertext, context)
	if err != nil && len(ks) > 1 {
		return ks[1:].Decrypt(ciphertext, context)
	}
	return plaintext, err
}

// Reencrypt returns ciphertext under the key in use. What no key opens comes
// back as it is, so that the damage is reported where the value is needed.
func (ks Keys) Reencrypt(ciphertext, context []byte) []byte {
	plaintext, err := ks.Decrypt(ciphertext, context)
	if err != nil {
		return bytes.Clone(ciphertext)
	}
	return ks.Encrypt(plaintext, context)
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
