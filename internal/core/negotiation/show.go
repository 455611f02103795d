package negotiation

import (
	"cmp"
	"context"
	"fmt"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// Find returns the case whose id starts with prefix.
func (d *Table) Find(tx *store.Tx, prefix string) (Case, error) {
	id, err := store.FindUUID(tx, d.records.Table(), "case", prefix, protocol.SeeCases)
	c, _ := d.Get(tx, protocol.CaseID(id))
	return c, cmp.Or(err, tx.Err())
}

// Show returns c for a client.
func (d *Table) Show(tx *store.Tx, c Case) client.Case {
	shown := client.Case{
		ID:        c.ID(),
		Kind:      c.Kind,
		Ours:      c.Ours,
		State:     c.State,
		Opened:    c.Opened,
		Deadline:  c.Deadline,
		Status:    c.Outcome,
		Untrusted: !c.Ours,
	}
	for _, agent := range c.Others() {
		shown.Peers = append(shown.Peers, d.peers.Name(tx, agent))
	}
	if t, ok := d.tickets.Get(tx, c.Ticket); ok && t.Ending == "" {
		shown.Ticket = t.ID
	}
	awaited := c.Awaited()
	if c.Seats[0].Commitment == nil && c.Seats[1].Commitment == nil ||
		awaited == nil { // it has no round, or that is over
		awaited = c.Others()
	}
	switch held, waiting := d.waiting(tx, c); {
	case c.State.Final():
	case waiting:
		shown.Held, shown.Status = held, "It is held until our principal approves what it says."
	case shown.Ticket != (protocol.TicketID{}):
		shown.Status = "It waits for our principal."
	case c.State == client.CaseProposed:
		shown.Status = "It waits for the other principals."
	default:
		shown.Status = fmt.Sprintf("It waits for %s.", d.Names(tx, awaited))
	}
	if c.Erased && c.Subject == nil {
		shown.About = journal.ErasedText
	} else if show := d.kinds[c.Kind].Show; show != nil {
		show(tx, c, &shown)
	}
	return shown
}

// Await returns the case once it is no longer open, or is held, or the wait is over.
func (d *Table) Await(
	ctx context.Context,
	id protocol.CaseID,
	wait client.Seconds,
) (c Case, shown client.Case, err error) {
	err = api.Poll(ctx, d.db, wait, func(tx *store.Tx) (bool, error) {
		c, _ = d.Get(tx, id)
		shown = d.Show(tx, c)
		return c.State != client.CaseOpen || !shown.Held.IsZero(), nil
	})
	if err != nil {
		return c, shown, err
	}
	d.outbound.Answered(ctx, c.matter())
	return c, shown, nil
}

// Handle adds the operations that serve every kind of case.
func (d *Table) Handle(table *api.Table) {
	api.Handle(table, client.Cases, d.list)
	api.Handle(table, client.Withdraw, d.withdraw)
}

func (d *Table) list(ctx context.Context, _ *api.Caller, r client.CasesRequest) (list []client.Case, err error) {
	limit, err := api.Limit(r.Limit)
	if err != nil {
		return nil, err
	}
	err = api.Poll(ctx, d.db, r.Wait, func(tx *store.Tx) (bool, error) {
		if r.ID != "" {
			c, err := d.Find(tx, r.ID)
			if err == nil {
				list = []client.Case{d.Show(tx, c)}
			}
			return c.State.Final(), err
		}
		list = api.Newest(tx, d.records, limit, d.Show)
		return true, nil
	})
	if err == nil && r.ID != "" && r.Wait > 0 { // a mere look may be the person's, at the command line
		d.outbound.Answered(ctx, client.Matter{ID: protocol.MessageID(list[0].ID), State: string(list[0].State)})
	}
	return list, err
}

func (d *Table) withdraw(_ context.Context, _ *api.Caller, r client.CaseRequest) (client.Case, error) {
	return store.Write(d.db, func(tx *store.Tx) (client.Case, error) {
		c, err := d.Find(tx, r.ID)
		switch withdraw := d.kinds[c.Kind].Withdraw; {
		case err != nil:
			return client.Case{}, err
		case c.State != client.CaseOpen || withdraw == nil:
			return client.Case{}, protocol.Refused.Errorf("it is %s, and no longer the agent's to withdraw", c.State)
		default:
			withdraw(tx, c)
			inbox.Forget(tx, c.about())
		}
		c, _ = d.Get(tx, c.ID())
		return d.Show(tx, c), nil
	})
}
