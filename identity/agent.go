package identity

import (
	"crypto/ed25519"
	"crypto/hpke"
	"errors"

	"agentd/protocol"
)

// An Agent is a daemon's own identity: its card and the keys behind it.
type Agent struct {
	Card       Card
	SignedCard Document

	SigningKey   ed25519.PrivateKey
	TransportKey ed25519.PrivateKey
	// StorageKey encrypts what the daemon must read unattended and its agent
	// must not. DigestKey keys the digests that stand in for such things.
	StorageKey, DigestKey protocol.Key

	sealingKey hpke.PrivateKey
}

// LoadAgent returns the agent whose keys come from seed, given its card.
func LoadAgent(seed Seed, signedCard Document) (*Agent, error) {
	card, err := OpenCard(signedCard)
	if err != nil {
		return nil, err
	}
	a := &Agent{
		Card: card, SignedCard: signedCard,
		SigningKey: seed.signingKey("agent key"), TransportKey: seed.signingKey("transport key"), sealingKey: seed.sealingKey(),
		StorageKey: protocol.Key(seed.derive("storage key")), DigestKey: protocol.Key(seed.derive("digest key")),
	}
	if protocol.IDOf(a.SigningKey) != card.Agent {
		return nil, errors.New("the agent's key is not the one on its card")
	}
	return a, nil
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
