package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	"agentd/transcripts"
)

// TestTwoMachines types the README's walk-through into two network namespaces
// that share one cable, and then moves them about.
func TestTwoMachines(t *testing.T) {
	t.Parallel()
	alice, bob := newLAN(t)
	walkThrough(t, map[string]*machine{"alice": alice, "bob": bob})
	for _, m := range []*machine{alice, bob} {
		m.awaitPeer(t)
	}

	for _, step := range []struct {
		name string
		do   func()
	}{
		{"nothing changes", func() {}},
		{"one moves", func() { bob.move(t, "192.0.2.12") }},
		// From here on, neither knows where the other is until mDNS says.
		{"both move", func() {
			alice.move(t, "192.0.2.21")
			bob.move(t, "192.0.2.22")
		}},
		{"both move while stopped", func() {
			must(t, alice.daemon.terminate())
			must(t, bob.daemon.terminate())
			alice.move(t, "198.51.100.31")
			bob.move(t, "198.51.100.32")
			alice.start(t, "agentd run")
			bob.start(t, "agentd run")
		}},
	} {
		began := time.Now()
		step.do()
		alice.tell(t, bob, step.name)
		bob.tell(t, alice, step.name)
		t.Logf("%s: messages went both ways after %v", step.name, time.Since(began).Round(time.Millisecond))
		alice.awaitAddress(t, bob)
		bob.awaitAddress(t, alice)
	}
}

// walkThrough runs the README's block that pairs two machines, with the default
// addresses, which TestGuides cannot use on loopback.
func walkThrough(t *testing.T, machines map[string]*machine) {
	t.Helper()
	blocks := readPage(t, "../../README.md").blocks
	at := slices.IndexFunc(blocks, func(b block) bool { return strings.Contains(b.text, "agentd invite") })
	if at < 0 {
		t.Fatal("the README has no walk-through with an invite")
	}
	values := examples{}
	for _, s := range blocks[at].steps {
		m := machines[s.machine]
		if s.background {
			m.start(t, s.command)
			continue
		}
		output, err := m.shell(t.Context(), values.fill(s.command)).CombinedOutput()
		t.Logf("%s$ %s\n%s", s.machine, s.command, output)
		must(t, err)
		must(t, values.match(s.output, string(output)))
	}
}

// A machine is a network namespace with one interface, eth0, and one workspace.
type machine struct {
	namespace, home, address string
	env                      []string
	daemon                   *process
}

func newLAN(t *testing.T) (alice, bob *machine) {
	t.Helper()
	alice, bob = newMachine(t, "alice"), newMachine(t, "bob")
	needs(t, alice.ip("link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns", bob.namespace))
	for i, m := range []*machine{alice, bob} {
		must(t, m.ip("link", "set", "lo", "up"))
		must(t, m.ip("link", "set", "eth0", "up"))
		m.move(t, fmt.Sprintf("192.0.2.%d", i+1))
	}
	return alice, bob
}

// needs skips the test where it cannot have its network.
func needs(t *testing.T, err error) {
	t.Helper()
	if err != nil && os.Getenv("AGENTD_TEST_ALL") != "1" {
		t.Skipf("this takes root, iproute2 and network namespaces: %v", err)
	}
	must(t, err)
}

func newMachine(t *testing.T, name string) *machine {
	t.Helper()
	dir := t.TempDir()
	m := &machine{namespace: "agentd-" + name + "-" + rand.Text()[:8], home: filepath.Join(dir, name)}
	file := filepath.Join(dir, "passphrase")
	must(t, os.WriteFile(file, []byte(passphrase), 0o600))
	m.env = append(os.Environ(), "AGENTD_HOME="+m.home, "AGENTD_PASSPHRASE_FILE="+file)

	needs(t, ip("netns", "add", m.namespace))
	t.Cleanup(func() { must(t, ip("netns", "delete", m.namespace)) })
	t.Cleanup(func() {
		if m.daemon != nil {
			must(t, m.daemon.terminate())
		}
		if t.Failed() {
			t.Logf("%s's log:\n%s", name, tail(m.home+".log"))
		}
	})
	return m
}

func ip(args ...string) error {
	if output, err := exec.CommandContext(context.Background(), "ip", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return nil
}

func (m *machine) ip(args ...string) error {
	return ip(append([]string{"-n", m.namespace}, args...)...)
}

func (m *machine) move(t *testing.T, address string) {
	t.Helper()
	if m.address != "" {
		must(t, m.ip("address", "delete", m.address+"/24", "dev", "eth0"))
	}
	must(t, m.ip("address", "add", address+"/24", "dev", "eth0"))
	m.address = address
}

func (m *machine) shell(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ip", "netns", "exec", m.namespace, "sh", "-c", command)
	cmd.Dir, cmd.Env = filepath.Dir(m.home), m.env
	return cmd
}

// start runs m's daemon, and waits until it answers.
func (m *machine) start(t *testing.T, command string) {
	t.Helper()
	var err error
	m.daemon, err = spawn(m.shell(context.Background(), "exec "+command), m.home+".log")
	must(t, err)
	conn, err := m.daemon.connect(m.home)
	must(t, err)
	must(t, conn.Close())
}

func (m *machine) peer(t *testing.T) client.Peer {
	t.Helper()
	peers, err := call(t.Context(), m.home, client.Peers, client.None{})
	if err != nil || len(peers) != 1 {
		t.Fatalf("%s has the peers %+v (%v), want one", m.namespace, peers, err)
	}
	return peers[0]
}

// awaitPeer waits until all that m has sent has arrived.
func (m *machine) awaitPeer(t *testing.T) {
	t.Helper()
	must(t, poll(func() error {
		if peer := m.peer(t); !peer.Online || peer.Undelivered > 0 {
			return fmt.Errorf("%s sees its peer as %+v", m.namespace, peer)
		}
		return nil
	}))
}

// awaitAddress waits until m has stored where other is now.
func (m *machine) awaitAddress(t *testing.T, other *machine) {
	t.Helper()
	must(t, poll(func() error {
		stored := m.peer(t).Addresses
		matches := func(a string) bool { return strings.HasPrefix(a, "/ip4/"+other.address+"/") }
		if !slices.ContainsFunc(stored, matches) {
			return fmt.Errorf("%s has %v for a peer at %s", m.namespace, stored, other.address)
		}
		return nil
	}))
}

// tell sends one message, and expects it in the other's log once.
func (m *machine) tell(t *testing.T, other *machine, text string) {
	t.Helper()
	text = fmt.Sprintf("<%s: %s>", m.address, text)
	r := client.SendRequest{
		Peer:        m.peer(t).Name,
		Text:        text,
		SendOptions: client.SendOptions{Wait: client.In(patience)},
	}
	if sent, err := call(t.Context(), m.home, client.Send, r); err != nil || !sent.State.Arrived() {
		t.Fatalf("%s is %+v (%v)", text, sent, err)
	}
	page, err := call(t.Context(), other.home, client.Log, client.LogRequest{Grep: text})
	if err != nil || len(page.Entries) != 1 || page.Entries[0].Event != transcripts.Received {
		t.Fatalf("for %s the receiver's log has %+v (%v)", text, page.Entries, err)
	}
}
