// Package transcripts is the format of an agent's append-only log.
//
// Each [Entry] is a leaf of an RFC 6962 Merkle [Tree], whose root the agent
// signs as a [Checkpoint]. An entry holds only a salted digest of its content,
// so that the log can be shown, or the content erased, without the other. A
// [Verifier] reads a log from the start and names what was changed.
//
// A bundle is a log without its content. [VerifyBundle] checks one, and that
// the agent kept to the rules, from its principal's id alone.
package transcripts

import (
	"crypto/rand"
	"crypto/sha256"

	"agentd/identity"
	"agentd/protocol"
)

// An Event is what an entry records.
type Event string

// The events. The content of the first two is a [protocol.Message], that of an
// act is a document signed by the principal or their delegate, that of a report
// one signed by an agent, and the rest hold a sentence.
const (
	Sent      Event = "sent"
	Received  Event = "received"
	Act       Event = "act"
	Refused   Event = "refused"  // we would not send it, or would not take it
	Rejected  Event = "rejected" // the peer would not take it
	Voided    Event = "voided"
	Linked    Event = "linked" // a handshake made or changed a relationship
	Alert     Event = "alert"
	Ticket    Event = "ticket" // one was opened, or lapsed
	Report    Event = "report" // of an emergency
	Fact      Event = "fact"   // the agent added one
	Erased    Event = "erased"
	Case      Event = "case"    // a conflict or a round began or ended
	Task      Event = "task"    // its reason is the state that it has come to
	Mandate   Event = "mandate" // its content is a signed document
	Consulted Event = "consulted"
	Stopped   Event = "stopped" // its kind is the state, and its peer who asked
	Resumed   Event = "resumed" // one such stop has ended
)

// An Entry is one event in the log. It holds nothing that anybody wrote.
type Entry struct {
	Event       Event              `json:"event"`
	Time        protocol.Time      `json:"time"`
	Peer        protocol.ID        `json:"peer,omitzero"`
	Message     protocol.MessageID `json:"message,omitzero"`
	Kind        string             `json:"kind,omitzero"` // of the message, act or alert
	Tier        protocol.Tier      `json:"tier,omitzero"`
	Level       protocol.Level     `json:"level,omitzero"`
	Lane        protocol.Lane      `json:"lane,omitzero"` // of a message that was sent
	Reason      protocol.Reason    `json:"reason,omitzero"`
	Redelivered bool               `json:"redelivered,omitzero"`
	// Sealed is set on a message whose content is, and Authored on one that a
	// principal wrote.
	Sealed   bool `json:"sealed,omitzero"`
	Authored bool `json:"authored,omitzero"`
	// Automatic is set on a message that the daemon sent with no part for the agent.
	Automatic bool `json:"automatic,omitzero"`
	// Until is when a pause ends.
	Until protocol.Time `json:"until,omitzero"`
	// Ticket ties together a ticket, the act that decided it and what was sent.
	Ticket protocol.TicketID `json:"ticket,omitzero"`
	// Erases is the index of the entry whose content this one erased.
	Erases *uint64 `json:"erases,omitzero"`
	// Attestation is an act's signed [Attestation].
	Attestation *identity.Document `json:"attestation,omitzero"`

	// Digest commits to the content, and Evidence to the signed envelope that
	// brought it.
	Digest   protocol.Bytes `json:"digest"`
	Evidence protocol.Bytes `json:"evidence,omitzero"`
}

const saltSize = 16

// Salted is content behind a random salt, which keeps anyone who has only the
// digest from confirming a guess.
type Salted []byte

// Salt returns content, salted.
func Salt(content []byte) Salted {
	s := make(Salted, saltSize, saltSize+len(content))
	rand.Read(s)
	return append(s, content...)
}

// Content returns what was salted.
func (s Salted) Content() []byte { return s[min(saltSize, len(s)):] }

// Digest returns the SHA-256 hash of salted content or of evidence.
func Digest(data []byte) protocol.Bytes {
	sum := sha256.Sum256(data)
	return sum[:]
}
