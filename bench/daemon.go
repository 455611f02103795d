package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"agentd/client"
)

var waitForReceipt = client.SendOptions{Wait: client.In(patience)}

// A daemon is a workspace, and the agentd process that runs it.
type daemon struct {
	binary, name, home string
	noDirect           bool // it can be reached only through a hub

	// Both are nil while the daemon is stopped.
	process *process
	conn    *client.Conn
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

// asPrincipal performs op on a connection of its own, with the principal's authority.
func asPrincipal[In, Out any](ctx context.Context, h *harness, d *daemon, op client.Op[In, Out], in In) (out Out, err error) {
	conn, err := client.Dial(ctx, d.home)
	if err != nil {
		return out, err
	}
	defer conn.Close()
	if _, err := client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: h.passphrase}); err != nil {
		return out, err
	}
	return op.Call(ctx, conn, in)
}

// A pair is two new daemons, paired and connected.
type pair struct {
	dir              string
	sender, receiver *daemon
}

// startPair makes a pair, which the caller must close.
func (h *harness) startPair(ctx context.Context) (*pair, error) {
	return h.startPairOn(ctx, nil, false)
}

// startPairOn makes a pair whose daemons are members of hub, unless that is nil.
func (h *harness) startPairOn(ctx context.Context, hub *hubProcess, noDirect bool) (*pair, error) {
	dir, err := os.MkdirTemp(h.dir, "")
	if err != nil {
		return nil, err
	}
	named := func(name string) *daemon {
		return &daemon{binary: h.binary, name: name, home: filepath.Join(dir, name), noDirect: noDirect}
	}
	p := &pair{dir: dir, sender: named("sender"), receiver: named("receiver")}
	if err := h.setUp(ctx, p, hub); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (h *harness) setUp(ctx context.Context, p *pair, hub *hubProcess) error {
	for _, d := range p.daemons() {
		if _, err := output(d.command(ctx, "init", "--principal", d.name+"-principal", "--agent", d.name, "--passphrase-file", h.passphraseFile())); err != nil {
			return err
		}
		if err := d.start(ctx); err != nil {
			return err
		}
		// In shadow mode the budget does all of its work, and refuses nothing.
		if _, err := asPrincipal(ctx, h, d, client.SetBudget, client.BudgetRequest{Mode: "shadow"}); err != nil {
			return err
		}
		if hub != nil {
			if err := hub.enrol(ctx, h, d); err != nil {
				return err
			}
		}
	}
	const template = "spouse"
	invite, err := asPrincipal(ctx, h, p.sender, client.Invite, client.InviteRequest{Template: template})
	if err != nil {
		return err
	}
	if _, err := asPrincipal(ctx, h, p.receiver, client.Join, client.JoinRequest{Code: invite.Code, Template: template}); err != nil {
		return err
	}
	return p.awaitConnected(ctx)
}

func (p *pair) daemons() []*daemon { return []*daemon{p.sender, p.receiver} }

func (p *pair) awaitConnected(ctx context.Context) error {
	if err := p.sender.awaitOnline(ctx, 1); err != nil {
		return err
	}
	return p.receiver.awaitOnline(ctx, 1)
}

// sendOne returns once the receipt is back.
func (p *pair) sendOne(ctx context.Context, text string) error {
	sent, err := client.Send.Call(ctx, p.sender.conn, client.SendRequest{Peer: p.receiver.name, Text: text, SendOptions: waitForReceipt})
	if err == nil && !sent.State.Arrived() {
		return notDelivered(sent)
	}
	return err
}

// sendBatch returns once every receipt is back.
func (p *pair) sendBatch(ctx context.Context, texts []string) error {
	batch, err := client.SendBatch.Call(ctx, p.sender.conn, client.BatchRequest{Peer: p.receiver.name, Texts: texts, SendOptions: waitForReceipt})
	switch {
	case err != nil:
		return err
	case len(batch.IDs) != len(texts):
		return notDelivered(batch.Refused)
	case len(batch.Undelivered) > 0:
		return notDelivered(batch.Undelivered[0])
	}
	return nil
}

func notDelivered(sent client.Sent) error {
	return fmt.Errorf("a message is %s, not delivered: %s", sent.State, sent.Detail)
}

// received counts what is in the receiver's inbox.
func (p *pair) received(ctx context.Context) (int, error) {
	status, err := p.receiver.status(ctx)
	return status.Unread, err
}

// close stops the daemons and removes their workspaces.
func (p *pair) close() {
	for _, d := range p.daemons() {
		d.stop()
	}
	_ = os.RemoveAll(p.dir)
}
