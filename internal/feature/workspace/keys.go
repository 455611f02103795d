package workspace

import (
	"context"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/keyring"
	"agentd/internal/state/vault"
)

type keeper struct {
	keys    *keyring.Keyring
	db      *store.Store
	journal *journal.Journal
	table   *api.Table
	vault   *vault.Vault
}

func (k *keeper) unlock(ctx context.Context, caller *api.Caller, r client.UnlockRequest) (client.None, error) {
	open, secret := k.keys.Unlock, r.Passphrase
	if r.RecoveryCode != "" {
		open, secret = k.keys.Recover, r.RecoveryCode
	}
	err := k.table.LogIn(caller, func() (*identity.Principal, error) { return open(ctx, secret) })
	if err == nil {
		// If this fails, as on a full disk, the facts stay screened as they were, and the next login tries again.
		_ = k.vault.UpgradeGuards(k.db, caller.Principal())
	}
	return client.None{}, err
}

// checkLogin has nothing to do: the table lets only the principal call it.
func checkLogin(context.Context, *api.Caller, client.None) (client.None, error) {
	return client.None{}, nil
}

func (k *keeper) setPassphrase(_ context.Context, caller *api.Caller, r client.PassphraseRequest) (client.None, error) {
	if err := k.keys.SetPassphrase(caller.Principal(), r.Passphrase); err != nil {
		return client.None{}, err
	}
	k.table.EndLogins(caller)
	return client.None{}, k.record(caller, "passphrase", "Changed the passphrase.")
}

func (k *keeper) export(_ context.Context, caller *api.Caller, _ client.None) (identity.Locked, error) {
	if err := k.record(caller, "export", "Exported the principal's key."); err != nil {
		return identity.Locked{}, err
	}
	return k.keys.Locked()
}

func (k *keeper) record(caller *api.Caller, kind, summary string) error {
	return k.db.Update(func(tx *store.Tx) error {
		k.journal.Record(tx, journal.Act{By: caller.Principal(), Kind: kind, Summary: summary})
		return nil
	})
}
