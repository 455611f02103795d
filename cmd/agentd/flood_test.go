//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/multiformats/go-multiaddr"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/courier"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/p2p"
	"agentd/internal/state/keyring"
	"agentd/protocol"
)

const (
	// floodQuota stands in for the 2 GiB that one peer may have stored.
	floodQuota = 2 << 20
	// floodMemory has room for a stream's 16 MiB window and its queue, and for the
	// flooder's own buffers. The largest flood is five times as much.
	floodMemory = 48 << 20
)

// TestFloods measures the heap of the whole process, so it runs alone.
func TestFloods(t *testing.T) {
	v := startVictim(t)
	mallory := startAgent(t, "mallory", "", "--listen", "/ip4/"+loopback()+"/tcp/0")
	must(t, pair(t.Context(), v.home, mallory.home, "spouse"))
	perform(mallory, client.SetBudget, client.BudgetRequest{Mode: "off"})

	t.Run("an unknown sender", func(t *testing.T) {
		principal := identity.NewPrincipal("Eve", identity.NewSeed())
		stranger, err := principal.Appoint(
			"eve-agent",
			protocol.Layers{0, 1},
			identity.NewSeed(),
			protocol.At(time.Now()),
		)
		must(t, err)
		if grown := v.endure(t, v.frames(t, stranger, 8<<10), v.dropped("unknown-sender", 50)); grown > 0 {
			t.Errorf("the log grew by %d entries", grown)
		}
	})
	t.Run("a paired peer's messages", func(t *testing.T) {
		texts, sent := slices.Repeat([]string{strings.Repeat("flood ", 10_000)}, 16), make(chan struct{})
		flood := func(ctx context.Context) {
			defer close(sent)
			for range 64 {
				request := client.BatchRequest{Peer: "alice", Texts: texts}
				if _, err := call(ctx, mallory.home, client.SendBatch, request); err != nil {
					t.Error(err)
					return
				}
			}
		}
		v.endure(t, flood, func() error {
			select {
			case <-sent:
				return v.dropped("over-quota", 1)()
			default:
				return errors.New("the flood is still being sent")
			}
		})
	})
	t.Run("a paired peer that ignores receipts", func(t *testing.T) {
		mallory.stop()
		keys, err := keyring.Open(config.Workspace(mallory.home))
		must(t, err)
		v.endure(t, v.frames(t, keys.Agent, 256<<10), v.dropped("other-link-key", 720))
	})
}

// A victim is a daemon in this process, with one honest peer.
type victim struct {
	*daemon.Daemon
	home string
	bob  *service
}

func startVictim(t *testing.T) *victim {
	t.Helper()
	v := &victim{
		home: filepath.Join(t.TempDir(), "alice"),
		bob:  startAgent(t, "bob", "", "--listen", "/ip4/"+loopback()+"/tcp/0"),
	}
	must(t, makeWorkspace(v.home, protocol.Layers{0, 1, 2, 3}))
	var err error
	v.Daemon, err = daemon.Start(config.Workspace(v.home), daemon.Options{
		Network: daemon.Direct([]string{"/ip4/" + loopback() + "/tcp/0"}),
		Limits:  courier.Limits{Backlog: protocol.MaxBacklog, PeerBytes: floodQuota},
	})
	must(t, err)
	t.Cleanup(func() { must(t, v.Close()) })
	must(t, v.Listen())
	must(t, pair(t.Context(), v.home, v.bob.home, "spouse"))
	perform(v.bob, client.SetBudget, client.BudgetRequest{Mode: "off"})
	return v
}

