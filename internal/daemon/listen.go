package daemon

import (
	"errors"
	"fmt"
	"os"

	"agentd/internal/config"
	"agentd/internal/socket"
)

// homes returns the directories that get a socket and a stop mark.
func (d *Daemon) homes() ([]config.Workspace, error) {
	if d.share == "" {
		return []config.Workspace{d.workspace}, d.workspace.NoteShared("")
	}
	if err := os.MkdirAll(string(d.share), 0o750); err != nil {
		return nil, err
	}
	// Whoever could write there could stand in for the daemon, and be given the passphrase.
	if info, err := os.Stat(string(d.share)); err != nil || info.Mode()&0o027 != 0 || d.share.Check() == nil {
		return nil, fmt.Errorf("the shared directory %s must be no workspace, and have the agent's group and mode 0750", d.share)
	}
	return []config.Workspace{d.workspace, d.share}, d.workspace.NoteShared(d.share)
}

// Listen serves the workspace's socket, and the shared one if there is one.
func (d *Daemon) Listen() error {
	if err := d.listen(d.workspace); err != nil || d.share == "" {
		return err
	}
	// The directory decides who gets this far.
	return errors.Join(d.listen(d.share), os.Chmod(d.share.Socket(), 0o666), os.Chmod(d.share.StopMark(), 0o644))
}

func (d *Daemon) listen(home config.Workspace) error {
	l, err := socket.Listen(home.Socket())
	if err != nil {
		return fmt.Errorf("opening the socket: %w", err)
	}
	d.serving.Go(func() { d.table.Serve(d.ctx, l) })
	return nil
}
