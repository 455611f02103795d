package identity

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/rand"
	"crypto/sha256"
)

// A Seed is the one secret from which a principal's or an agent's keys are
// derived, each for a single purpose.
type Seed [32]byte

// NewSeed returns a random seed.
func NewSeed() Seed {
	var s Seed
	rand.Read(s[:])
	return s
}

func (s Seed) derive(purpose string) []byte {
	key, err := hkdf.Expand(sha256.New, s[:], "agentd/1 "+purpose, 32)
	if err != nil {
		panic(err) // only for an impossible length
	}
	return key
}

func (s Seed) signingKey(purpose string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(s.derive(purpose))
}

func (s Seed) sealingKey() hpke.PrivateKey {
	key, err := hpke.MLKEM768X25519().NewPrivateKey(s.derive("sealing key"))
	if err != nil {
		panic(err) // only for a wrong seed size
	}
	return key
}
