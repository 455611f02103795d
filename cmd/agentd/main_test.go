//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

const (
	// patience bounds every wait. Only a failing test uses it up.
	patience   = 90 * time.Second
	passphrase = "correct horse battery"
)

// TestMain puts this binary on PATH as agentd, so that -race and -cover reach
// into every process that a test starts.
func TestMain(m *testing.M) {
	// The race detector would otherwise add a second to every command.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1"); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"agentd": main, "nats-node": natsNode})
}

// poll calls try until it succeeds, and returns its last error if it never does.
func poll(try func() error) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// loopback returns an address for one test. Linux has millions, so there no
// other test can take a port while the daemon that remembers it is down.
func loopback() string {
	if runtime.GOOS != "linux" {
		return "127.0.0.1"
	}
	return fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254))
}

// makeWorkspace is init for the directory's name: alice has the principal Alice
// and the agent alice-agent. Its passphrase is cheap to check.
func makeWorkspace(home string, layers protocol.Layers) error {
	name := filepath.Base(home)
	principal, locked, err := makePrincipal(name)
	if err == nil {
		_, err = daemon.Create(config.Workspace(home), principal, locked, name+"-agent", layers)
	}
	return err
}

func makePrincipal(name string) (*identity.Principal, identity.Locked, error) {
	principal := identity.NewPrincipal(strings.ToUpper(name[:1])+name[1:], identity.NewSeed())
	locked, _, err := principal.Lock(passphrase, identity.Cost{Passes: 1, MemoryKiB: 64, Lanes: 1})
	return principal, locked, err
}

// A process runs in the background, and appends its output to a file.
type process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error // set before done is closed
}

func spawn(cmd *exec.Cmd, log string) (*process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	return p, nil
}

// connect waits until p, the daemon of home, answers.
func (p *process) connect(home string) (conn *client.Conn, err error) {
	_ = poll(func() error {
		select {
		case <-p.done:
			err = p.failure("ended before it answered")
			return nil
		default:
			conn, err = client.Dial(context.Background(), home)
			return err
		}
	})
	return conn, err
}

// terminate sends SIGTERM, and expects a clean exit.
func (p *process) terminate() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // if it has ended, p.err says how
	return p.wait()
}

// wait expects a clean exit.
func (p *process) wait() error {
	select {
	case <-p.done:
	case <-time.After(patience):
		_ = p.cmd.Process.Signal(syscall.SIGQUIT) // for its stacks
		<-p.done
	}
	if p.err != nil {
		return p.failure("did not stop cleanly")
	}
	return nil
}

// kill sends SIGKILL, and expects that to be what p dies of.
func (p *process) kill() error {
	_ = p.cmd.Process.Kill() // if it has ended, its state says how
	<-p.done
	if status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		return p.failure("had ended by itself")
	}
	return nil
}

func (p *process) failure(what string) error {
	return fmt.Errorf("%v %s (%v):\n%s", p.cmd.Args, what, p.cmd.ProcessState, tail(p.log))
}

func tail(file string) []byte {
	text, _ := os.ReadFile(file) // only to explain another failure
	return bytes.TrimSpace(text[max(0, len(text)-16<<10):])
}

// pair makes two running daemons each other's peer.
func pair(ctx context.Context, inviterHome, joinerHome, template string) error {
	invite, err := call(ctx, inviterHome, client.Invite, client.InviteRequest{Template: template})
	if err == nil {
		_, err = call(
			ctx,
			joinerHome,
			client.Join,
			client.JoinRequest{Code: invite.Code, Template: template, Wait: client.In(patience)},
		)
	}
	return err
}

// call performs one operation, as the principal if that is what it takes.
func call[In, Out any](ctx context.Context, home string, op client.Op[In, Out], in In) (out Out, err error) {
	conn, err := client.Dial(ctx, home)
	if err != nil {
		return out, err
	}
	if op.Role == client.Principal {
		_, err = client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: passphrase})
	}
	if err == nil {
		out, err = op.Call(ctx, conn, in)
	}
	return out, errors.Join(err, conn.Close())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
