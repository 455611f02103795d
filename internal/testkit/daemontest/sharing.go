package daemontest

import (
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/identity"
	"agentd/protocol"
)

// Patience is a wait that runs out only if no reply is coming.
var Patience = client.In(time.Second)

// AsPrincipal is [Do] on the principal's connection, whatever op takes.
func AsPrincipal[In, Out any](n *Node, op client.Op[In, Out], in In) Out {
	n.world.T.Helper()
	out, err := op.Call(n.world.T.Context(), n.Principal(), in)
	n.world.Check(err)
	return out
}

// Keep has the principal store a fact, marked for the given emergencies.
func (n *Node) Keep(name, value string, tier protocol.Tier, topic string, emergencies ...string) client.Changed {
	n.world.T.Helper()
	return AsPrincipal(
		n,
		client.SetFact,
		client.SetFactRequest{Name: name, Value: value, Tier: tier, Topic: topic, Emergencies: emergencies},
	)
}

// Move has the principal move a fact to another tier.
func (n *Node) Move(name string, tier protocol.Tier) client.Changed {
	n.world.T.Helper()
	synctest.Wait()
	return Do(n, client.ChangeFact, client.ChangeFactRequest{Name: name, Tier: tier})
}

// Set has the principal change the settings of a peer.
func (n *Node) Set(peer *Node, settings ...string) client.Narrowed {
	n.world.T.Helper()
	synctest.Wait()
	return Do(n, client.SetPeer, client.SetPeerRequest{Peer: peer.Name, Settings: settings})
}

// Ask asks a peer for a fact, and waits for the first answer.
func (n *Node) Ask(of *Node, name string) client.Answer {
	n.world.T.Helper()
	return Do(n, client.Ask, client.AskRequest{Peer: of.Name, Name: name, Purpose: "to fill in a form", Wait: Patience})
}

// Share offers a peer a fact, and waits for the receipt.
func (n *Node) Share(with *Node, name string) client.Sent {
	n.world.T.Helper()
	return Do(n, client.Share, client.ShareRequest{Peer: with.Name, Name: name, Wait: Patience})
}

// Write is [Node.Deliver] for a text that may be held or refused.
func (n *Node) Write(to *Node, text string) client.Sent {
	n.world.T.Helper()
	return Do(
		n,
		client.Send,
		client.SendRequest{Peer: to.Name, Text: text, SendOptions: client.SendOptions{Wait: Patience}},
	)
}

// Emergency returns the request to claim a condition of n, or declare it to n.
func (n *Node) Emergency(condition string) client.EmergencyRequest {
	return client.EmergencyRequest{
		Peer:      n.Name,
		Condition: condition,
		Reason:    "there has been an accident",
		Wait:      Patience,
	}
}

// Tickets returns the open tickets, once every daemon is idle.
func (n *Node) Tickets() []client.Ticket {
	n.world.T.Helper()
	synctest.Wait()
	return Do(n, client.Tickets, client.None{})
}

// Ticket returns the id of the one open ticket.
func (n *Node) Ticket() protocol.TicketID {
	n.world.T.Helper()
	open := n.Tickets()
	if len(open) != 1 {
		n.world.T.Fatalf("%s should have one ticket, and has %+v", n.Name, open)
	}
	return open[0].ID
}

// Approve tries to approve a ticket, and waits until every daemon is idle.
func (n *Node) Approve(id protocol.TicketID) error {
	defer synctest.Wait()
	_, err := Try(n, client.Approve, client.ApproveRequest{ID: id.String()})
	return err
}

// Deny denies a ticket, and waits until every daemon is idle.
func (n *Node) Deny(id protocol.TicketID) {
	n.world.T.Helper()
	Do(n, client.Deny, client.TicketRequest{ID: id.String()})
	synctest.Wait()
}

// Given returns the values in the inbox, oldest first.
func (n *Node) Given() (values []string) {
	n.world.T.Helper()
	for _, item := range n.Inbox() {
		for _, value := range item.Facts {
			values = append(values, value)
		}
	}
	return values
}

// Message returns a message with body, checking nothing.
func (w *World) Message(kind string, tier protocol.Tier, body any) protocol.Message {
	w.T.Helper()
	encoded, err := json.Marshal(body)
	w.Check(err)
	return protocol.Message{Kind: kind, Tier: tier, Time: protocol.At(time.Now()), Body: encoded}
}

// Box returns m sealed to the victim, as the message with that id.
func (r *Rogue) Box(m protocol.Message, id protocol.MessageID) protocol.Message {
	r.world.T.Helper()
	m, err := m.Seal(func(content []byte) ([]byte, error) {
		return identity.Seal(r.victim.Card.SealingKey, protocol.SealContext(r.ID(), r.victim.ID(), id), content)
	})
	r.world.Check(err)
	return m
}

// Say sends m as the next on lane, and returns why it was rejected, or "".
func (r *Rogue) Say(lane protocol.Lane, as protocol.Type, m protocol.Message) protocol.Reason {
	r.world.T.Helper()
	encoded, err := json.Marshal(m)
	r.world.Check(err)
	e := r.Envelope(lane, encoded)
	e.Method, e.Headers.Type = as.Method(), as
	if as == protocol.Response {
		e.ID = m.ReplyTo
	} else if as != protocol.Notification {
		e.ID = e.First
	}
	receipt := r.Send(lane, e)
	Equal(r.world, "the number that the receipt reaches", receipt.Through, e.First.Seq())
	for _, rejection := range receipt.Rejected {
		if rejection.Seq == e.First.Seq() {
			return rejection.Reason
		}
	}
	return ""
}
