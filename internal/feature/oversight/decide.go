package oversight

import (
	"context"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

func (f *feature) approve(
	ctx context.Context, caller *api.Caller, shown client.Version, r client.ApproveRequest,
) (client.Decided, error) {
	decided, err := f.carryOut(caller, shown, r)
	if err != nil || decided.Message.State != protocol.Queued || r.Wait <= 0 {
		return decided, err
	}
	// The approval stands whatever becomes of the wait, so from here on nothing is an error.
	outcome, err := store.Read(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		outcome, _ := f.outbound.Locate(tx, decided.Message.ID)
		return outcome, nil
	})
	if err == nil {
		decided.Message, _ = f.outbound.AwaitOne(ctx, r.Wait, outcome)
	}
	return decided, nil
}

func (f *feature) carryOut(caller *api.Caller, shown client.Version, r client.ApproveRequest) (client.Decided, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Decided, error) {
		t, err := f.tickets.Find(tx, r.ID)
		if err != nil {
			return client.Decided{}, err
		}
		if shown == "" && caller.Role() == client.Principal {
			shown, _ = f.lastShown.Get(tx, t.ID[:])
		}
		e, err := f.unchanged(tx, caller, t, shown)
		if err != nil {
			return client.Decided{}, err
		}
		decision := tickets.Decision{By: caller.Authority(), LowerTo: r.LowerTo, Coincidence: r.Coincidence}
		t, err = f.tickets.Approve(tx, t, decision)
		if err != nil {
			return client.Decided{}, err
		}
		// This undoes the approval. It comes second so that a refusal, which says more, comes first.
		if shown == "" && e.Warning != "" && caller.Role() == client.Principal {
			return client.Decided{}, protocol.Stale.Errorf(
				"the ticket has a warning to read first, so nothing was done",
			)
		}
		decided := f.decided(tx, caller, t)
		decided.Warning = e.Warning
		if r.LowerTo != 0 {
			decided.Lowered = e.Lowers
		}
		return decided, nil
	})
}

func (f *feature) deny(
	_ context.Context, caller *api.Caller, shown client.Version, r client.TicketRequest,
) (client.Decided, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Decided, error) {
		t, err := f.tickets.Find(tx, r.ID)
		if err != nil {
			return client.Decided{}, err
		}
		if _, err := f.unchanged(tx, caller, t, shown); err != nil {
			return client.Decided{}, err
		}
		t, err = f.tickets.Deny(tx, t, caller.Authority())
		return f.decided(tx, caller, t), err
	})
}

// unchanged explains t as it stands, and fails unless that is what the caller was shown.
func (f *feature) unchanged(
	tx *store.Tx, caller *api.Caller, t tickets.Ticket, shown client.Version,
) (tickets.Explanation, error) {
	e, _ := f.tickets.Explain(tx, t) // a damaged ticket can still be denied, and approving it says why not
	if caller.Role() == client.Delegate {
		return e, f.versions.Check(shown, "the ticket", e.ShownToDelegate(t))
	}
	return e, f.versions.Check(shown, "the ticket", e.Shown(t))
}

func (f *feature) decided(tx *store.Tx, caller *api.Caller, t tickets.Ticket) client.Decided {
	decided := client.Decided{Ticket: f.describe(tx, t), State: string(t.Ending)}
	if caller.Role() == client.Delegate {
		decided.Purpose = "" // it may have come sealed
	}
	if o, ok := f.outbound.Locate(tx, t.Result); ok {
		decided.Message = f.outbound.Status(tx, o)
	}
	return decided
}
