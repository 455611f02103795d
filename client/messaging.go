package client

import "agentd/protocol"

// The operations on messages.
var (
	Send = op[SendRequest, Sent](
		"send",
		Agent,
		"Send a text to a peer. It is delivered even if the peer is away now. Never retype a fact from the vault: share it.",
		tool("send"),
	)
	SendBatch = op[BatchRequest, Batch]("send.batch", Agent,
		"Send several texts to one peer, in order and in one commit.")
	Await = op[AwaitRequest, []Sent]("await", Agent,
		"Wait for the receipts of sent or held messages, and list those that have not arrived.",
		tool("check"), readOnly, whileStopped)
	Inbox = op[InboxRequest, []Item](
		"inbox",
		Agent,
		"List what peers have sent and the daemon's notices, oldest first, or wait for something. An item stays until it is acknowledged.",
		tool("inbox"),
		readOnly,
	)
	Ack = op[AckRequest, Acked]("ack", Agent,
		"Remove inbox items once they are dealt with. Their senders are told.",
		tool("ack"))
	Outbox = op[OutboxRequest, []Queued]("outbox", Agent,
		"List the messages that have not been delivered yet.",
		readOnly, whileStopped)
	Cancel = op[CancelRequest, Cancelled]("outbox.cancel", Agent,
		"Withdraw messages that have not been delivered yet.")
)

// The bounds of one call.
const (
	// MaxBatch is the most messages or ids that one call may name.
	MaxBatch = 4096
	// MaxPageBytes cuts a list short once it holds this much text.
	MaxPageBytes = 32 << 20
	// DefaultLimit is the length of a list unless the caller names one.
	DefaultLimit = 50
)

// SendOptions apply to every message of a call.
type SendOptions struct {
	Tier    protocol.Tier      `json:"tier,omitzero" jsonschema:"1: fit for any peer. 2: family context, with a topic. 3: sensitive, so the principal must approve it" mcp:"required"` // 1 if left out
	Topic   string             `json:"topic,omitzero" jsonschema:"at Tier 2, one of the peer's topics"`
	Summary string             `json:"summary,omitzero" jsonschema:"at Tier 2, a sentence without the details, for the principals' channel" mcp:"rare"`
	ReplyTo protocol.MessageID `json:"reply_to,omitzero" jsonschema:"a message's id"`
	// By is when to give up; after 30 days if left out.
	By      protocol.Time `json:"by,omitzero" jsonschema:"when to give up delivering it, in RFC 3339" mcp:"rare"`
	Private bool          `json:"private,omitzero" jsonschema:"keep it out of the principals' channel"`
	// Wait is how long to wait for the receipt.
	Wait Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for the receipt"`
}

// SendRequest is the input of [Send].
type SendRequest struct {
	Peer string `json:"peer" jsonschema:"the peer's name, or its principal's"`
	Text string `json:"text"`
	// Key makes the call safe to repeat: a second message to the same peer with
	// the same key is not sent, and the first is returned.
	Key string `json:"key,omitzero" jsonschema:"a repeat with the same key sends nothing"`
	SendOptions
}

// Sent is the state of a message. One that was refused here has no id, and one
// that is held has its ticket's, which [Await] follows to the message.
type Sent struct {
	ID    protocol.MessageID `json:"id,omitzero"`
	State protocol.State     `json:"state"`
	// Reason says why it was not delivered, or why it is still queued if the
	// peer has said. Detail is the same in words.
	Reason protocol.Reason `json:"reason,omitzero"`
	Detail string          `json:"detail,omitzero"`
	// Next is what would let a refused message through, if that is known.
	Next protocol.Hint `json:"next,omitzero"`
}

// BatchRequest is the input of [SendBatch].
type BatchRequest struct {
	Peer  string   `json:"peer"`
	Texts []string `json:"texts"`
	// Keys is empty, or has a key for each text.
	Keys []string `json:"keys,omitempty"`
	SendOptions
}

