package daemon

import (
	"context"
	"errors"
	"io"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/feature/audit"
	"agentd/internal/state/journal"
	"agentd/internal/state/keyring"
)

// Verify checks the log of a workspace whose daemon is not running.
func Verify(ctx context.Context, w config.Workspace) (client.Verified, error) {
	return inspect(w, func(db *store.Store, self *identity.Agent) (client.Verified, error) {
		return audit.Verify(ctx, db, journal.Signer(db, self))
	})
}

// WriteBundle exports the log of a workspace whose daemon is not running.
func WriteBundle(ctx context.Context, w config.Workspace, to io.Writer) (client.Exported, error) {
	return inspect(w, func(db *store.Store, self *identity.Agent) (client.Exported, error) {
		return client.WriteBundle(ctx, to, audit.BundlePages(db, self))
	})
}

// inspect opens w's store without changing it, and calls read on it.
func inspect[T any](w config.Workspace, read func(*store.Store, *identity.Agent) (T, error)) (result T, err error) {
	keys, err := keyring.Open(w)
	if err != nil {
		return result, err
	}
	db, err := store.OpenReadOnly(w.Store())
	if errors.Is(err, store.ErrLocked) {
		return result, held(w)
	} else if err != nil {
		return result, err
	}
	result, err = read(db, keys.Agent)
	return result, errors.Join(err, db.Close())
}
