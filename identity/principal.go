package identity

import (
	"crypto/ed25519"

	"agentd/protocol"
)

// A Principal is a person's unlocked key. To hold one is to have their
// authority, so it lives only as long as the connection that unlocked it.
type Principal struct {
	name string
	seed Seed
	key  ed25519.PrivateKey
}

// NewPrincipal returns the principal whose keys come from seed.
func NewPrincipal(name string, seed Seed) *Principal {
	return &Principal{name, seed, seed.signingKey("principal key")}
}

// ID returns the principal's id.
func (p *Principal) ID() protocol.ID { return protocol.IDOf(p.key) }

// Sign makes a document in the principal's name.
func (p *Principal) Sign(docType string, now protocol.Time, body any) (Document, error) {
	return sign(p.key, docType, now, body)
}

// Author returns m, signed as p's own words from one of their agents to a peer.
func (p *Principal) Author(m protocol.Message, from, to protocol.ID) protocol.Message {
	m.Signature = ed25519.Sign(p.key, m.Statement(from, to))
	return m
}

// Appoint signs the first card of the agent whose keys come from seed.
func (p *Principal) Appoint(name string, layers protocol.Layers, seed Seed, now protocol.Time) (*Agent, error) {
	agent, transport := protocol.IDOf(seed.signingKey("agent key")), seed.signingKey("transport key")
	signed, err := p.Sign(cardType, now, Card{
		Principal: p.ID(), PrincipalName: p.name,
		Agent: agent, AgentName: name,
		Layers:       layers,
		SealingKey:   seed.sealingKey().PublicKey().Bytes(),
		TransportKey: protocol.IDOf(transport), TransportProof: ed25519.Sign(transport, transportClaim(agent)),
		Serial: 1,
	})
	if err != nil {
		return nil, err
	}
	return LoadAgent(seed, signed)
}
