package handshake

import (
	"bytes"
	"crypto/hmac"
	"crypto/hpke"
	"crypto/rand"
	"errors"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/protocol"
)

// Start begins a handshake with peer. Secret is the invite's in a first
// pairing, and zero when a link is renewed.
func Start(self *identity.Agent, peer protocol.ID, secret Secret) (Session, error) {
	oneTime, err := hpke.MLKEM768X25519().GenerateKey()
	if err != nil {
		return Session{}, err
	}
	s := Session{Peer: peer, Secret: secret}
	if s.OneTimeKey, err = oneTime.Bytes(); err != nil {
		return Session{}, err
	}
	ours := announce{Card: self.SignedCard, Nonce: nonce(), Share: oneTime.PublicKey().Bytes()}
	if !secret.IsZero() {
		ours.Invite, ours.Proof = secret.Name(), secret.proof(self.ID(), ours.Nonce)
	}
	err = s.announce(Step{Session: ours.Nonce, Number: 1}, ours)
	return s, err
}

// An Announcement is a first step whose card has been checked.
type Announcement struct {
	Card identity.Card
	// Invite is the name of the invite that the initiator claims, if any.
	Invite protocol.Bytes

	step   Step
	theirs announce
}

// ReadAnnounce checks the first step of a handshake that peer has signed.
func ReadAnnounce(peer protocol.ID, step Step) (Announcement, error) {
	theirs, card, err := parseAnnounce(peer, step)
	if err != nil {
		return Announcement{}, err
	}
	if step.Number != 1 || !bytes.Equal(theirs.Nonce, step.Session) {
		return Announcement{}, Mismatch
	}
	return Announcement{card, theirs.Invite, step, theirs}, nil
}

// Announces returns the card that s carries, if it is one that does.
func (s Step) Announces(peer protocol.ID) (identity.Card, bool) {
	_, card, err := parseAnnounce(peer, s)
	return card, err == nil && s.stage() == stageAnnounce
}

// Proves reports whether the initiator knows secret.
func (a Announcement) Proves(secret Secret) bool {
	return hmac.Equal(a.theirs.Proof, secret.proof(a.Card.Agent, a.theirs.Nonce))
}

// Overrides reports whether a takes the place of the session that self holds
// with the same peer. When both sides begin at once, exactly one gives way: a
// pairing goes before a renewal, and otherwise the lower id goes first.
func (a Announcement) Overrides(held Session, self protocol.ID) bool {
	theyPair, wePair := len(a.Invite) > 0, !held.Secret.IsZero()
	switch {
	case held.Done() || !held.Initiator():
		return true
	case theyPair != wePair:
		return theyPair
	default:
		return bytes.Compare(a.Card.Agent[:], self[:]) < 0
	}
}

// Accept answers the announcement. Secret is as in [Start].
func (a Announcement) Accept(self *identity.Agent, secret Secret) (Session, error) {
	s := Session{Peer: a.Card.Agent, Secret: secret, Card: a.Card, SignedCard: a.theirs.Card}
	s.absorb(a.step.Data)
	oneTime, err := hpke.MLKEM768X25519().NewPublicKey(a.theirs.Share)
	if err != nil {
		return Session{}, Mismatch
	}
	share, sender, err := hpke.NewSender(oneTime, hpke.HKDFSHA256(), hpke.ExportOnly(), s.Transcript)
	if err != nil {
		return Session{}, Mismatch
	}
	if s.Shared, err = sender.Export(exportContext, 32); err != nil {
		return Session{}, err
	}
	err = s.announce(Step{Session: a.step.Session, Number: 2}, announce{
		Card: self.SignedCard, Nonce: nonce(), Share: share,
	})
	return s, err
}

const exportContext = "agentd/1 shared secret"

// readAnswer takes in the responder's announce.
func (s *Session) readAnswer(step Step) error {
	theirs, card, err := parseAnnounce(s.Peer, step)
	if err != nil {
		return err
	}
	oneTime, err := hpke.MLKEM768X25519().NewPrivateKey(s.OneTimeKey)
	if err != nil {
		return err
	}
	recipient, err := hpke.NewRecipient(theirs.Share, oneTime, hpke.HKDFSHA256(), hpke.ExportOnly(), s.Transcript)
	if err != nil {
		return Mismatch
	}
	s.Shared, err = recipient.Export(exportContext, 32)
	s.Card, s.SignedCard, s.OneTimeKey = card, theirs.Card, nil
	s.absorb(step.Data)
	return err
}

func (s *Session) announce(step Step, ours announce) (err error) {
	step.Data, err = protocol.Canonical(ours)
	s.Sent = step
	s.absorb(step.Data)
	return err
}

func parseAnnounce(peer protocol.ID, step Step) (announce, identity.Card, error) {
	var a announce
	if err := json.Unmarshal(step.Data, &a); err != nil {
		return announce{}, identity.Card{}, errors.Join(Mismatch, err)
	}
	card, err := identity.OpenCard(a.Card)
	if err != nil || card.Agent != peer || len(a.Nonce) != nonceSize {
		return announce{}, identity.Card{}, errors.Join(Mismatch, err)
	}
	return a, card, nil
}

func (s Secret) proof(agent protocol.ID, nonce []byte) []byte {
	return s.mac("invite proof", append(agent[:], nonce...))
}

func nonce() []byte {
	n := make([]byte, nonceSize)
	rand.Read(n)
	return n
}
