// Package handshake turns two cards into a relationship and a link key.
//
// The initiator calls [Start], and the responder [ReadAnnounce] and
// [Announcement.Accept]. From then on both feed each arriving [Step] to
// [Session.Receive], store the session that it returns, and send its
// [Session.Sent]. The initiator repeats its step until it is answered, and the
// responder answers a repeat as it did before. After four stages (announce,
// verify, capability, trust) both hold the same [Session.LinkKey].
//
// A Session is a plain value that survives being stored as JSON, so a
// handshake outlives a crash at any step.
package handshake

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/protocol"
)

// ErrStray means that a step is not the one this session is waiting for.
var ErrStray = errors.New("the step is not the next in this session")

// A Session is one side's state in one handshake.
type Session struct {
	Peer   protocol.ID `json:"peer"`
	Secret Secret      `json:"secret,omitzero"` // the invite's, in a first pairing
	Sent   Step        `json:"sent"`            // our latest step

	Transcript protocol.Bytes `json:"transcript"`        // a hash of every step so far
	OneTimeKey protocol.Bytes `json:"one-time,omitzero"` // the initiator's, until step 2
	Shared     protocol.Bytes `json:"shared,omitzero"`   // from step 2 until the end

	Card       identity.Card     `json:"card,omitzero"` // the peer's, from its announce
	SignedCard identity.Document `json:"signed-card,omitzero"`
	Ours       Offer             `json:"ours,omitzero"`
	Theirs     Offer             `json:"theirs,omitzero"`

	// LinkKey is set once the handshake is done.
	LinkKey protocol.LinkKey `json:"link-key,omitzero"`
}

// Initiator reports whether this side began the handshake.
func (s Session) Initiator() bool { return s.Sent.FromInitiator() }

// Done reports whether both sides have signed the whole transcript.
func (s Session) Done() bool { return s.LinkKey != protocol.LinkKey{} }

// Level returns the level that the two offers have in common.
func (s Session) Level() protocol.Level {
	ours, theirs := s.Ours.Capability, s.Theirs.Capability
	return min(protocol.CommonLevel(ours.Layers, theirs.Layers), ours.TopLevel, theirs.TopLevel)
}

// Owns reports whether step belongs to this session.
func (s Session) Owns(step Step) bool { return bytes.Equal(step.Session, s.Sent.Session) }

// Answered reports whether [Session.Sent] is our answer to step.
func (s Session) Answered(step Step) bool {
	return s.Owns(step) && step.FromInitiator() && s.Sent.Number == step.Number+1
}

// Expects reports whether step is the next one of this session.
func (s Session) Expects(step Step) bool {
	return !s.Done() && s.Owns(step) && step.Number == s.Sent.Number+1
}

// Receive advances the session by the peer's next step. Offer is what we say
// if our capability is due. The error is [ErrStray], which changes nothing, or
// else ends the session: a [Refusal] if there is a word for why.
func (s Session) Receive(self *identity.Agent, offer Offer, step Step) (Session, error) {
	if !s.Expects(step) {
		return Session{}, ErrStray
	}
	if step.Refusal != "" {
		return Session{}, Refusal(step.Refusal)
	}
	if err := s.read(step); err != nil {
		return Session{}, err
	}
	if step.Number < lastStep {
		if err := s.write(self, offer, Step{Session: step.Session, Number: step.Number + 1}); err != nil {
			return Session{}, err
		}
	}
	if step.stage() == stageTrust {
		s.LinkKey = protocol.LinkKey(s.derive("link key", s.Transcript))
		s.Shared = nil
	}
	return s, nil
}

func (s *Session) read(step Step) error {
	if step.stage() == stageAnnounce {
		return s.readAnswer(step)
	}
	data, err := s.derive("handshake key", nil).Decrypt(step.Data, s.Transcript)
	if err != nil {
		return Mismatch
	}
	defer s.absorb(data)

	if step.stage() == stageCapability {
		var theirs Offer
		if json.Unmarshal(data, &theirs) != nil {
			return Mismatch
		}
		s.Theirs = theirs
		return theirs.Capability.check(s.Card)
	}
	var theirs attestation
	level, statement := s.statement(step)
	if json.Unmarshal(data, &theirs) != nil || theirs.Level != level ||
		!s.Card.Signer().Signed(statement, theirs.Signature) {
		return Mismatch
	}
	return nil
}

func (s *Session) write(self *identity.Agent, offer Offer, step Step) error {
	var content any = offer
	if step.stage() == stageCapability {
		s.Ours = offer
	} else {
		level, statement := s.statement(step)
		content = attestation{level, ed25519.Sign(self.SigningKey, statement)}
	}
	data, err := protocol.Canonical(content)
	if err != nil {
		return err
	}
	step.Data = s.derive("handshake key", nil).Encrypt(data, s.Transcript)
	s.Sent = step
	s.absorb(data)
	return nil
}

// statement returns what is signed in a step of the verify or trust stage.
func (s Session) statement(step Step) (protocol.Level, []byte) {
	if step.stage() == stageVerify {
		return 0, label("verify", s.Transcript)
	}
	return s.Level(), label("trust", s.Transcript, []byte{byte(s.Level())})
}

func (s *Session) absorb(data []byte) {
	sum := sha256.Sum256(label("transcript", s.Transcript, data))
	s.Transcript = sum[:]
}

// derive makes the session's keys. It mixes in the invite's secret, so every step from verify on proves
// that secret.
func (s Session) derive(purpose string, context []byte) protocol.Key {
	key, err := hkdf.Key(sha256.New, s.Shared, s.Secret[:], string(label(purpose, context)), 32)
	if err != nil {
		panic(err) // only for an impossible length
	}
	return protocol.Key(key)
}
