// Package daemontest runs whole daemons inside a test: real keys, store and
// operations, on a network in memory and under the fake clock of synctest.
package daemontest

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/courier"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/memory"
	"agentd/internal/testkit/discordtest"
	"agentd/protocol"
)

// Passphrase is every principal's.
const Passphrase = "correct horse"

// A World is a network and the daemons on it.
type World struct {
	*memory.Network
	T *testing.T
	// Limits apply to daemons started from now on.
	Limits courier.Limits
	// Discord is what every daemon reaches in place of the real one.
	Discord *discordtest.Server
}

// Run calls test in a new world, whose faults follow from seed. It fails if a
// goroutine outlives the daemons.
func Run(t *testing.T, seed uint64, test func(w *World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &World{Network: memory.NewNetwork(seed), T: t, Discord: discordtest.New()}
		t.Cleanup(w.Discord.Close)
		test(w)
	})
}

// Settle lets d pass, and returns when every daemon is idle.
func (w *World) Settle(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A Node is one workspace and its daemon.
type Node struct {
	Name         string
	Card         identity.Card
	Home         config.Workspace
	RecoveryCode string
	Daemon       *daemon.Daemon
	// Agent is the agent's connection.
	Agent *client.Conn
	// Tune, if set, changes the options of each start from now on.
	Tune func(*daemon.Options)

	world     *World
	principal *client.Conn
	log       lockedBuffer
}

// Add makes and starts the agent called name, whose principal is that name in
// capitals. With no layers it declares all four.
func (w *World) Add(name string, layers ...int) *Node {
	w.T.Helper()
	return w.AddFor(identity.NewPrincipal(strings.ToUpper(name), identity.NewSeed()), name, layers...)
}

// AddFor is [World.Add] for a given principal.
func (w *World) AddFor(principal *identity.Principal, name string, layers ...int) *Node {
	w.T.Helper()
	if layers == nil {
		layers = []int{0, 1, 2, 3}
	}
	n := &Node{Name: name, Home: config.Workspace(w.T.TempDir()), world: w}
	locked, code, err := principal.Lock(Passphrase, identity.Cost{Passes: 1, MemoryKiB: 8, Lanes: 1})
	w.Check(err)
	n.RecoveryCode = code
	n.Card, err = daemon.Create(n.Home, principal, locked, name, layers)
	w.Check(err)
	n.Start()
	w.T.Cleanup(n.Stop)
	return n
}

// Check ends the test if err is not nil.
func (w *World) Check(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Couple returns alice and bob, paired as spouses.
func (w *World) Couple() (alice, bob *Node) {
	w.T.Helper()
	alice, bob = w.Add("alice"), w.Add("bob")
	w.Pair(alice, "spouse", bob, "spouse")
	return alice, bob
}

// Pair has a invite b. Each template is what the other is to that side.
func (w *World) Pair(a *Node, aTemplate string, b *Node, bTemplate string) {
	w.T.Helper()
	invite := Do(a, client.Invite, client.InviteRequest{Template: aTemplate})
	Do(b, client.Join, client.JoinRequest{Code: invite.Code, Template: bTemplate, Wait: client.In(time.Hour)})
	synctest.Wait()
}

// ID returns the agent's id.
func (n *Node) ID() protocol.ID { return n.Card.Agent }

// Start starts the daemon.
func (n *Node) Start() {
	n.world.T.Helper()
	options := daemon.Options{
		Limits:  n.world.Limits,
		Discord: n.world.Discord.Dial,
		Log:     slog.New(slog.NewTextHandler(&n.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Network: func(self *identity.Agent, _ *store.Store, _ *slog.Logger) (transport.Transport, error) {
			return n.world.Join(self.ID()), nil
		},
	}
	if n.Tune != nil {
		n.Tune(&options)
	}
	var err error
	n.Daemon, err = daemon.Start(n.Home, options)
	n.world.Check(err)
	n.Agent = n.Daemon.Connect()
}

// Stop stops the daemon, if it is running.
func (n *Node) Stop() {
	n.world.T.Helper()
	if n.Daemon != nil {
		n.world.Check(n.Daemon.Close())
		n.Daemon, n.Agent, n.principal = nil, nil, nil
	}
}

// Copy returns the store as it is on disk once the daemon is idle.
func (n *Node) Copy() []byte {
	n.world.T.Helper()
	synctest.Wait()
	data, err := os.ReadFile(n.Home.Store())
	n.world.Check(err)
	return data
}

// PutBack restarts the daemon on a store from [Node.Copy].
func (n *Node) PutBack(copied []byte) {
	n.world.T.Helper()
	n.Stop()
	n.world.Check(os.WriteFile(n.Home.Store(), copied, 0o600))
	n.Start()
}

// Crash restarts the daemon without what it had yet to write.
func (n *Node) Crash() {
	n.world.T.Helper()
	n.PutBack(n.Copy())
}

// Edit stops the daemon, and changes its store behind its back.
func (n *Node) Edit(fn func(tx *store.Tx)) {
	n.world.T.Helper()
	n.Stop()
	db, err := store.Open(n.Home.Store())
	n.world.Check(err)
	n.world.Check(db.Update(func(tx *store.Tx) error { fn(tx); return nil }))
	n.world.Check(db.Close())
}

// Logs returns everything that the daemon has logged.
func (n *Node) Logs() string { return n.log.String() }

// Principal returns a connection that has given the passphrase.
func (n *Node) Principal() *client.Conn {
	n.world.T.Helper()
	if n.principal == nil {
		n.principal = n.Daemon.Connect()
		_, err := client.Unlock.Call(n.world.T.Context(), n.principal, client.UnlockRequest{Passphrase: Passphrase})
		n.world.Check(err)
	}
	return n.principal
}

// Worker returns a connection that has taken up the mandate with that token.
func (n *Node) Worker(token string) *client.Conn {
	n.world.T.Helper()
	conn := n.Daemon.Connect()
	_, err := client.Assume.Call(n.world.T.Context(), conn, client.TokenRequest{Token: token})
	n.world.Check(err)
	return conn
}

// Try performs op with the least authority that it takes.
func Try[In, Out any](n *Node, op client.Op[In, Out], in In) (Out, error) {
	conn := n.Agent
	if op.Role == client.Principal {
		conn = n.Principal()
	}
	return op.Call(n.world.T.Context(), conn, in)
}

// Do is [Try], and ends the test on an error.
func Do[In, Out any](n *Node, op client.Op[In, Out], in In) Out {
	n.world.T.Helper()
	out, err := Try(n, op, in)
	n.world.Check(err)
	return out
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}
