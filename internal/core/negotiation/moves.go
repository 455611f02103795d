package negotiation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/tally"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

// A move is one message of a round, and does one thing.
type move[S Subject[V, R], V, R any] struct {
	Case protocol.CaseID `json:"case"`
	// The first has both of these, and each answer to it a commitment alone.
	Subject    *S               `json:"subject,omitzero"`
	Commitment protocol.Bytes   `json:"commitment,omitzero" screen:"no: it is a hash"`
	Value      *V               `json:"value,omitzero"`
	Nonce      protocol.Bytes   `json:"nonce,omitzero" screen:"no: it is random"`
	Result     *R               `json:"result,omitzero"`
	Confirm    bool             `json:"confirm,omitzero"`
	End        client.CaseState `json:"end,omitzero" screen:"no: it is one of four words"`
}

func (m move[S, V, R]) Validate() error {
	parts := slices.DeleteFunc(
		[]bool{m.Commitment != nil, m.Value != nil, m.Result != nil, m.Confirm, m.End != ""},
		func(set bool) bool { return !set },
	)
	switch {
	case len(parts) != 1,
		m.Subject != nil && m.Commitment == nil,
		!slices.Contains([]client.CaseState{"", client.CaseAgreed, client.CaseDeclined, client.CaseVoid, client.CaseExpired}, m.End):
		return errors.New("a move must do one thing")
	case m.Subject != nil:
		return (*m.Subject).Validate()
	default:
		return nil
	}
}

// Closes implements [outbound.Closer].
func (m move[S, V, R]) Closes() bool { return m.Confirm || m.End != "" }

func (m move[S, V, R]) Describe() string {
	switch {
	case m.Subject != nil:
		return fmt.Sprintf("Opens case %.8s. %s", m.Case, (*m.Subject).Describe())
	case m.Commitment != nil:
		return fmt.Sprintf("Commits, in case %.8s.", m.Case)
	case m.Value != nil:
		return fmt.Sprintf("Reveals, in case %.8s.", m.Case)
	case m.Result != nil:
		return fmt.Sprintf("Gives the result of case %.8s.", m.Case)
	case m.Confirm:
		return fmt.Sprintf("The principal confirms case %.8s.", m.Case)
	default:
		return fmt.Sprintf("Case %.8s has ended: it is %s.", m.Case, m.End)
	}
}

func (g *Rounds[S, V, R]) admit(tx *store.Tx, d courier.Delivery, m move[S, V, R]) protocol.Reason {
	if m.Subject != nil {
		return g.Admit(tx, d.Peer, m.Case)
	}
	c, ok := g.With(tx, d.Peer, m.Case, g.rules.Kind.Name)
	if !ok || (c.State.Final() && !tally.Answers.Take(tx, d.Peer.ID())) {
		return protocol.ReasonUnasked
	}
	return ""
}

func (g *Rounds[S, V, R]) take(tx *store.Tx, d courier.Delivery, m move[S, V, R]) error {
	c, _ := g.Get(tx, m.Case)
	from := d.Peer.ID()
	var err error
	switch {
	case m.Subject != nil:
		c = g.Open(tx, m.Case, g.rules.Kind.Name, false, from)
		c.Subject = encode(tx, *m.Subject)
		if d.Message.Tier >= protocol.TierAuthorized {
			c = g.guard(tx, c, protocol.At(time.Now()))
		}
		if !c.State.Final() {
			err = g.join(tx, d, c, m)
		}
	case m.End != "":
		g.takeEnd(tx, d, c, m.End)
	case m.Result != nil && c.Recalled:
		g.takeLateResult(tx, c, *m.Result)
	case c.State.Final():
		if c.Ours && c.State != client.CaseDone { // its opening may have been approved only after it ended
			g.tell(tx, []protocol.ID{from}, move[S, V, R]{Case: c.ID(), End: c.State})
		}
	case m.Commitment != nil:
		err = g.takeCommitment(tx, c, from, m.Commitment)
	case m.Value != nil:
		err = g.takeValue(tx, c, from, m)
	case m.Result != nil:
		err = g.takeResult(tx, c, *m.Result)
	case c.Ours && c.State == client.CaseProposed && !slices.Contains(c.Confirmed, from):
		g.confirmed(tx, c, from)
	default:
		err = conflict.ErrBroken
	}
	if err != nil {
		g.end(tx, c, client.CaseVoid,
			d.Peer.Name+" did not keep to the round, or revealed something other than it committed to. That voids it.",
			protocol.ID{})
	}
	return nil
}

func (g *Rounds[S, V, R]) join(tx *store.Tx, d courier.Delivery, c Case, m move[S, V, R]) (err error) {
	if c.Round, err = c.Commit(d.Peer.ID(), m.Commitment); err != nil {
		return err
	}
	c.Invited = g.rules.Join == nil
	g.Put(tx, c)
	if c.Invited {
		inbox.AddAbout(tx, d.Item, c.about())
	} else if value, err := g.rules.Join(tx, *m.Subject); err != nil {
		g.end(tx, c, client.CaseDeclined, fmt.Sprintf("We could not take part: %v.", err), protocol.ID{})
	} else {
		g.play(tx, c, d.Peer, value, false)
	}
	return nil
}

