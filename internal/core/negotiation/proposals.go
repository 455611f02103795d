package negotiation

import (
	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

// proposals is the [tickets.Handler] of the results of rounds.
type proposals[S Subject[V, R], V, R any] struct{ g *Rounds[S, V, R] }

func (p proposals[S, V, R]) find(tx *store.Tx, t tickets.Ticket) (Case, error) {
	id, err := tickets.Content[protocol.CaseID](tx, p.g.tickets, t)
	c, _ := p.g.Get(tx, id)
	return c, err
}

func (p proposals[S, V, R]) Explain(tx *store.Tx, t tickets.Ticket) (tickets.Explanation, error) {
	c, err := p.find(tx, t)
	if err != nil {
		return tickets.Explanation{}, err
	}
	shown := p.g.Show(tx, c)
	var warning string
	if subject, result, ok := p.g.Read(c); ok && p.g.rules.Warn != nil {
		warning = p.g.rules.Warn(tx, subject, result)
	}
	return tickets.Explanation{
		Warning:   warning,
		Content:   shown.About + "\n" + shown.Result,
		Reasons:   []string{"It is only a proposal until every person in it has confirmed."},
		Approving: "You confirm it. It is settled once the others have too.",
		Denying:   "It is off, and the others are told only that.",
		Delegable: p.g.rules.Delegable,
	}, nil
}

func (p proposals[S, V, R]) Approve(tx *store.Tx, t tickets.Ticket, _ tickets.Decision) (protocol.MessageID, error) {
	c, err := p.find(tx, t)
	if subject, result, _ := p.g.Read(c); err == nil && p.g.rules.Confirm != nil {
		err = p.g.rules.Confirm(tx, c, subject, result)
	}
	if err == nil {
		p.g.confirmed(tx, c, p.g.self)
	}
	return protocol.MessageID{}, err
}

func (p proposals[S, V, R]) Drop(tx *store.Tx, t tickets.Ticket, how tickets.Ending) error {
	if c, err := p.find(tx, t); err == nil && how == tickets.Denied {
		p.g.end(tx, c, client.CaseDeclined, "Our principal declined.", protocol.ID{})
	}
	return nil
}
