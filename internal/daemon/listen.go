package daemon

import (
	"fmt"
	"os"

	"agentd/internal/edge/config"
	"agentd/internal/edge/socket"
)

// homes returns the directories that get a socket and a stop mark.
func (d *Daemon) homes() ([]config.Workspace, error) {
	if d.share == "" {
		return []config.Workspace{d.workspace}, d.workspace.NoteShared("")
	}
	if !d.isolated { // or else an administrator has made it
		if err := checkShare(d.share); err != nil {
			return nil, err
		}
	}
	return []config.Workspace{d.workspace, d.share}, d.workspace.NoteShared(d.share)
}

// checkShare refuses a directory in which another user could stand in for the daemon, and be given the passphrase.
func checkShare(share config.Workspace) error {
	if err := os.MkdirAll(string(share), 0o750); err != nil {
		return err
	}
	if info, err := os.Stat(string(share)); err != nil || info.Mode()&0o027 != 0 || share.Check() == nil {
		return fmt.Errorf(
			"the shared directory %s must be no workspace, and have the agent's group and mode 0750",
			share,
		)
	}
	return nil
}

// outward returns the directory for the files that are made for the person to open.
func (d *Daemon) outward() config.Workspace {
	if d.isolated {
		return d.share
	}
	return d.workspace
}

// Listen serves the workspace's socket, and the shared one if there is one.
func (d *Daemon) Listen() error {
	if err := d.listen(d.workspace); err != nil || d.share == "" {
		return err
	}
	if err := d.listen(d.share); err != nil {
		return err
	}
	if err := os.Chmod(d.share.StopMark(), 0o644); err != nil {
		return err
	}
	defer d.brake.Refresh() // for a stop that was asked for while the daemon was starting
	return d.share.LetWrite(d.share.Socket())
}

func (d *Daemon) listen(home config.Workspace) error {
	l, err := socket.Listen(home.Socket())
	if err != nil {
		return fmt.Errorf("opening the socket: %w", err)
	}
	d.serving.Go(func() { d.table.Serve(d.ctx, l) })
	return nil
}
