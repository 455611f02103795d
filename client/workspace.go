package client

import (
	"agentd/identity"
	"agentd/protocol"
	"agentd/safetystop"
)

// The operations on the daemon and its principal.
var (
	GetStatus = op[None, Status]("status", Agent,
		"Say who this agent is, whether it is stopped, and what is waiting.",
		tool("status"), readOnly, whileStopped, delegable)
	Unlock = op[UnlockRequest, None]("unlock", Agent,
		"Give this connection the principal's authority.",
		whileStopped)
	CheckLogin = op[None, None]("unlock.check", Principal,
		"Fail unless this connection still has the principal's authority.",
		readOnly)
	ShutDown = op[None, None]("shutdown", Principal,
		"End the daemon, once this connection is closed.")
	SetPassphrase = op[PassphraseRequest, None]("passphrase", Principal,
		"Change the principal's passphrase in this workspace, and take their authority from every other connection.")
	ExportPrincipal = op[None, identity.Locked]("principal.export", Principal,
		"Return the principal's key, still under the passphrase, to make a second agent with.")
)

// Status is the output of [GetStatus].
type Status struct {
	Agent       string          `json:"agent"`
	AgentID     protocol.ID     `json:"agent_id"`
	Principal   string          `json:"principal"`
	PrincipalID protocol.ID     `json:"principal_id"`
	Layers      protocol.Layers `json:"layers"`
	safetystop.Standing
	Stops       []Stop        `json:"stops"`
	Budget      Budget        `json:"budget"`
	Unread      int           `json:"unread"`
	Undelivered int           `json:"undelivered"`
	Tickets     int           `json:"tickets"`
	Clearance   protocol.Tier `json:"clearance"`
	Peers       int           `json:"peers"`
	Online      int           `json:"online"`
	Addresses   []string      `json:"addresses"`
	NATS        NATS          `json:"nats,omitzero"`
	Console     Console       `json:"console,omitzero"`
	Discord     Discord       `json:"discord"`
	Protection  Protection    `json:"protection"`
	// Version is that of the daemon's program.
	Version string `json:"version"`
	// Requests counts the strangers who have asked to pair.
	Requests int `json:"pairing_requests"`
	// Started is when this run of the daemon began.
	Started protocol.Time `json:"started"`
	// Alerts are those of the last day.
	Alerts []Alert `json:"alerts"`
	// Dropped counts envelopes dropped since the daemon started, by cause.
	Dropped map[string]uint64 `json:"dropped"`
}

// Console is where the web console is served, or why it is not. It is zero if
// the console is turned off.
type Console struct {
	URL     string `json:"url,omitzero"`
	Problem string `json:"problem,omitzero"`
}

// An Alert is trouble that the principal should know of.
type Alert struct {
	Time protocol.Time `json:"time"`
	Kind string        `json:"kind"`
	Text string        `json:"text"`
	// Ticket, if set, has the details.
	Ticket protocol.TicketID `json:"ticket,omitzero"`
	Next   protocol.Hint     `json:"next,omitzero"`
}

// UnlockRequest is the input of [Unlock]: one of the two secrets.
type UnlockRequest struct {
	Passphrase   string `json:"passphrase,omitzero"`
	RecoveryCode string `json:"recovery_code,omitzero"`
}

// PassphraseRequest is the input of [SetPassphrase].
type PassphraseRequest struct {
	Passphrase string `json:"passphrase"`
}

// Leaving returns how many messages are yet to leave, given the start of the
// outbox. That lists the nudges first, which Undelivered counts only once they are due.
func (s Status) Leaving(outbox []Queued) int {
	for _, q := range outbox {
		if q.ID.IsZero() {
			s.Undelivered++
		}
	}
	return s.Undelivered
}
