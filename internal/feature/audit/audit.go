// Package audit reads and verifies the log.
package audit

import (
	"context"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
)

type feature struct {
	db      *store.Store
	journal *journal.Journal
	peers   *peers.Table
	brake   *brake.Brake
	courier *courier.Courier
}

// Register adds the feature's operations.
func Register(p core.Parts) {
	f := &feature{p.DB, p.Journal, p.Peers, p.Brake, p.Courier}
	api.Handle(p.API, client.Log, f.log)
	api.Handle(p.API, client.ExportLog, f.exportLog)
	api.Handle(p.API, client.Verify, func(ctx context.Context, _ *api.Caller, _ client.None) (client.Verified, error) {
		return Verify(ctx, p.DB, p.Self.Card)
	})
}

// Verify checks the log in db, which may be open for reading only.
func Verify(ctx context.Context, db *store.Store, self identity.Card) (client.Verified, error) {
	entries, err := journal.Verify(ctx, db, self)
	if err == nil {
		err = db.View(inbox.Check)
	}
	return client.Verified{Entries: entries}, err
}
