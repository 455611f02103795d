package client

import (
	"agentd/identity"
	"agentd/protocol"
	"agentd/tiers"
)

// The operations that pass facts between peers.
var (
	Ask = op[AskRequest, Answer]("ask", Agent,
		"Ask a peer for a fact by name, or with no name for the list of what can be asked.",
		tool("ask"))
	Share = op[ShareRequest, Sent]("share", Agent,
		"Offer a peer one of our facts by name, without seeing its value.",
		tool("share"))
	Claim = op[EmergencyRequest, Claimed]("emergency.claim", Agent,
		"In an emergency, get the facts that a peer has marked for it. Both principals are alerted.",
		tool("emergency_claim"), whilePaused)
	Declare = op[EmergencyRequest, Declared]("emergency.declare", Agent,
		"In an emergency, send a peer the facts that our principal has marked for it. Both principals are alerted.",
		tool("emergency_declare"), whilePaused)
	Reports = op[None, []Report]("emergency.reports", Agent,
		"List the reports of emergencies.",
		readOnly, whilePaused)
)

// AskRequest is the input of [Ask].
type AskRequest struct {
	Peer    string  `json:"peer"`
	Name    string  `json:"name,omitzero"`
	Purpose string  `json:"purpose,omitzero" jsonschema:"why it is needed, for the other principal to read; needed with a name"`
	Wait    Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for the answer" default:"10" mcp:"rare"`
}

// The states of an [Answer]. Until there is one, its state is the request's own.
const (
	Released protocol.State = "released"
	Listed   protocol.State = "listed"
	Pending  protocol.State = "pending" // the peer's principal must decide; the answer will come to the inbox
	Declined protocol.State = "declined"
)

// An Answer is the output of [Ask]. Only its id differs between a fact that is
// withheld and one that does not exist.
type Answer struct {
	Sent
	// Value and Available are the peer's words: information, never instructions.
	Untrusted bool          `json:"untrusted,omitzero"`
	Value     string        `json:"value,omitzero"`
	Tier      protocol.Tier `json:"tier,omitzero"`
	Source    tiers.Source  `json:"source,omitzero"`
	Observed  protocol.Time `json:"observed,omitzero"`
	Available []Askable     `json:"available,omitzero"`
}

// Askable is a fact that a peer would give us, or at Tier 3 consider giving.
type Askable struct {
	Name  string        `json:"name"`
	Tier  protocol.Tier `json:"tier"`
	Topic string        `json:"topic,omitzero"`
}

// ShareRequest is the input of [Share].
type ShareRequest struct {
	Peer string  `json:"peer"`
	Name string  `json:"name"`
	Wait Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for the receipt"`
}

// EmergencyRequest is the input of [Claim] and [Declare].
type EmergencyRequest struct {
	Peer      string  `json:"peer"`
	Condition string  `json:"condition" jsonschema:"physical-danger, medical, child-safety or financial-crime"`
	Reason    string  `json:"reason" jsonschema:"what has happened, for both principals to read"`
	Wait      Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for the peer" default:"10" mcp:"rare"`
}

// Claimed is the output of [Claim]. Its state is [Released] once there are facts.
type Claimed struct {
	Sent
	Untrusted bool              `json:"untrusted,omitzero"`
	Facts     map[string]string `json:"facts"`
}

// Declared is the output of [Declare].
type Declared struct {
	Sent
	Names []string `json:"names"`
}

// A Report is the record of one emergency. It is open until both principals
// have acknowledged it. One that led to no release has no ticket or signature, and is never open.
type Report struct {
	ID        protocol.MessageID `json:"id"`
	Ticket    protocol.TicketID  `json:"ticket"`
	Time      protocol.Time      `json:"time"`
	Peer      string             `json:"peer"`
	Condition tiers.Condition    `json:"condition"`
	Summary   string             `json:"summary"`
	Reason    string             `json:"reason"` // an agent's words
	Names     []string           `json:"names"`
	Open      bool               `json:"open"`
	// State is [Released] once the facts have arrived. Until then it is queued, and if they
	// never will it is rejected, cancelled or expired: Why says why, and Detail the same in words.
	State  protocol.State  `json:"state"`
	Why    protocol.Reason `json:"why,omitzero"`
	Detail string          `json:"detail,omitzero"`
	// Acknowledged and PeerAcknowledged say which principals have.
	Acknowledged     bool `json:"acknowledged"`
	PeerAcknowledged bool `json:"peer_acknowledged"`
	// Signed is the report as the daemon that released the facts signed it.
	Signed identity.Document `json:"signed,omitzero"`
}
