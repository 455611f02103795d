package identity

import (
	"crypto/ed25519"
	"crypto/hpke"
	"errors"
	"slices"

	"agentd/protocol"
)

// An Agent is a daemon's own identity: its card and the keys behind it.
type Agent struct {
	Card       Card
	SignedCard Document

	SigningKey   ed25519.PrivateKey
	TransportKey ed25519.PrivateKey
	// StorageKey encrypts what the daemon must read unattended and its agent must not.
	StorageKey protocol.Keys
	// DigestKey keys the digests that stand in for such things. EarlierDigestKeys
	// are those that it has replaced, and serve only to find what was stored under them.
	DigestKey         protocol.Key
	EarlierDigestKeys []protocol.Key
	// FingerprintKey keys the screen's fingerprints. It outlives every change of keys,
	// since a value that a peer lent is erased, and cannot be fingerprinted again.
	FingerprintKey protocol.Key

	// seeds are the first and each that has replaced it.
	seeds       []Seed
	sealingKeys []hpke.PrivateKey // newest first
}

// LoadAgent returns the agent whose keys came from seed and then from each of
// later, given its card.
func LoadAgent(seed Seed, signedCard Document, later ...Seed) (*Agent, error) {
	card, err := OpenCard(signedCard)
	if err != nil {
		return nil, err
	}
	a := &Agent{
		Card: card, SignedCard: signedCard, seeds: append([]Seed{seed}, later...),
	}
	var digestKeys []protocol.Key
	for _, s := range slices.Backward(a.seeds) {
		a.sealingKeys = append(a.sealingKeys, s.sealingKey())
		a.StorageKey = append(a.StorageKey, protocol.Key(s.derive("storage key")))
		digestKeys = append(digestKeys, protocol.Key(s.derive("digest key")))
	}
	a.DigestKey, a.EarlierDigestKeys = digestKeys[0], digestKeys[1:]
	a.FingerprintKey = digestKeys[len(digestKeys)-1]
	current := a.seeds[len(a.seeds)-1]
	a.SigningKey, a.TransportKey = current.signingKey("agent key"), current.signingKey("transport key")
	if protocol.IDOf(a.SigningKey) != card.Signer() {
		return nil, errors.New("the agent's key is not the one on its card")
	}
	return a, nil
}

// Seeds returns what [LoadAgent] takes: all of the agent's secrets.
func (a *Agent) Seeds() (first Seed, later []Seed) { return a.seeds[0], a.seeds[1:] }

// Signed reports whether key is, or once was, the agent's.
func (a *Agent) Signed(key protocol.ID) bool {
	return slices.ContainsFunc(a.seeds, func(s Seed) bool { return protocol.IDOf(s.signingKey("agent key")) == key })
}

// ID returns the agent's id.
func (a *Agent) ID() protocol.ID { return a.Card.Agent }

// Sign makes a document in the agent's name.
func (a *Agent) Sign(docType string, now protocol.Time, body any) (Document, error) {
	return sign(a.SigningKey, docType, now, body)
}

// Headers returns the headers for an envelope from the agent.
func (a *Agent) Headers(messageType protocol.Type, now protocol.Time) protocol.Headers {
	return protocol.Headers{
		Agent: a.Card.Agent, Principal: a.Card.Principal, Layers: a.Card.Layers,
		Type: messageType, Version: protocol.Version, Time: now,
	}
}
