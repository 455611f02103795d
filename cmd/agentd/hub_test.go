//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentd/client"
	"agentd/internal/edge/hub"
	"agentd/protocol"
)

// TestScriptsOverAHub runs the transcripts of tiers and stops with no direct path.
func TestScriptsOverAHub(t *testing.T) {
	t.Parallel()
	h := startHub(t, loopback()+":0")
	runScripts(t, testscript.Params{
		Files: []string{"testdata/sharing.txtar", "testdata/emergency.txtar", "testdata/halt.txtar"},
		Setup: func(env *testscript.Env) error {
			err := setUpScript(env)
			env.Values[scriptKey{}].(*script).hub = h.home
			return err
		},
	})
}

func TestTheHubIsKilled(t *testing.T) {
	t.Parallel()
	h := startHub(t, loopback()+":0")
	alice, bob := startAgent(t, "alice", "", "--no-p2p"), startAgent(t, "bob", "", "--no-p2p")
	h.admit(alice, bob)
	marry(alice, bob, "nats")
	wipe := func() {
		h.kill()
		mail := filepath.Join(h.home, "jetstream")
		_, err := os.Stat(mail)
		must(t, errors.Join(err, os.RemoveAll(mail)))
		h.start()
	}
	converse(alice, bob, func() { h.kill(); h.start() })
	converse(alice, bob, wipe)

	// What lay in a mailbox that was lost is put there again by its sender.
	bob.stop()
	alice.awaitPath("mailbox")
	text := strings.Repeat("kept ", 10_000)
	awaitMail := func() {
		must(t, poll(func() error {
			members, err := hub.Call[[]hub.Member](t.Context(), hub.Home(h.home), hub.MethodMembers, client.None{})
			if err == nil && members[1].Waiting < uint64(len(text)) {
				err = fmt.Errorf("the members are %+v", members)
			}
			return err
		}))
	}
	alice.send(text)
	awaitMail()
	wipe()
	awaitMail()
	alice.stop()
	bob.start()
	bob.expect(text)
}

// A service is an agent's daemon, a hub or a NATS server, which may be started again.
type service struct {
	t       *testing.T
	home    string
	command []string
	ready   func() error
	running *process
}

func newService(t *testing.T, name string) *service {
	t.Helper()
	s := &service{t: t, home: filepath.Join(t.TempDir(), name)}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s's log:\n%s", name, tail(s.home+".log"))
		}
		s.stop()
	})
	return s
}

// newAgent takes the content of agentd.toml, and the flags of run.
func newAgent(t *testing.T, name, settings string, flags ...string) *service {
	t.Helper()
	s := newService(t, name)
	must(t, makeWorkspace(s.home, protocol.Layers{0, 1, 2, 3}))
	must(t, os.WriteFile(filepath.Join(s.home, "agentd.toml"), []byte(settings), 0o600))
	s.command = append([]string{"agentd", "run", "--home", s.home}, flags...)
	s.ready = s.daemonAnswers
	return s
}

func (s *service) daemonAnswers() error {
	conn, err := s.running.connect(s.home)
	must(s.t, err)
	return conn.Close()
}

func startAgent(t *testing.T, name, settings string, flags ...string) *service {
	t.Helper()
	return newAgent(t, name, settings, flags...).start()
}

func newHub(t *testing.T, listen string) *service {
	t.Helper()
	s := newService(t, "hub")
	s.command = []string{"agentd", "hub", "run", "--home", s.home, "--listen", listen}
	s.ready = s.hubAnswers
	return s
}

func (s *service) hubAnswers() error {
	_, err := hub.Call[[]hub.Member](s.t.Context(), hub.Home(s.home), hub.MethodMembers, client.None{})
	return err
}

func startHub(t *testing.T, listen string) *service {
	t.Helper()
	return newHub(t, listen).start()
}

func (s *service) start() *service {
	s.t.Helper()
	var err error
	s.running, err = spawn(exec.CommandContext(context.Background(), s.command[0], s.command[1:]...), s.home+".log")
	must(s.t, err)
	must(s.t, poll(s.ready))
	return s
}

func (s *service) stop() { s.end((*process).terminate) }
func (s *service) kill() { s.end((*process).kill) }