// endure runs flood until enough succeeds, and has bob send all the while. It
// returns how many entries the log gained that are not bob's.
func (v *victim) endure(t *testing.T, flood func(context.Context), enough func() error) (entries int) {
	t.Helper()
	heap, disk, first := liveHeap(), v.size(t), v.entries(t)
	ctx, cancel := context.WithCancel(t.Context())
	var flooding sync.WaitGroup
	defer flooding.Wait()
	defer cancel()
	flooding.Go(func() { flood(ctx) })

	served, peak := 0, heap
	must(t, poll(func() error {
		r := client.SendRequest{
			Peer:        "alice",
			Text:        "Still there?",
			SendOptions: client.SendOptions{Wait: client.In(patience / 9)},
		}
		if sent, err := call(ctx, v.bob.home, client.Send, r); err != nil || !sent.State.Arrived() {
			t.Fatalf("bob's message is %+v (%v)", sent, err)
		}
		served, peak = served+1, max(peak, liveHeap())
		return enough()
	}))
	t.Logf(
		"bob was served %d times; the heap grew by %d KiB, and the store by %d KiB",
		served,
		(peak-heap)>>10,
		(v.size(t)-disk)>>10,
	)
	if peak-heap > floodMemory {
		t.Errorf("the heap grew by more than %d MiB", floodMemory>>20)
	}
	// The store has its own overhead, and bob's messages too.
	if v.size(t)-disk > 4*floodQuota {
		t.Errorf("the store grew by more than %d MiB", 4*floodQuota>>20)
	}
	return v.entries(t) - first - served
}

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func (v *victim) size(t *testing.T) int64 {
	t.Helper()
	info, err := os.Stat(config.Workspace(v.home).Store())
	must(t, err)
	return info.Sys().(*syscall.Stat_t).Blocks * 512 // the file is sparse
}

func (v *victim) entries(t *testing.T) int {
	t.Helper()
	verified, err := call(t.Context(), v.home, client.Verify, client.None{})
	must(t, err)
	return int(verified.Entries)
}

func (v *victim) dropped(cause string, least uint64) func() error {
	return func() error {
		status, err := call(context.Background(), v.home, client.GetStatus, client.None{})
		if err == nil && status.Dropped[cause] < least {
			err = fmt.Errorf("it has dropped %v, want %d as %s", status.Dropped, least, cause)
		}
		return err
	}
}

// frames returns a flood of envelopes that from has signed, as fast as v takes them.
func (v *victim) frames(t *testing.T, from *identity.Agent, size int) func(context.Context) {
	t.Helper()
	status, err := call(t.Context(), v.home, client.GetStatus, client.None{})
	must(t, err)
	var key protocol.LinkKey
	rand.Read(key[:])
	frame, err := (&protocol.Envelope{
		Method: protocol.Notification.Method(), Headers: from.Headers(protocol.Notification, protocol.At(time.Now())), To: v.Card.Agent,
		First: protocol.NameStream(from.ID(), v.Card.Agent, protocol.Ordinary, key[:16]).Message(1),
		Body:  key.Encrypt(from.ID(), v.Card.Agent, protocol.Ordinary, make([]byte, size)),
	}).Sign(from.SigningKey)
	must(t, err)

	direct, err := p2p.New(from.TransportKey, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, direct.Close()) })
	must(t, direct.Start(deaf{}))
	to := transport.Endpoint{Agent: v.Card.Agent, Key: v.Card.TransportKey}
	direct.Keep(
		[]transport.Contact{
			{Endpoint: to, Addresses: []multiaddr.Multiaddr{multiaddr.StringCast(status.Addresses[0])}},
		},
	)
	return func(ctx context.Context) {
		context.AfterFunc(ctx, func() { direct.Keep(nil) }) // which ends a write that is held back
		for ctx.Err() == nil {
			if direct.Send(ctx, to, protocol.Ordinary, frame) != nil {
				time.Sleep(time.Millisecond) // it has yet to connect
			}
		}
	}
}

// deaf is a [transport.Handler] that ignores everything.
type deaf struct{}

func (deaf) Receive(protocol.Lane, [][]byte)          {}
func (deaf) Up(protocol.ID)                           {}
func (deaf) Down(protocol.ID)                         {}
func (deaf) Moved(protocol.ID, []multiaddr.Multiaddr) {}
