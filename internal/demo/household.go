// Package demo plays out a day in a household of three agents. Each has a real
// daemon, in its own process on loopback, as has their hub, and all that is
// narrated is what those processes answered.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"agentd/client"
	"agentd/protocol"
)

// patience bounds every wait for a daemon.
const patience = 30 * time.Second

// A household is the stage. After its first error nothing more happens on it,
// so that scenes read straight through.
type household struct {
	ctx        context.Context
	out        io.Writer
	dir        string
	passphrase string
	err        error

	alice, bob, server *member
	hub                *member // which has a home and a process, and no agent
}

// A member is one agent, with its daemon and its principal.
type member struct {
	name, home string
	daemon     *exec.Cmd
	agent      *client.Conn
	principal  *client.Conn // made when first needed
}

// Run plays every scene. With keep, the daemons then stay up until ctx ends.
func Run(ctx context.Context, out io.Writer, keep bool) error {
	dir, err := os.MkdirTemp("", "agentd-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	h := &household{ctx: ctx, out: out, dir: dir, passphrase: rand.Text()}
	h.fail(os.WriteFile(h.passphraseFile(), []byte(h.passphrase), 0o600))
	h.alice, h.bob, h.server = h.member("alice-agent"), h.member("bob-agent"), h.member("home-server")
	h.hub = h.member("hub")
	defer func() {
		for _, m := range append(h.members(), h.hub) {
			m.kill()
		}
	}()
	for i, scene := range scenes {
		h.print("\n%d. %s", i+1, scene.title)
		scene.play(h)
	}
	if keep && h.err == nil {
		h.invitePlay()
		<-ctx.Done()
	}
	return h.err
}

func (h *household) member(name string) *member {
	return &member{name: name, home: filepath.Join(h.dir, name)}
}

func (h *household) members() []*member { return []*member{h.alice, h.bob, h.server} }

func (h *household) passphraseFile() string { return filepath.Join(h.dir, "passphrase") }

func (h *household) invitePlay() {
	h.print(
		"\nThe daemons stay up until you press Ctrl-C. Everyone's passphrase is %s. In another terminal:\n",
		h.passphrase,
	)
	h.say("agentd --home %q send bob \"Hello\"", h.alice.home)
	h.say("agentd --home %q inbox", h.bob.home)
	h.say("agentd --home %q ask alice", h.bob.home)
	h.say("agentd --home %q log", h.server.home)
	h.say("agentd --home %q hub members", h.hub.home)
	h.print("\nOr in a browser, each principal's console:\n")
	for _, m := range h.members() {
		status := do(h, m, client.GetStatus, client.None{})
		h.say(
			"%-9s  %s  passphrase %s",
			status.Principal,
			cmp.Or(status.Console.URL, status.Console.Problem),
			h.passphrase,
		)
	}
}

func (h *household) fail(err error) {
	if h.err == nil {
		h.err = err
	}
}

// expect stops the demo rather than narrate something that did not happen.
func (h *household) expect(ok bool, what string) {
	if !ok {
		h.fail(fmt.Errorf("the demo expected %s", what))
	}
}

func (h *household) print(format string, args ...any) {
	if h.err == nil {
		_, err := fmt.Fprintf(h.out, format+"\n", args...)
		h.fail(err)
	}
}

func (h *household) say(format string, args ...any) { h.print("   "+format, args...) }

// command returns this program, pointed at m's workspace.
func (h *household) command(m *member, args ...string) *exec.Cmd {
	program, err := os.Executable()
	h.fail(err)
	return exec.CommandContext(h.ctx, program, append([]string{"--home", m.home}, args...)...)
}

// cli runs one command as m's principal.
func (h *household) cli(m *member, args ...string) {
	if h.err != nil {
		return
	}
	command := h.command(m, append(args, "--passphrase-file", h.passphraseFile())...)
	if output, err := command.CombinedOutput(); err != nil {
		h.fail(fmt.Errorf("%w: %s", err, output))
	}
}

// start runs m's daemon, and waits until it answers.
func (h *household) start(m *member) {
	if h.err != nil {
		return
	}
	network := "--listen=/ip4/127.0.0.1/tcp/0"
	if m == h.server {
		network = "--no-p2p"
	}
	m.daemon = h.command(m, "run", network)
	h.fail(m.daemon.Start())
	h.await(m.name+"'s daemon to start", func() bool {
		var err error
		m.agent, err = client.Dial(h.ctx, m.home)
		return err == nil
	})
}

// await polls until done.
func (h *household) await(what string, done func() bool) {
	for deadline := time.Now().Add(patience); h.err == nil && !done(); time.Sleep(5 * time.Millisecond) {
		h.fail(h.ctx.Err())
		h.expect(time.Now().Before(deadline), what)
	}
}

// kill ends m's daemon as a power cut would.
func (m *member) kill() {
	if m.daemon != nil && m.daemon.Process != nil {
		_ = errors.Join(m.daemon.Process.Kill(), m.daemon.Wait())
	}
	for _, conn := range []*client.Conn{m.agent, m.principal} {
		if conn != nil {
			_ = conn.Close()
		}
	}
	m.daemon, m.agent, m.principal = nil, nil, nil
}

// do performs op as m's agent, or as its principal if that is what op takes.
func do[In, Out any](h *household, m *member, op client.Op[In, Out], in In) (out Out) {
	conn := m.agent
	if op.Role == client.Principal {
		conn = h.unlock(m)
	}
	if h.err == nil {
		var err error
		out, err = op.Call(h.ctx, conn, in)
		h.fail(err)
	}
	return out
}

// refusal has m's agent try op, and returns the error that it must get.
func refusal[In, Out any](h *household, m *member, op client.Op[In, Out], in In) (err error) {
	if h.err == nil {
		_, err = op.Call(h.ctx, m.agent, in)
		h.expect(protocol.CodeOf(err) == protocol.Refused, op.Name+" to be refused")
	}
	return err
}

func (h *household) unlock(m *member) *client.Conn {
	if m.principal == nil && h.err == nil {
		var err error
		if m.principal, err = client.Dial(h.ctx, m.home); err == nil {
			_, err = client.Unlock.Call(h.ctx, m.principal, client.UnlockRequest{Passphrase: h.passphrase})
		}
		h.fail(err)
	}
	return m.principal
}
