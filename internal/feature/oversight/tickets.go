// Package oversight is how the principal keeps control: what waits for their word.
package oversight

import (
	"cmp"
	"context"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/safetystop"
)

type feature struct {
	db       *store.Store
	peers    *peers.Table
	brake    *brake.Brake
	tickets  *tickets.Table
	outbound *outbound.Outbound
}

// Register adds the feature's operations.
func Register(table *api.Table, db *store.Store, peerTable *peers.Table, b *brake.Brake, ticketTable *tickets.Table, out *outbound.Outbound) {
	f := &feature{db, peerTable, b, ticketTable, out}
	api.Handle(table, client.Tickets, f.list)
	api.Handle(table, client.ShowTicket, f.show)
	api.Handle(table, client.Approve, f.approve)
	api.Handle(table, client.Deny, f.deny)
}

func (f *feature) describe(tx *store.Tx, t tickets.Ticket) client.Ticket {
	shown := client.Ticket{ID: t.ID, Kind: t.Kind, Summary: t.Summary, Purpose: t.Purpose, Opened: t.Opened, Expires: t.Expires}
	if !t.Peer.IsZero() {
		shown.Peer = f.peers.Name(tx, t.Peer)
	}
	return shown
}

func (f *feature) list(_ context.Context, caller *api.Caller, _ client.None) ([]client.Ticket, error) {
	return store.Read(f.db, func(tx *store.Tx) (list []client.Ticket, _ error) {
		for _, t := range f.tickets.List(tx) {
			if caller.Role() != client.Principal && f.brake.Standing().State != safetystop.Running {
				t.Purpose = "" // a stopped agent reads nothing of a peer's
			}
			list = append(list, f.describe(tx, t))
		}
		return list, nil
	})
}

func (f *feature) show(_ context.Context, _ *api.Caller, r client.TicketRequest) (client.Explained, error) {
	return store.Read(f.db, func(tx *store.Tx) (client.Explained, error) {
		t, err := f.tickets.Find(tx, r.ID)
		if err != nil {
			return client.Explained{}, err
		}
		e, err := f.tickets.Explain(tx, t)
		t.Purpose = cmp.Or(t.Purpose, e.Purpose)
		return client.Explained{
			Ticket: f.describe(tx, t), Content: e.Content, Reasons: e.Reasons, Approving: e.Approving, Denying: e.Denying, LowerTo: e.LowerTo,
		}, err
	})
}

func (f *feature) approve(_ context.Context, caller *api.Caller, r client.ApproveRequest) (client.Decided, error) {
	return f.decide(caller, r.ID, func(tx *store.Tx, t tickets.Ticket) (tickets.Ticket, error) {
		return f.tickets.Approve(tx, t, tickets.Decision{By: caller.Authority(), LowerTo: r.LowerTo})
	})
}

func (f *feature) deny(_ context.Context, caller *api.Caller, r client.TicketRequest) (client.Decided, error) {
	return f.decide(caller, r.ID, func(tx *store.Tx, t tickets.Ticket) (tickets.Ticket, error) {
		return f.tickets.Deny(tx, t, caller.Authority())
	})
}

func (f *feature) decide(caller *api.Caller, id string, how func(*store.Tx, tickets.Ticket) (tickets.Ticket, error)) (client.Decided, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Decided, error) {
		t, err := f.tickets.Find(tx, id)
		if err == nil {
			t, err = how(tx, t)
		}
		decided := client.Decided{Ticket: f.describe(tx, t), State: string(t.Ending)}
		if caller.Role() == client.Delegate {
			decided.Purpose = "" // it may have come sealed
		}
		if o, ok := f.outbound.Locate(tx, t.Result); ok {
			decided.Message = o.Sent()
		}
		return decided, err
	})
}
