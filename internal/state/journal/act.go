package journal

import (
	"time"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// An Act is something that only a principal may do. The agent can read all of
// it, so it names facts but never holds a value.
type Act struct {
	By      identity.Authority `json:"-"`
	Kind    string             `json:"-"`
	Peer    protocol.ID        `json:"peer,omitzero"`
	Ticket  protocol.TicketID  `json:"ticket,omitzero"`
	Summary string             `json:"summary"`
	Detail  any                `json:"detail,omitzero"`
}

// actBody names the agent, so that an act cannot be moved to another agent of
// the same principal.
type actBody struct {
	Agent protocol.ID `json:"agent-id"`
	Act
}

// Record signs and stores act, in the transaction that carries it out.
func (j *Journal) Record(tx *store.Tx, act Act) identity.Document {
	signed, err := act.By.Sign(act.Kind, protocol.At(time.Now()), actBody{j.self.ID(), act})
	tx.Fail(err)
	document, err := protocol.Canonical(signed)
	tx.Fail(err)
	attestation, err := act.By.Sign(act.Kind, signed.Time, transcripts.Attestation{
		Agent: j.self.ID(), Index: j.tree.Size(), Peer: act.Peer, Ticket: act.Ticket, Act: transcripts.Digest(document),
	})
	tx.Fail(err)
	j.Append(
		tx,
		transcripts.Entry{
			Event:       transcripts.Act,
			Kind:        act.Kind,
			Peer:        act.Peer,
			Ticket:      act.Ticket,
			Attestation: &attestation,
		},
		document,
	)
	return signed
}

// File adds an entry whose content is a signed document with a summary.
func (j *Journal) File(tx *store.Tx, entry transcripts.Entry, signed identity.Document) {
	document, err := protocol.Canonical(signed)
	tx.Fail(err)
	j.Append(tx, entry, document)
}

// Summary returns the summary in a filed document, or "" if it has none.
func Summary(content []byte) string {
	var document struct {
		Body struct {
			Summary string `json:"summary"`
		} `json:"body"`
		Under *struct {
			Body identity.Delegation `json:"body"`
		} `json:"under"`
	}
	if json.Unmarshal(content, &document) != nil {
		return ""
	}
	if document.Under != nil {
		return document.Body.Summary + " (Through " + document.Under.Body.Via + ", signed by the daemon under the principal's delegation.)"
	}
	return document.Body.Summary
}