func (s *service) end(how func(*process) error) {
	if p := s.running; p != nil {
		s.running = nil
		must(s.t, how(p))
	}
}

func (s *service) admit(agents ...*service) {
	s.t.Helper()
	for _, agent := range agents {
		must(s.t, joinHub(s.t.Context(), s.home, agent.home))
	}
}

// joinHub does nothing for an agent that has a hub.
func joinHub(ctx context.Context, hubHome, home string) error {
	if status, err := call(ctx, home, client.GetStatus, client.None{}); err != nil || status.NATS.Hub {
		return err
	}
	invite, err := hub.Call[hub.Invitation](ctx, hub.Home(hubHome), hub.MethodInvite, hub.InviteRequest{})
	if err == nil {
		_, err = call(ctx, home, client.JoinHub, client.HubRequest{Code: invite.Code})
	}
	return err
}

func perform[In, Out any](s *service, op client.Op[In, Out], in In) Out {
	s.t.Helper()
	out, err := call(s.t.Context(), s.home, op, in)
	must(s.t, err)
	return out
}

// awaitOutput repeats op until its output is as wanted.
func awaitOutput[Out any](s *service, op client.Op[client.None, Out], wanted func(Out) bool) (out Out) {
	s.t.Helper()
	must(s.t, poll(func() error {
		if out = perform(s, op, client.None{}); !wanted(out) {
			return fmt.Errorf("%s's %s is still %+v", filepath.Base(s.home), op.Name, out)
		}
		return nil
	}))
	return out
}

func (s *service) awaitPath(path string) {
	s.t.Helper()
	awaitOutput(s, client.Peers, func(peers []client.Peer) bool { return len(peers) == 1 && peers[0].Path == path })
}

func (s *service) awaitReceipts() client.Status {
	s.t.Helper()
	return awaitOutput(s, client.GetStatus, func(status client.Status) bool { return status.Undelivered == 0 })
}

// marry pairs two agents that have no other peer, and waits until they use path.
func marry(a, b *service, path string) {
	a.t.Helper()
	must(a.t, pair(a.t.Context(), a.home, b.home, "spouse"))
	for _, s := range []*service{a, b} {
		perform(s, client.SetBudget, client.BudgetRequest{Mode: "off"})
		s.awaitPath(path)
	}
}

func (s *service) peer() string { return perform(s, client.Peers, client.None{})[0].Name }

func (s *service) send(texts ...string) {
	s.t.Helper()
	request := client.BatchRequest{Peer: s.peer(), Texts: texts}
	if batch := perform(s, client.SendBatch, request); len(batch.IDs) != len(texts) {
		s.t.Fatalf("refused: %+v", batch.Refused)
	}
}

// expect takes exactly these texts from the inbox.
func (s *service) expect(texts ...string) {
	s.t.Helper()
	for len(texts) > 0 {
		var r client.AckRequest
		for _, item := range perform(s, client.Inbox, client.InboxRequest{Limit: client.MaxBatch, Wait: client.In(patience)}) {
			if len(texts) == 0 || item.Text != texts[0] || item.Redelivered {
				s.t.Fatalf("the inbox has %.20q, but %.20q is due", item.Text, texts[:min(1, len(texts))])
			}
			r.IDs, texts = append(r.IDs, item.ID), texts[1:]
		}
		if r.IDs == nil {
			s.t.Fatalf("%.20q never arrived", texts[0])
		}
		perform(s, client.Ack, r)
	}
}

// converse has fault strike while messages flow both ways, and expects each once and in order.
func converse(a, b *service, fault func()) {
	a.t.Helper()
	const batch, batches = 100, 10
	var texts []string
	for i := range batch * batches {
		texts = append(texts, fmt.Sprintf("%-1000d.", i))
	}
	for i, part := range slices.Collect(slices.Chunk(texts, batch)) {
		a.send(part...)
		b.send(part...)
		if i == 2 {
			fault()
		}
	}
	a.expect(texts...)
	b.expect(texts...)
	a.awaitReceipts()
	b.awaitReceipts()
	for _, s := range []*service{a, b} {
		if status := s.awaitReceipts(); status.Unread > 0 || len(status.Alerts) > 0 {
			s.t.Fatalf("the status is %+v", status)
		}
	}
}
