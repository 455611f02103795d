package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"agentd/client"
)

// A daemon is a workspace, and the agentd process that runs it.
type daemon struct {
	binary, name, home string
	noDirect           bool // it can be reached only through a hub

	// Both are nil while the daemon is stopped.
	process *process
	conn    *client.Conn
}

// startDaemon makes a workspace under dir, and runs it. The caller must close the daemon.
func (h *harness) startDaemon(ctx context.Context, dir, name string, noDirect bool) (*daemon, error) {
	home, err := os.MkdirTemp(dir, name)
	if err != nil {
		return nil, err
	}
	d := &daemon{binary: h.binary, name: name, home: home, noDirect: noDirect}
	create := d.command(ctx, "init", "--principal", name+"-principal", "--agent", name,
		"--passphrase-file", h.passphraseFile())
	if _, err := output(create); err != nil {
		return nil, err
	}
	if err = d.start(ctx); err == nil {
		// In shadow mode the budget does all of its work, and refuses nothing.
		_, err = asPrincipal(ctx, h, d, client.SetBudget, client.BudgetRequest{Mode: "shadow"})
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// close stops the daemon and removes its workspace.
func (d *daemon) close() {
	d.stop()
	_ = os.RemoveAll(d.home)
}

// command returns agentd, pointed at d's workspace.
func (d *daemon) command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, d.binary, append([]string{"--home", d.home}, args...)...)
}

// start runs the daemon until it is stopped or ctx ends, and returns once it answers.
func (d *daemon) start(ctx context.Context) (err error) {
	network := "--listen=/ip4/127.0.0.1/tcp/0"
	if d.noDirect {
		network = "--no-p2p"
	}
	if d.process, err = startProcess(d.command(ctx, "run", network)); err != nil {
		return err
	}
	err = await(ctx, d.name+" to start", func() (bool, error) {
		d.conn, _ = client.Dial(ctx, d.home)
		return d.conn != nil, d.process.alive()
	})
	if err == nil {
		_, err = d.status(ctx)
	}
	return err
}

func (d *daemon) stop() {
	if d.conn != nil {
		_ = d.conn.Close()
	}
	if d.process != nil {
		d.process.stop()
	}
	d.process, d.conn = nil, nil
}

func (d *daemon) status(ctx context.Context) (client.Status, error) {
	return client.GetStatus.Call(ctx, d.conn, client.None{})
}

// awaitOnline waits until d is connected to that many peers.
func (d *daemon) awaitOnline(ctx context.Context, peers int) error {
	return await(ctx, fmt.Sprintf("%s to have %d peers online", d.name, peers), func() (bool, error) {
		status, err := d.status(ctx)
		return status.Online == peers, err
	})
}

// dialAsPrincipal returns a connection with the principal's authority, which the caller must close.
func (h *harness) dialAsPrincipal(ctx context.Context, d *daemon) (*client.Conn, error) {
	conn, err := client.Dial(ctx, d.home)
	if err != nil {
		return nil, err
	}
	if _, err := client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: h.passphrase}); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// asPrincipal performs op on a connection of its own, with the principal's authority.
func asPrincipal[In, Out any](
	ctx context.Context,
	h *harness,
	d *daemon,
	op client.Op[In, Out],
	in In,
) (out Out, err error) {
	conn, err := h.dialAsPrincipal(ctx, d)
	if err != nil {
		return out, err
	}
	defer conn.Close()
	return op.Call(ctx, conn, in)
}

// introduce pairs two daemons, as spouses.
func (h *harness) introduce(ctx context.Context, inviter, joiner *daemon) error {
	const template = "spouse"
	invite, err := asPrincipal(ctx, h, inviter, client.Invite, client.InviteRequest{Template: template})
	if err == nil {
		_, err = asPrincipal(ctx, h, joiner, client.Join, client.JoinRequest{Code: invite.Code, Template: template})
	}
	return err
}
