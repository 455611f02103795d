package protocol

import (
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