func (g *Rounds[S, V, R]) takeCommitment(tx *store.Tx, c Case, from protocol.ID, commitment []byte) (err error) {
	if c.Round, err = c.Commit(from, commitment); err != nil {
		return err
	}
	g.Put(tx, c)
	if !c.Committed() {
		return nil
	}
	if at, secret := g.leftSecret(tx, c); secret {
		c = g.guard(tx, c, at)
	}
	if !c.State.Final() {
		g.reveal(tx, c)
	}
	return nil
}

func (g *Rounds[S, V, R]) reveal(tx *store.Tx, c Case) {
	g.tell(tx, c.Others(), move[S, V, R]{
		Case: c.ID(), Value: new(decode[V](tx, c.Seats[0].Value)), Nonce: c.Seats[0].Nonce,
	})
}

func (g *Rounds[S, V, R]) takeValue(tx *store.Tx, c Case, from protocol.ID, m move[S, V, R]) (err error) {
	subject := decode[S](tx, c.Subject)
	if c.Round, err = c.Reveal(from, encode(tx, *m.Value), m.Nonce); err != nil || subject.Fits(*m.Value) != nil {
		return conflict.ErrBroken
	}
	g.Put(tx, c)
	if !c.Ours {
		g.reveal(tx, c)
	} else if c.Awaited() == nil {
		result := subject.Decide(c.Round, values[V](tx, c))
		g.tell(tx, c.Others(), move[S, V, R]{Case: c.ID(), Result: &result})
		g.conclude(tx, c, subject, result)
	}
	return nil
}

func values[V any](tx *store.Tx, c Case) (all []V) {
	for _, s := range c.Seats {
		all = append(all, decode[V](tx, s.Value))
	}
	return all
}

func (g *Rounds[S, V, R]) takeResult(tx *store.Tx, c Case, result R) error {
	subject := decode[S](tx, c.Subject)
	if c.Ours || c.Result != nil || c.Awaited() != nil || !subject.Accepts(c.Round, values[V](tx, c), result) {
		return conflict.ErrBroken
	}
	g.conclude(tx, c, subject, result)
	return nil
}

func (g *Rounds[S, V, R]) conclude(tx *store.Tx, c Case, subject S, result R) {
	c.Result = encode(tx, result)
	if _, proposal := subject.Explain(result); !proposal {
		g.End(tx, c, client.CaseDone, "The round is over, with nothing to confirm.")
		return
	}
	summary := fmt.Sprintf("Your agent and %s propose %s.", g.Names(tx, c.Others()), g.rules.Proposes(subject, result))
	g.Ask(tx, c, tickets.Ticket{Kind: c.Kind, Summary: summary}, c.ID())
}

// confirmed notes one principal's word. The opener alone learns when all have given it.
func (g *Rounds[S, V, R]) confirmed(tx *store.Tx, c Case, agent protocol.ID) {
	c.Confirmed = append(slices.Clone(c.Confirmed), agent)
	g.Put(tx, c)
	if !c.Ours {
		g.tell(tx, c.Others(), move[S, V, R]{Case: c.ID(), Confirm: true})
	} else if len(c.Confirmed) == len(c.Seats) {
		g.end(tx, c, client.CaseAgreed, agreed, protocol.ID{})
	}
}

const agreed = "Every principal has confirmed it."

// takeEnd puts a peer's word of the end in the inbox, in place of our own notice.
func (g *Rounds[S, V, R]) takeEnd(tx *store.Tx, d courier.Delivery, c Case, state client.CaseState) {
	_, unread := inbox.Told(tx, c.about())
	heard := c.Ours && c.State.Final() && !unread
	news := !c.Told && !heard
	if news {
		inbox.AddAbout(tx, d.Item, c.about())
		c.Told = true
		g.Put(tx, c)
	}
	g.followEnd(tx, d, c, state)
	if news {
		inbox.Forget(tx, c.about())
	}
}

// followEnd brings c to the state that a peer says it has. An agreement is
// said back to the opener, since that is how the agent of an older daemon hears of it.
func (g *Rounds[S, V, R]) followEnd(tx *store.Tx, d courier.Delivery, c Case, state client.CaseState) {
	switch {
	case state == client.CaseAgreed && !c.Ours && slices.Contains(c.Confirmed, g.self):
		if c.State != client.CaseAgreed && g.End(tx, c, state, agreed).State == state {
			g.tell(tx, c.Others(), move[S, V, R]{Case: c.ID(), End: state})
		}
	case state == client.CaseDeclined:
		g.end(tx, c, state, d.Peer.Name+" or its principal declined, or passed on that another did.", d.Peer.ID())
	case state == client.CaseExpired && !c.Ours:
		g.End(tx, c, state, "Its deadline passed.")
	default:
		g.end(tx, c, client.CaseVoid, d.Peer.Name+" holds the round to be void.", d.Peer.ID())
	}
}
