// Package oversight is how the principal keeps control: what waits for their word.
package oversight

import (
	"cmp"
	"context"

	"agentd/client"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/safetystop"
)

type feature struct {
	db       *store.Store
	peers    *peers.Table
	brake    *brake.Brake
	tickets  *tickets.Table
	outbound *outbound.Outbound
	versions api.Versions

	// lastShown has the version in which the principal last read each open ticket. On a
	// command line, reading and approving are two programs, and people type only the id.
	lastShown *store.Records[client.Version]
}

// Register adds the feature's operations.
func Register(p core.Parts) {
	f := &feature{
		db:       p.DB,
		peers:    p.Peers,
		brake:    p.Brake,
		tickets:  p.Tickets,
		outbound: p.Outbound,
		versions: p.API.Versions(),

		lastShown: store.NewRecords[client.Version]("tickets-shown"),
	}
	api.Handle(p.API, client.Tickets, f.list)
	api.Handle(p.API, client.ShowTicket, f.show)
	api.Decide(p.API, client.Approve, f.approve)
	api.Decide(p.API, client.Deny, f.deny)
}

func (f *feature) describe(tx *store.Tx, t tickets.Ticket) client.Ticket {
	shown := client.Ticket{
		ID:      t.ID,
		Kind:    t.Kind,
		Summary: t.Summary,
		Purpose: t.Purpose,
		Opened:  t.Opened,
		Expires: t.Expires,
	}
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
	var before client.Version
	shown, err := store.Read(f.db, func(tx *store.Tx) (client.Explained, error) {
		t, err := f.tickets.Find(tx, r.ID)
		if err != nil {
			return client.Explained{}, err
		}
		e, err := f.tickets.Explain(tx, t)
		version := f.versions.Of(e.Shown(t))
		before, _ = f.lastShown.Get(tx, t.ID[:])
		t.Purpose = cmp.Or(t.Purpose, e.Purpose)
		return client.Explained{
			Ticket: f.describe(tx, t), Content: e.Content, Reasons: e.Reasons,
			Marked: e.Marked, Coincidence: e.Coincidence, Approving: e.Approving, Denying: e.Denying, Next: e.Next,
			LowerTo: e.LowerTo, Lowers: e.Lowers, Warning: e.Warning, Version: version,
		}, err
	})
	if err == nil && shown.Version != before {
		// A full disk must not keep the principal from reading. It stops an approval as well.
		_ = f.db.Update(func(tx *store.Tx) error { f.noteShown(tx, shown); return nil })
	}
	return shown, err
}

// noteShown remembers the version that the principal has read, and forgets the tickets that have closed.
func (f *feature) noteShown(tx *store.Tx, shown client.Explained) {
	var closed []protocol.TicketID
	for id := range f.lastShown.All(tx) {
		if t, _ := f.tickets.Get(tx, protocol.TicketID(id)); t.Ending != "" {
			closed = append(closed, t.ID)
		}
	}
	for _, id := range closed {
		f.lastShown.Delete(tx, id[:])
	}
	f.lastShown.Put(tx, shown.ID[:], shown.Version)
}
