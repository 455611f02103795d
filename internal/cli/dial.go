package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

func (a *app) workspace() (config.Workspace, error) { return config.Locate(a.home) }

// dial connects to the daemon as the agent.
func (a *app) dial(ctx context.Context) (*client.Conn, error) {
	conn, err := client.Dial(ctx, a.home)
	if err == nil {
		a.closers = append(a.closers, conn.Close)
	}
	return conn, err
}

// dialAs connects to the daemon with the authority that role needs, or
// the principal's if that was asked for.
func (a *app) dialAs(ctx context.Context, role client.Role) (*client.Conn, error) {
	conn, err := a.dial(ctx)
	if err != nil || (role != client.Principal && !a.asPrincipal) {
		return conn, err
	}
	return conn, a.unlock(ctx, conn)
}

// unlock makes conn the principal's.
func (a *app) unlock(ctx context.Context, conn *client.Conn) error {
	passphrase, err := a.readPassphrase("Passphrase: ")
	if err != nil {
		return err
	}
	_, err = client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: passphrase})
	if err == nil {
		a.knownPassphrase = passphrase
	} else if protocol.CodeOf(err) == protocol.Refused && passphrase != strings.TrimSpace(passphrase) {
		// As cmd.exe leaves it after `echo secret > file`.
		err = fmt.Errorf("%w\nThe one given starts or ends with a space, which counts as part of it", err)
	}
	return err
}

// dialAnyhow connects as the agent. If the daemon is not running, one runs
// inside this process, off the network, until the command ends.
func (a *app) dialAnyhow(ctx context.Context) (*client.Conn, error) {
	conn, away := a.dial(ctx)
	w, err := a.workspace()
	if protocol.CodeOf(away) != protocol.NotRunning || err != nil || w.Check() != nil {
		return conn, away
	}
	d, err := daemon.Start(w, daemon.Options{Brief: true, Share: w.Shared(), Inspect: inspector(w)})
	if err != nil {
		return nil, err
	}
	conn = d.Connect()
	a.closers = append(a.closers, d.Close, conn.Close)
	return conn, nil
}

// unlockAnyhow is [app.dialAnyhow] for the principal.
func (a *app) unlockAnyhow(ctx context.Context, secret client.UnlockRequest) (*client.Conn, error) {
	conn, err := a.dialAnyhow(ctx)
	if err == nil {
		_, err = client.Unlock.Call(ctx, conn, secret)
	}
	return conn, err
}

// dialOrLocate returns a connection or, if the daemon is not running, the workspace to read in its place.
func (a *app) dialOrLocate(ctx context.Context) (*client.Conn, config.Workspace, error) {
	conn, away := a.dialAs(ctx, client.Agent)
	w, err := a.workspace()
	if protocol.CodeOf(away) != protocol.NotRunning || w.IsShared() {
		return conn, "", away
	}
	return nil, w, err
}

// call performs one operation, asking for the passphrase if it is a principal's act.
func call[In, Out any](ctx context.Context, a *app, op client.Op[In, Out], in In) (out Out, err error) {
	conn, err := a.dialAs(ctx, op.Role)
	if err != nil {
		return out, err
	}
	return op.Call(ctx, conn, in)
}

// show is call, and then prints the result: as JSON, or else with forPeople.
func show[In, Out any](ctx context.Context, a *app, op client.Op[In, Out], in In, forPeople func(Out)) error {
	out, err := call(ctx, a, op, in)
	if err != nil {
		return err
	}
	return a.out.result(out, func() { forPeople(out) })
}

// showOutcome is show for a result that also decides the exit status.
func showOutcome[In, Out any](
	ctx context.Context,
	a *app,
	op client.Op[In, Out],
	in In,
	forPeople func(Out),
	outcome func(Out) error,
) error {
	out, err := call(ctx, a, op, in)
	if err != nil {
		return err
	}
	return errors.Join(a.out.result(out, func() { forPeople(out) }), outcome(out))
}
