package identity

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"agentd/protocol"
)

// MinPassphrase is the shortest passphrase allowed, in characters.
const MinPassphrase = 8

// The errors of a wrong guess.
var (
	ErrWrongPassphrase   = protocol.RecoverPassphrase.After(protocol.Refused.Errorf("wrong passphrase"))
	ErrWrongRecoveryCode = protocol.Refused.Errorf(
		"wrong recovery code; it is the eight groups of four characters that were shown when your keys were made",
	)
)

// Cost is the work that argon2id asks for each guess.
type Cost struct {
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory-kib"`
	Lanes     uint8  `json:"lanes"`
}

// DefaultCost is the second recommendation of RFC 9106.
var DefaultCost = Cost{Passes: 3, MemoryKiB: 64 << 10, Lanes: 4}

// Locked is a principal's key at rest: once under the passphrase, and once
// under the recovery code.
type Locked struct {
	Principal protocol.ID `json:"principal-id"`
	Name      string      `json:"principal-name"`
	// SealingKey is the public key to which the daemon seals what only the
	// principal may open.
	SealingKey protocol.Bytes `json:"sealing-key"`
	Cost       Cost           `json:"argon2id"`
	Passphrase lock           `json:"passphrase"`
	Recovery   lock           `json:"recovery"`
}

type lock struct {
	Salt       protocol.Bytes `json:"salt"`
	Ciphertext protocol.Bytes `json:"ciphertext"`
}

// Lock puts p under passphrase and under a new recovery code.
func (p *Principal) Lock(passphrase string, cost Cost) (l Locked, recoveryCode string, err error) {
	l = Locked{Principal: p.ID(), Name: p.name, SealingKey: p.SealingKey(), Cost: cost}
	if l, err = l.WithPassphrase(p, passphrase); err != nil {
		return Locked{}, "", err
	}
	secret := make([]byte, 20)
	rand.Read(secret)
	code := protocol.Base32.EncodeToString(secret)
	l.Recovery = l.lock(p.seed, code)

	var groups []string
	for group := range slices.Chunk([]byte(strings.ToUpper(code)), 4) {
		groups = append(groups, string(group))
	}
	return l, strings.Join(groups, "-"), nil
}

// WithPassphrase returns l, which holds p, under another passphrase. The
// recovery code stays the same.
func (l Locked) WithPassphrase(p *Principal, passphrase string) (Locked, error) {
	if !utf8.ValidString(passphrase) || utf8.RuneCountInString(passphrase) < MinPassphrase {
		return Locked{}, protocol.Invalid.Errorf(
			"a passphrase needs at least %d characters of UTF-8 text; a few unrelated words work well",
			MinPassphrase,
		)
	}
	l.Passphrase = l.lock(p.seed, passphrase)
	return l, nil
}

// Unlock opens l with the passphrase.
func (l Locked) Unlock(passphrase string) (*Principal, error) {
	return l.open(l.Passphrase, passphrase, ErrWrongPassphrase)
}

// Recover opens l with the recovery code, however it was copied down.
func (l Locked) Recover(code string) (*Principal, error) {
	return l.open(l.Recovery, Typed(code), ErrWrongRecoveryCode)
}

func (l Locked) lock(seed Seed, secret string) lock {
	salt := make([]byte, 16)
	rand.Read(salt)
	return lock{salt, l.stretch(secret, salt).Encrypt(seed[:], l.context())}
}

func (l Locked) open(k lock, secret string, wrong error) (*Principal, error) {
	if c := l.Cost; c.Passes < 1 || c.Passes > 16 || c.Lanes < 1 || c.MemoryKiB > 1<<20 {
		return nil, errors.New("the principal's key file is damaged: its argon2id cost is out of range")
	}
	seed, err := l.stretch(secret, k.Salt).Decrypt(k.Ciphertext, l.context())
	if err != nil || len(seed) != len(Seed{}) {
		return nil, wrong
	}
	return NewPrincipal(l.Name, Seed(seed)), nil
}

// stretch normalizes first, because keyboards differ in how they encode accents.
func (l Locked) stretch(secret string, salt []byte) protocol.Key {
	return protocol.Key(
		argon2.IDKey([]byte(norm.NFKC.String(secret)), salt, l.Cost.Passes, l.Cost.MemoryKiB, l.Cost.Lanes, 32),
	)
}

func (l Locked) context() []byte {
	return slices.Concat([]byte("agentd/1 principal"), l.Principal[:], l.SealingKey, []byte(l.Name))
}

// Typed returns the base32 in a code that went through a person or a chat. It
// drops spacing and punctuation, and reads the three digits that base32 lacks
// as the letters that they resemble.
func Typed(code string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'z', r >= '2' && r <= '7':
			return r
		case r == '0':
			return 'o'
		case r == '1':
			return 'i'
		case r == '8':
			return 'b'
		default:
			return -1
		}
	}, strings.ToLower(code))
}
