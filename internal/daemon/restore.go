package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"agentd/identity"
	"agentd/internal/edge/backup"
	"agentd/internal/edge/config"
	"agentd/internal/state/keyring"
)

// Refresh starts and stops the daemon of w, off the network, which is all that a [Daemon.Stale] one needs.
func Refresh(w config.Workspace) error {
	d, err := Start(w, Options{Brief: true, Share: w.Shared()})
	if err != nil {
		return err
	}
	return d.Close()
}

// Restore makes a workspace at w from a backup, with new keys and a halted
// agent. It is put together apart, so that a failure leaves nothing.
func Restore(
	ctx context.Context,
	w config.Workspace,
	b backup.Backup,
	principal *identity.Principal,
) (identity.Card, error) {
	if err := cmp.Or(CheckVacant(w), makePrivate(string(w))); err != nil {
		return identity.Card{}, err
	}
	dir, err := os.MkdirTemp(string(w), ".restore-")
	if err != nil {
		return identity.Card{}, err
	}
	defer os.RemoveAll(dir)
	apart := config.Workspace(dir)
	if err := b.Extract(principal, apart); err != nil {
		return identity.Card{}, err
	}
	if err := keyring.WriteLocked(apart.PrincipalKey(), b.Principal); err != nil {
		return identity.Card{}, err
	}
	if _, err := Verify(ctx, apart); err != nil {
		return identity.Card{}, fmt.Errorf("the log in the backup does not verify: %w", err)
	}
	d, err := Start(apart, Options{Brief: true})
	if err != nil {
		return identity.Card{}, err
	}
	if err := errors.Join(d.recovery.Restored(principal), d.Close()); err != nil {
		return identity.Card{}, err
	}
	if err := Refresh(apart); err != nil {
		return identity.Card{}, err
	}
	return d.Card, moveIn(apart, w)
}

// moveIn moves the restored files into place. The agent's key goes last, because a directory counts as a
// workspace once it has that.
func moveIn(from, to config.Workspace) error {
	if _, err := os.Lstat(to.Settings()); err == nil { // written for this machine, so it stays, as in [Create]
		_ = os.Remove(from.Settings()) // the backup may have none
	}
	files, err := os.ReadDir(string(from))
	if err != nil {
		return err
	}
	for _, file := range files {
		source := filepath.Join(string(from), file.Name())
		if source == from.AgentKey() {
			continue
		}
		if err := os.Rename(source, filepath.Join(string(to), file.Name())); err != nil {
			return err
		}
	}
	if err := os.Rename(from.AgentKey(), to.AgentKey()); err != nil {
		return err
	}
	return config.SyncDir(string(to))
}
