package negotiation

import (
	"fmt"
	"slices"

	"agentd/client"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

const noticeSubject = "case"

// moveEnded ends a round that has lost a move, on every side that knows of it.
func (g *Rounds[S, V, R]) moveEnded(tx *store.Tx, e outbound.Ending, _ protocol.Message, m move[S, V, R]) {
	c, ok := g.Get(tx, m.Case)
	peer := e.Peer.ID()
	switch {
	case !ok:
	case e.Stage == outbound.Refused && !e.Automatic: // the agent's own call deals with it
	case closesCase(c, m): // the case has ended already
	case e.Stage == outbound.Arrived:
		if m.Subject != nil { // so the peer has the case after all, and has not been told that it is off
			c.Unreached = slices.DeleteFunc(c.Unreached, func(agent protocol.ID) bool { return agent == peer })
			g.Put(tx, c)
			g.tell(tx, []protocol.ID{peer}, move[S, V, R]{Case: c.ID(), End: c.State})
		}
	default:
		if m.Subject != nil {
			c.Unreached = append(c.Unreached, peer)
		}
		if !c.State.Final() {
			c.Recalled = !c.Ours && e.Stage == outbound.Withdrawn
		}
		g.Put(tx, c)
		g.end(tx, c, client.CaseDeclined, g.Undelivered(e), protocol.ID{})
	}
}

// closesCase reports whether m only tells a peer how c has ended. Of a case that is done, the result does that.
func closesCase[S Subject[V, R], V, R any](c Case, m move[S, V, R]) bool {
	return m.End != "" || (m.Result != nil && c.State == client.CaseDone)
}

// closing is the [outbound.Closing] of a move.
func (g *Rounds[S, V, R]) closing(tx *store.Tx, m move[S, V, R]) (bool, []protocol.MessageID) {
	c, _ := g.records.Read(tx, m.Case[:]) // the end of a damaged case must still be told
	if m.Result != nil {                  // the peer has played, so it has the opening, whatever the receipts say
		return closesCase(c, m), nil
	}
	return closesCase(c, m), c.Openings
}

// takeLateResult concludes a round that we had called off, if the opener has finished it all the
// same. One that ends in a proposal stays off, as it will for the opener once it hears from us.
func (g *Rounds[S, V, R]) takeLateResult(tx *store.Tx, c Case, result R) {
	if c.Subject == nil || c.Result != nil || c.Awaited() != nil {
		return
	}
	subject := decode[S](tx, c.Subject)
	if !subject.Accepts(c.Round, values[V](tx, c), result) {
		return
	}
	if _, proposal := subject.Explain(result); !proposal {
		g.conclude(tx, c, subject, result)
	}
}

// Undelivered returns the outcome of a case that is off because a message of ours did not arrive.
func (*Table) Undelivered(e outbound.Ending) string {
	if e.Stage == outbound.Rejected {
		return fmt.Sprintf("%s rejected our message, because %s.", e.Peer.Name, e.Reason.Explain())
	}
	return fmt.Sprintf("Our message to %s was not sent, because %s.", e.Peer.Name, e.Reason.Explain())
}

// tellAgent gives the agent a notice of the end of a case that it had a part in.
func (d *Table) tellAgent(tx *store.Tx, c Case) {
	if !c.Ours && !c.Invited {
		return
	}
	t, _ := d.tickets.Get(tx, c.Ticket)
	inbox.Tell(tx, inbox.Notice{
		Subject: noticeSubject, About: c.about(), State: string(c.State), Peer: c.Seats[1].Agent,
		ByPrincipal: t.Ending == tickets.Denied && c.State == client.CaseDeclined,
		Text:        fmt.Sprintf("The %s case with %s is %s. %s", c.Kind, d.Names(tx, c.Others()), c.State, c.Outcome),
	})
}

// quote leaves out a peer's case, since a notice holds none of a peer's words.
func (d *Table) quote(tx *store.Tx, id protocol.MessageID) string {
	c, err := d.records.Read(tx, id[:])
	if err != nil || !c.Ours {
		return ""
	}
	shown := d.Show(tx, c)
	return shown.About + " " + shown.Result
}
