package identity

import (
	"crypto/ed25519"
	"slices"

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
	card := Card{
		Principal:     p.ID(),
		PrincipalName: p.name,
		Agent:         protocol.IDOf(seed.signingKey("agent key")),
		AgentName:     name,
		Layers:        layers,
		Serial:        1,
	}
	signed, err := p.Sign(cardType, now, card.withKeys(seed))
	if err != nil {
		return nil, err
	}
	return LoadAgent(seed, signed)
}

// Rotate returns a with new keys from seed, under a later card. Its serial goes
// by the clock, since a may come from a backup that is older than its last card.
func (p *Principal) Rotate(a *Agent, seed Seed, now protocol.Time) (*Agent, error) {
	return p.replaceKeys(a, seed, now, now)
}

// Restore is [Principal.Rotate] for an agent from a backup. Its card also beats
// one that the lost machine made just now, or by a clock that ran ahead of ours.
func (p *Principal) Restore(a *Agent, seed Seed, now protocol.Time) (*Agent, error) {
	return p.replaceKeys(a, seed, now, now.Add(2*protocol.MaxAhead))
}

func (p *Principal) replaceKeys(a *Agent, seed Seed, now, serial protocol.Time) (*Agent, error) {
	first, later := a.Seeds()
	card := a.Card.withKeys(seed)
	card.Key = protocol.IDOf(seed.signingKey("agent key"))
	card.KeyProof = ed25519.Sign(first.signingKey("agent key"), principalClaim(card.Principal))
	card.Serial = max(card.Serial+1, uint32(serial.Local().Unix()))
	signed, err := p.Sign(cardType, now, card)
	if err != nil {
		return nil, err
	}
	return LoadAgent(first, signed, append(slices.Clone(later), seed)...)
}

func (c Card) withKeys(seed Seed) Card {
	transport := seed.signingKey("transport key")
	c.SealingKey = seed.sealingKey().PublicKey().Bytes()
	c.TransportKey = protocol.IDOf(transport)
	c.TransportProof = ed25519.Sign(transport, transportClaim(c.Agent))
	return c
}