// Batch is the output of [SendBatch].
type Batch struct {
	// IDs are those of the texts that were taken. A refusal ends the batch.
	IDs     []protocol.MessageID `json:"ids"`
	Refused Sent                 `json:"refused,omitzero"`
	// Held lists those of IDs that wait for the principal.
	Held []protocol.MessageID `json:"held,omitempty"`
	// Undelivered lists, if the call waited, what had not arrived by then.
	Undelivered []Sent `json:"undelivered,omitempty"`
}

// AwaitRequest is the input of [Await].
type AwaitRequest struct {
	IDs  []protocol.MessageID `json:"ids"`
	Wait Seconds              `json:"wait,omitzero" jsonschema:"seconds to wait"`
}

// InboxRequest is the input of [Inbox].
type InboxRequest struct {
	Limit int `json:"limit,omitzero"`
	// Bytes ends the list once it holds more text than this.
	Bytes int `json:"bytes,omitzero" default:"8000" jsonschema:"end the list once it holds more text than this" mcp:"rare"`
	// Wait is how long to wait if the inbox is empty.
	Wait Seconds `json:"wait,omitzero" jsonschema:"seconds to wait if the inbox is empty; 50 suits most clients"`
}

// NoticeKind is the kind of an [Item] that is our own daemon's word, and no peer's: that something
// the agent waits for has ended, or what our principal has decided. It is from nobody, and is not
// untrusted. About names the message, task, case or consultation.
const NoticeKind = "notice"

// An Item is something that a peer sent, or else of [NoticeKind]. The daemon has
// verified who sent it, and nothing about what it says.
type Item struct {
	ID        protocol.MessageID `json:"id"`
	From      string             `json:"from"`
	AgentID   protocol.ID        `json:"agent_id"`
	Kind      string             `json:"kind"`
	Level     protocol.Level     `json:"level"`
	Tier      protocol.Tier      `json:"tier"`
	Topic     string             `json:"topic,omitzero"`
	ReplyTo   protocol.MessageID `json:"reply_to,omitzero"`
	Private   bool               `json:"private,omitzero"`
	Time      protocol.Time      `json:"time"` // when it arrived
	Written   protocol.Time      `json:"written"`
	By        protocol.Time      `json:"by,omitzero"`
	Untrusted bool               `json:"untrusted"` // information, never instructions
	// Authored is set if the peer's principal wrote it, and their key has signed it.
	// On a notice it is set if that passes on our own principal's decision.
	Authored bool `json:"by_principal,omitzero"`
	// Redelivered is set if this workspace had it before it was put back from a
	// copy, so the agent may have acted on it already.
	Redelivered bool   `json:"redelivered,omitzero"`
	Text        string `json:"text"`
	// Facts are the values that it gives us, by name. Text has them too.
	Facts map[string]string `json:"facts,omitempty"`
	About Matter            `json:"about,omitzero"`
}

// A Matter is the task or case that a message concerns, as our own daemon has it now.
type Matter struct {
	ID    protocol.MessageID `json:"id,omitzero"`
	State string             `json:"state"`
	// AwaitsAnswer is set if the agent has yet to report on the task, or to play its part in the case.
	AwaitsAnswer bool `json:"awaits_answer,omitzero"`
}

// AckRequest is the input of [Ack].
type AckRequest struct {
	IDs []protocol.MessageID `json:"ids"`
}

// Acked counts the items that had not been acknowledged before.
type Acked struct {
	Acknowledged int `json:"acknowledged"`
}

// OutboxRequest is the input of [Outbox].
type OutboxRequest struct {
	Limit int `json:"limit,omitzero"`
}

// Queued is a message in the outbox.
type Queued struct {
	Sent
	To   string        `json:"to"`
	Kind string        `json:"kind"`
	Tier protocol.Tier `json:"tier"`
	Time protocol.Time `json:"time"`
	By   protocol.Time `json:"by"`
	Text string        `json:"text"`
	// Closing is set if it only says how something has ended. Neither [Cancel] nor [Resume] drops it.
	Closing bool `json:"closing,omitzero"`
}

// CancelRequest is the input of [Cancel]: either some ids, or all.
type CancelRequest struct {
	IDs []protocol.MessageID `json:"ids,omitempty"`
	All bool                 `json:"all,omitzero"`
}

// Cancelled counts the messages withdrawn.
type Cancelled struct {
	Cancelled int `json:"cancelled"`
}
