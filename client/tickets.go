package client

import (
	"strings"

	"agentd/protocol"
)

// The operations on what waits for the principal.
var (
	Tickets = op[None, []Ticket]("tickets", Agent,
		"List what is waiting for the principal to decide.",
		tool("tickets"), readOnly, whileStopped)
	ShowTicket = op[TicketRequest, Explained]("ticket.show", Principal,
		"Show exactly what a ticket is about, and what approving it will do.")
	Approve = op[ApproveRequest, Decided]("approve", Principal,
		"Approve a ticket, once, and carry it out.",
		delegable, shownBy(ShowTicket.Name))
	Deny = op[TicketRequest, Decided]("deny", Principal,
		"Close a ticket without carrying it out.",
		delegable, shownBy(ShowTicket.Name))
)

// EmergencyTicket is the kind of a ticket that holds an emergency's report, which is acknowledged and not decided.
const EmergencyTicket = "emergency"

// A Ticket is one thing for the principal to decide. It holds no fact's value.
type Ticket struct {
	ID      protocol.TicketID `json:"id"`
	Kind    string            `json:"kind"`
	Peer    string            `json:"peer"`
	Summary string            `json:"summary"`
	Purpose string            `json:"purpose,omitzero"` // an agent's words
	Opened  protocol.Time     `json:"opened"`
	Expires protocol.Time     `json:"expires,omitzero"`
}

// TicketRequest names a ticket by at least four characters of its id.
type TicketRequest struct {
	ID string `json:"id"`
}

// Explained is the output of [ShowTicket].
type Explained struct {
	Ticket
	// Content is exactly what would leave.
	Content   string        `json:"content"`
	Reasons   []string      `json:"reasons"`
	Approving string        `json:"approving"`
	Next      protocol.Hint `json:"next,omitzero"` // what must be done before it can be approved
	Denying   string        `json:"denying"`
	// Marked are the words that hit the screen. One that was encoded is not in Content as it is here.
	Marked []string `json:"marked,omitempty"`
	// Coincidence, if set, says what approving with [ApproveRequest.Coincidence] would do.
	Coincidence string `json:"coincidence,omitzero"`
	// LowerTo, if set, is the highest [ApproveRequest.LowerTo] that would do, and
	// Lowers names the facts that it would move.
	LowerTo protocol.Tier `json:"lower_to,omitzero"`
	Lowers  []string      `json:"lowers,omitempty"`
	// Warning is what speaks against approving as things stand now.
	Warning string  `json:"warning,omitzero"`
	Version Version `json:"version"`
}

// A Passage is some of a ticket's content.
type Passage struct {
	Text   string
	Marked bool
}

// Passages cuts the content where the words that hit the screen start and end.
func (e Explained) Passages() (passages []Passage) {
	marked := make([]bool, len(e.Content))
	for _, words := range e.Marked {
		for from := 0; words != ""; from += len(words) {
			at := strings.Index(e.Content[from:], words)
			if at < 0 {
				break
			}
			from += at
			for i := range len(words) {
				marked[from+i] = true
			}
		}
	}
	start := 0
	for end := 1; end <= len(marked); end++ {
		if end == len(marked) || marked[end] != marked[start] {
			passages, start = append(passages, Passage{e.Content[start:end], marked[start]}), end
		}
	}
	return passages
}

// ApproveRequest is the input of [Approve].
type ApproveRequest struct {
	ID string `json:"id"`
	// LowerTo first moves the facts in [Explained.Lowers] down to that tier.
	LowerTo protocol.Tier `json:"lower_to,omitzero"`
	// Coincidence says that what the screen found is not the value that it looks like. No fact changes.
	Coincidence bool `json:"coincidence,omitzero"`
	// Wait is how long to wait for the receipt of a message that comes of it.
	Wait Seconds `json:"wait,omitzero"`
}

// Decided is a ticket that has been closed.
type Decided struct {
	Ticket
	State string `json:"state"` // approved or denied
	// Message is what came of it, if that is a message.
	Message Sent `json:"message,omitzero"`
	// Lowered names the facts that were moved to [ApproveRequest.LowerTo].
	Lowered []string `json:"lowered,omitempty"`
	// Warning is the [Explained.Warning] in spite of which it was approved.
	Warning string `json:"warning,omitzero"`
}

// Unsent reports whether the message that came of the ticket will never arrive. Its Detail says why.
func (d Decided) Unsent() bool { return d.Message.Reason != "" && d.Message.State != protocol.Held }
