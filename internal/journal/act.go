package journal

import (
	"time"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/internal/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// An Act is something that only a principal may do, signed and ready to store.
type Act struct {
	entry    transcripts.Entry
	document []byte
}

// actBody names the agent, so that an act cannot be moved to another agent of
// the same principal.
type actBody struct {
	Agent   protocol.ID `json:"agent-id"`
	Peer    protocol.ID `json:"peer,omitzero"`
	Summary string      `json:"summary"`
	Detail  any         `json:"detail,omitzero"`
}

// SignAct has principal sign an act of the given kind. Peer may be zero, and
// detail nil. The agent can read the summary.
func (j *Journal) SignAct(principal *identity.Principal, kind string, peer protocol.ID, summary string, detail any) (Act, error) {
	signed, err := principal.Sign(kind, protocol.At(time.Now()), actBody{j.self.ID(), peer, summary, detail})
	if err != nil {
		return Act{}, err
	}
	document, err := protocol.Canonical(signed)
	return Act{transcripts.Entry{Event: transcripts.Act, Kind: kind, Peer: peer}, document}, err
}

// Record stores act, in the transaction that carries it out.
func (j *Journal) Record(tx *store.Tx, act Act) { j.Append(tx, act.entry, act.document) }

// Summary returns the summary in an act's content, or "" if it has none.
func Summary(content []byte) string {
	var act struct {
		Body actBody `json:"body"`
	}
	if json.Unmarshal(content, &act) != nil {
		return ""
	}
	return act.Body.Summary
}
