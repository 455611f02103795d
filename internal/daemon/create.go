package daemon

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"time"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/keyring"
	"agentd/protocol"
	"agentd/safetystop"
)

// CheckVacant returns an error if making a workspace at w could destroy one.
func CheckVacant(w config.Workspace) error {
	if _, walled := w.Wall(); walled {
		return protocol.Failed.Errorf("you have an isolated workspace already; name another place with --home")
	}
	for _, path := range []string{w.AgentKey(), w.PrincipalKey(), w.Store()} {
		if _, err := os.Lstat(path); err == nil {
			return protocol.Failed.Errorf(
				"%s exists, so there is a workspace at %s already; name another place with --home", path, w)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Create makes a workspace at w for a new agent of principal, whose key at
// rest is locked.
func Create(
	w config.Workspace,
	principal *identity.Principal,
	locked identity.Locked,
	agentName string,
	layers protocol.Layers,
) (identity.Card, error) {
	agent, err := principal.Appoint(agentName, layers, identity.NewSeed(), protocol.At(time.Now()))
	if err != nil {
		return identity.Card{}, err
	}
	if err := CheckVacant(w); err != nil {
		return identity.Card{}, err
	}
	if err := makePrivate(string(w)); err != nil {
		return identity.Card{}, err
	}
	// If two processes get this far at once, only one of them can create the store.
	if err := store.Create(w.Store()); err != nil {
		return identity.Card{}, err
	}
	if err := fill(w, locked, agent); err != nil {
		for _, path := range []string{w.AgentKey(), w.PrincipalKey(), w.Store()} {
			_ = os.Remove(path)
		}
		return identity.Card{}, err
	}
	return agent.Card, nil
}

func fill(w config.Workspace, locked identity.Locked, agent *identity.Agent) error {
	db, err := store.Open(w.Store())
	if err != nil {
		return err
	}
	if err := errors.Join(journal.Create(db, agent), db.Close()); err != nil {
		return err
	}
	if _, err := os.Stat(w.Settings()); errors.Is(err, fs.ErrNotExist) {
		if err := config.WriteFile(w.Settings(), []byte(config.Template)); err != nil {
			return err
		}
	}
	if err := w.WriteStopMark(safetystop.Standing{State: safetystop.Running}); err != nil {
		return err
	}
	if err := w.WriteLayers(agent.Card.Layers); err != nil {
		return err
	}
	return keyring.Create(w, locked, agent)
}

// makePrivate makes dir, where no other user may replace the socket that takes
// the passphrase. One that is in use for something else is not ours to change.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&0o002 == 0 || runtime.GOOS == "windows" {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 || os.Chmod(dir, 0o700) != nil {
		return protocol.Invalid.Errorf("every user can write to %s; name a new directory with --home", dir)
	}
	return nil
}
