package client

import (
	"agentd/protocol"
	"agentd/transcripts"
)

// The operations on the log.
var (
	Log = op[LogRequest, LogPage]("log", Agent,
		"Read the log of what was sent and received, also what has been acknowledged.",
		tool("history"), readOnly, whileStopped)
	Verify = op[None, Verified]("audit.verify", Agent,
		"Check every entry of the log against its signed checkpoint.",
		readOnly, whileStopped)
)

// LogRequest is the input of [Log]. It asks for the newest entries that match,
// or with From for the first ones from there on.
type LogRequest struct {
	Peer  string        `json:"peer,omitzero"`
	Since protocol.Time `json:"since,omitzero"`
	Until protocol.Time `json:"until,omitzero"`
	Grep  string        `json:"grep,omitzero"` // plain text, in any letter case
	Limit int           `json:"limit,omitzero"`
	// Messages leaves out all but what was sent and received.
	Messages bool `json:"messages,omitzero"`
	// Before, without From, leaves out the entry with that index and all later ones.
	Before uint64 `json:"before,omitzero"`
	// ID asks for the one entry that sent or received that message. Nothing else then narrows it.
	ID protocol.MessageID `json:"id,omitzero"`
	// Reading says that the agent itself reads the entries, and not a person who looks on. A
	// peer's message among them then makes its next send a turn, as one in the inbox does.
	Reading bool `json:"reading,omitzero"`

	From *uint64 `json:"from,omitzero"`
	// Wait, with From, is how long to wait if nothing matches yet.
	Wait Seconds `json:"wait,omitzero"`
}

// A LogPage is entries, oldest first, and the From that follows them.
type LogPage struct {
	Entries []LogEntry `json:"entries"`
	Next    uint64     `json:"next"`
}

// A LogEntry is one event, as the caller may see it.
type LogEntry struct {
	Index   uint64             `json:"index"`
	Time    protocol.Time      `json:"time"`
	Event   transcripts.Event  `json:"event"`
	Peer    string             `json:"peer,omitzero"`
	AgentID protocol.ID        `json:"agent_id,omitzero"`
	ID      protocol.MessageID `json:"id,omitzero"`
	Kind    string             `json:"kind,omitzero"`
	Tier    protocol.Tier      `json:"tier,omitzero"`
	// State is the present state of a message that we sent.
	State       protocol.State    `json:"state,omitzero"`
	Reason      protocol.Reason   `json:"reason,omitzero"`
	Redelivered bool              `json:"redelivered,omitzero"`
	Ticket      protocol.TicketID `json:"ticket,omitzero"`
	Authored    bool              `json:"by_principal,omitzero"`
	Untrusted   bool              `json:"untrusted,omitzero"` // a peer wrote Text
	Text        string            `json:"text"`
	// Content and Evidence are set only by [ExportLog]: what the entry's digest
	// covers, and an envelope's key followed by the envelope.
	Content  protocol.Bytes `json:"content,omitzero"`
	Evidence protocol.Bytes `json:"evidence,omitzero"`
}

// Verified is the output of [Verify].
type Verified struct {
	Entries uint64 `json:"entries"`
}
