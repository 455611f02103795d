// Package config finds a workspace's files, and reads the ones that people write.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"agentd/protocol"
)

// A Workspace is the directory that holds one agent's keys and store.
type Workspace string

// Locate is [Named], but finds a workspace that has moved behind the user's [Wall]:
// by no name, and by the one that it had, so that no second daemon starts on what is left.
func Locate(dir string) (Workspace, error) {
	wall, walled := OwnWall()
	if walled && dir == "" && os.Getenv("AGENTD_HOME") == "" {
		return wall.Shared(), nil
	}
	w, err := Named(dir)
	if err == nil && walled && w == wall.Origin() {
		return wall.Shared(), nil
	}
	return w, err
}

// Named returns the workspace at dir or, if that is empty, at AGENTD_HOME or
// in the user's configuration directory.
func Named(dir string) (Workspace, error) {
	dir = cmp.Or(dir, os.Getenv("AGENTD_HOME"))
	if dir == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("%w; name a workspace with --home", err)
		}
		dir = filepath.Join(base, "agentd")
	}
	dir, err := filepath.Abs(dir)
	return Workspace(dir), err
}

// AgentKey is the file with the daemon's keys. It is made last, so a directory
// that has it is a whole workspace.
func (w Workspace) AgentKey() string { return w.file("agent.key") }

// PrincipalKey is the file with the principal's key, under the passphrase.
func (w Workspace) PrincipalKey() string { return w.file("principal.key") }

// Store is the database.
func (w Workspace) Store() string { return w.file("agentd.db") }

// Socket is where the daemon listens for its agent and principal.
func (w Workspace) Socket() string { return w.file("agentd.sock") }

// StopMark is the file that says whether the agent is stopped, for when there is no daemon to ask.
func (w Workspace) StopMark() string { return w.file("agentd.stop") }

// StopRequest is the one file that the person can write in a wall's shared
// directory, to stop the agent while the daemon is down.
func (w Workspace) StopRequest() string { return w.file("agentd.stop-request") }

// Events is the directory of the .ics files of agreed times.
func (w Workspace) Events() string { return w.file("events") }

// Backup is where the daemon leaves a backup for whoever asked for it.
func (w Workspace) Backup() string { return w.file("agentd.backup") }

// OldKeysNote is there from a workspace's move behind a wall until its keys have been replaced.
func (w Workspace) OldKeysNote() string { return w.file("agentd.old-keys") }

// PID is the file that names the daemon's process while it runs.
func (w Workspace) PID() string { return w.file("agentd.pid") }

// Log is where a daemon in the background writes, unless its service manager keeps a journal.
func (w Workspace) Log() string { return w.file("agentd.log") }

// Settings is the file that the user may edit.
func (w Workspace) Settings() string { return w.file("agentd.toml") }

func (w Workspace) file(name string) string { return filepath.Join(string(w), name) }

// Check returns an error that says what to do if there is no workspace at w.
func (w Workspace) Check() error {
	_, err := os.Stat(w.AgentKey())
	if errors.Is(err, fs.ErrNotExist) {
		return protocol.MakeWorkspace.After(protocol.Failed.Errorf("there is no workspace at %s", w))
	}
	return err
}

// IsShared reports whether w is only the directory that a daemon of another OS user shares.
func (w Workspace) IsShared() bool {
	_, noMark := os.Stat(w.StopMark())
	return noMark == nil && w.Check() != nil
}

// IsApart reports whether w is shared by a daemon whose keys this process's OS user cannot read.
func (w Workspace) IsApart() bool { return w.IsShared() && isAnothers(w.StopMark()) }

// HowToStart returns what to do about w's daemon being down.
func (w Workspace) HowToStart() protocol.Hint {
	if _, walled := w.Wall(); walled {
		return protocol.Hint{Step: protocol.StartIsolated}
	}
	if w.IsShared() {
		return protocol.Hint{Step: protocol.AskItsUser}
	}
	return protocol.Hint{Step: protocol.StartDaemon}
}

// Files returns every file that agentd itself may have put in w, with the settings last.
func (w Workspace) Files() []string {
	return []string{
		w.AgentKey(), w.PrincipalKey(), w.Store(), w.Store() + ".new", w.Backup(), w.Socket(), w.StopMark(), w.Roles(),
		w.Layers(), w.shareNote(), w.PID(), w.Log(), w.Settings(),
	}
}
