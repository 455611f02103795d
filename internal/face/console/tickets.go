package console

import (
	"fmt"
	"net/url"
	"time"

	"agentd/client"
	"agentd/protocol"
)

var (
	ticketsPage = &page{
		name:  "tickets",
		title: "Tickets",
		load:  func(v *visit) any { return call(v, client.Tickets, client.None{}) },
	}
	ticketPage = &page{name: "ticket", title: "Your decision", section: "tickets", still: true, load: loadTicket}

	emergenciesPage = &page{
		name:  "emergencies",
		title: "Emergencies",
		load:  func(v *visit) any { return call(v, client.Reports, client.None{}) },
	}
)

// A ticket explains itself, so the page serves kinds that it has never heard of.
type ticket struct{ client.Explained }

// report reports whether there is nothing to choose, and only something to acknowledge.
func (t ticket) report() bool { return t.Kind == client.EmergencyTicket }

func loadTicket(v *visit) any {
	return ticket{call(v, client.ShowTicket, client.TicketRequest{ID: v.query("id")})}
}

func approve(v *visit) outcome {
	r := client.ApproveRequest{ID: v.query("id"), LowerTo: v.tier("lower-to"), Wait: client.In(time.Second)}
	r.Coincidence = v.field("coincidence") != ""
	d := decide(v, client.Approve, r)
	if d.Message.State == protocol.Held {
		return held(d.Message, "You approved it, but the screen has now found something private in it.")
	}
	notice := "Approved: " + d.Summary
	for _, name := range d.Lowered {
		notice += fmt.Sprintf(" “%s” is now Tier %d.", name, r.LowerTo)
	}
	if d.Unsent() {
		notice += fmt.Sprintf(" It was not delivered, though, because %s.", d.Message.Detail)
	}
	return outcome{to: ticketsPage, Notice: notice}
}

func deny(v *visit) outcome {
	denied := decide(v, client.Deny, client.TicketRequest{ID: v.query("id")})
	return outcome{to: ticketsPage, Notice: "Denied: " + denied.Summary}
}

// held leads to the ticket of a message that is held, which has the same id.
func held(message client.Sent, notice string) outcome {
	return outcome{to: ticketPage, about: url.Values{"id": {message.ID.String()}}, Notice: notice}
}
