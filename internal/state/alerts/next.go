package alerts

import (
	"agentd/protocol"
	"agentd/safetystop"
)

// The kinds of alert that have a next step of their own, besides those named after a stop's state.
const (
	Budget   = "budget"
	Rollback = "rollback"
)

// Next returns what the principal can do about an alert of that kind, which may have a ticket.
func Next(kind string, ticket protocol.TicketID) protocol.Hint {
	switch {
	case ticket != protocol.TicketID{}:
		return protocol.ReadTicket.About(ticket.String())
	case kind == string(safetystop.Halted), kind == string(safetystop.Paused), kind == Rollback:
		return protocol.Hint{Step: protocol.Resume}
	case kind == Budget:
		return protocol.Hint{Step: protocol.RefillBudget}
	default:
		return protocol.Hint{}
	}
}
