//go:build unix

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/transcripts"
)

var crashSeed = flag.Uint64("crash.seed", 1, "picks the points at which TestCrashes kills a daemon")

const (
	crashMessages = 10_000 // each way
	// Each of the two senders and two readers causes this many kills.
	killsPerRole = 10
	// crashWindow is how far a sender runs ahead of the slower reader. It keeps
	// both directions busy until the end, so that no kill hits an idle daemon.
	crashWindow = 500
)

// TestCrashes has two agents send to each other, read and acknowledge, all at
// once, while their daemons get SIGKILL in the middle of those calls.
func TestCrashes(t *testing.T) {
	t.Parallel()
	alice, bob := startMortal(t, "alice"), startMortal(t, "bob")
	must(t, pair(t.Context(), alice.home, bob.home, "spouse"))
	for _, home := range []string{alice.home, bob.home} {
		_, err := call(t.Context(), home, client.SetBudget, client.BudgetRequest{Mode: "off"})
		must(t, err)
	}

	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	flows := []*flow{{from: alice, to: bob}, {from: bob, to: alice}}
	slowest := func() int { return int(min(flows[0].progress.Load(), flows[1].progress.Load())) }
	seeds := rand.New(rand.NewPCG(*crashSeed, 0))
	var roles sync.WaitGroup
	for _, f := range flows {
		sending, reading := newKiller(seeds.Uint64(), alice, bob), newKiller(seeds.Uint64(), alice, bob)
		for _, role := range []func() error{
			func() error { return f.send(ctx, sending, slowest) },
			func() error { return f.read(ctx, reading) },
		} {
			roles.Go(func() {
				if err := role(); err != nil {
					fail(err)
				}
			})
		}
	}
	roles.Wait()
	must(t, context.Cause(ctx))

	for i, f := range flows {
		if !slices.Equal(f.sent, f.received) {
			t.Errorf("%s's messages arrived under other ids than send returned", f.from.name)
		}
		if want := 2 * killsPerRole; f.from.kills != want {
			t.Errorf("%s's daemon was killed %d times, want %d", f.from.name, f.from.kills, want)
		}
		f.from.checkRecord(t, f.sent, flows[1-i].sent)
		t.Logf(
			"%s: %d kills cut off %d calls, and %d items were listed again",
			f.to.name,
			f.to.kills,
			f.to.cutOff.Load(),
			f.relisted,
		)
	}
}

// A mortal is a daemon that is started again whenever it is killed.
type mortal struct {
	name, home, listen string
	cutOff             atomic.Int64

	mu     sync.Mutex // held while it is down
	daemon *process
	conn   *client.Conn
	kills  int
}

func startMortal(t *testing.T, name string) *mortal {
	t.Helper()
	m := &mortal{name: name, home: filepath.Join(t.TempDir(), name), listen: "/ip4/" + loopback() + "/tcp/0"}
	must(t, makeWorkspace(m.home, protocol.Layers{0, 1, 2, 3}))
	t.Cleanup(func() {
		if m.conn != nil {
			_ = m.conn.Close()
		}
		if m.daemon != nil {
			must(t, m.daemon.terminate())
		}
		if t.Failed() {
			t.Logf("%s's log:\n%s", name, tail(m.home+".log"))
		}
	})
	must(t, m.start())
	return m
}

func (m *mortal) start() (err error) {
	cmd := exec.CommandContext(context.Background(), "agentd", "run", "--home", m.home, "--listen", m.listen)
	if m.daemon, err = spawn(cmd, m.home+".log"); err == nil {
		m.conn, err = m.daemon.connect(m.home)
	}
	return err
}

func (m *mortal) crash() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return fmt.Errorf("%s's daemon did not come back", m.name)
	}
	err := m.daemon.kill()
	_ = m.conn.Close()
	m.conn = nil
	m.kills++
	if err != nil {
		return err
	}
	return m.start()
}

func (m *mortal) connection() *client.Conn {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conn
}

// persist repeats an operation for as long as kills cut it off.
func persist[In, Out any](ctx context.Context, m *mortal, op client.Op[In, Out], in In) (out Out, err error) {
	for conn := m.connection(); conn != nil; m.cutOff.Add(1) {
		out, err = op.Call(ctx, conn, in)
		used := conn
		if conn = m.connection(); conn == used || protocol.CodeOf(err) != protocol.NotRunning {
			return out, err
		}
	}
	return out, fmt.Errorf("%s's daemon did not come back", m.name)
}

// checkRecord expects m to settle, and its log to hold each message once.
func (m *mortal) checkRecord(t *testing.T, sent, received []protocol.MessageID) {
	t.Helper()
	must(t, poll(func() error {
		status, err := client.GetStatus.Call(t.Context(), m.conn, client.None{})
		if err == nil && (status.Undelivered > 0 || status.Unread > 0 || len(status.Alerts) > 0) {
			err = fmt.Errorf("%s has not settled: %+v", m.name, status)
		}
		return err
	}))
	verified, err := client.Verify.Call(t.Context(), m.conn, client.None{})
	must(t, err)
	logged := map[transcripts.Event][]protocol.MessageID{}
	for next := uint64(0); next < verified.Entries; {
		page, err := client.Log.Call(t.Context(), m.conn, client.LogRequest{From: &next, Limit: client.MaxBatch})
		must(t, err)
		for _, entry := range page.Entries {
			logged[entry.Event] = append(logged[entry.Event], entry.ID)
			if entry.Event == transcripts.Sent && !entry.State.Arrived() {
				t.Fatalf("%s's log says that %s is %s", m.name, entry.ID, entry.State)
			}
		}
		next = page.Next
	}
	for event, want := range map[transcripts.Event][]protocol.MessageID{transcripts.Sent: sent, transcripts.Received: received} {
		if !slices.Equal(logged[event], want) {
			t.Errorf(
				"%s's log has %d messages as %s, and they are not the %d in order",
				m.name,
				len(logged[event]),
				event,
				len(want),
			)
		}
	}
}

// A killer holds the kills that one sender or reader has yet to cause.
type killer struct {
	rand  *rand.Rand
	kills []kill
}

type kill struct {
	message int           // during the call that takes this one
	after   time.Duration // this long into that call
	victim  *mortal
}

func newKiller(seed uint64, victims ...*mortal) *killer {
	const stretch = crashMessages / killsPerRole
	k := &killer{rand: rand.New(rand.NewPCG(seed, 0))}
	for i, n := range k.rand.Perm(killsPerRole) {
		k.kills = append(
			k.kills,
			kill{
				i*stretch + k.rand.IntN(stretch),
				time.Duration(k.rand.Int64N(int64(2 * time.Millisecond))),
				victims[n%len(victims)],
			},
		)
	}
	return k
}

// during makes a call that takes the messages before end, with the kills that are due.
func (k *killer) during(end int, call func() error) error {
	crashed, due := make(chan error, len(k.kills)), 0
	for ; len(k.kills) > 0 && k.kills[0].message < end; k.kills, due = k.kills[1:], due+1 {
		victim := k.kills[0].victim
		time.AfterFunc(k.kills[0].after, func() { crashed <- victim.crash() })
	}
	err := call()
	for range due {
		err = errors.Join(err, <-crashed)
	}
	return err
}

// A flow is the messages of one direction. Each one's text is its number.
type flow struct {
	from, to *mortal
	progress atomic.Int64 // how many have been acknowledged

	sent     []protocol.MessageID // the sender's
	received []protocol.MessageID // the reader's
	relisted int                  // the reader's
}

func (f *flow) send(ctx context.Context, k *killer, slowest func() int) error {
	for len(f.sent) < crashMessages {
		// If the readers are stuck, they say so.
		_ = poll(func() error {
			if ctx.Err() == nil && len(f.sent) > slowest()+crashWindow {
				return errors.New("too far ahead")
			}
			return nil
		})
		r := client.BatchRequest{Peer: f.to.name}
		end := min(len(f.sent)+1+k.rand.IntN(40), crashMessages)
		for n := len(f.sent); n < end; n++ {
			r.Texts = append(r.Texts, strconv.Itoa(n))
		}
		r.Keys = r.Texts
		err := k.during(end, func() error {
			batch, err := persist(ctx, f.from, client.SendBatch, r)
			if f.sent = append(f.sent, batch.IDs...); err == nil && len(f.sent) != end {
				err = fmt.Errorf("refused: %+v", batch.Refused)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s, sending: %w", f.from.name, err)
		}
	}
	return nil
}

func (f *flow) read(ctx context.Context, k *killer) error {
	for f.progress.Load() < crashMessages {
		items, err := persist(ctx, f.to, client.Inbox, client.InboxRequest{Limit: 200, Wait: client.In(patience)})
		if err == nil {
			err = f.take(ctx, k, items)
		}
		if err != nil {
			return fmt.Errorf("%s, reading: %w", f.to.name, err)
		}
	}
	return nil
}

// take checks and acknowledges one listing. An acknowledgement that was cut off
// is not repeated, so its items may be listed again, under the same ids.
func (f *flow) take(ctx context.Context, k *killer, items []client.Item) error {
	if len(items) == 0 {
		return fmt.Errorf("message %d never arrived", len(f.received))
	}
	next := len(f.received)
	if acknowledged := int(f.progress.Load()); acknowledged < next && items[0].ID == f.received[acknowledged] {
		f.relisted, next = f.relisted+next-acknowledged, acknowledged
	}
	f.progress.Store(int64(next))
	var r client.AckRequest
	for _, item := range items {
		if next == len(f.received) {
			f.received = append(f.received, item.ID)
		}
		if item.Text != strconv.Itoa(next) || item.ID != f.received[next] || item.Redelivered {
			return fmt.Errorf("message %d is due, but the inbox has %+v", next, item)
		}
		r.IDs, next = append(r.IDs, item.ID), next+1
	}
	return k.during(next, func() (err error) {
		if conn := f.to.connection(); conn == nil || next == crashMessages {
			_, err = persist(ctx, f.to, client.Ack, r) // no later listing would show how it went
		} else if _, err = client.Ack.Call(ctx, conn, r); protocol.CodeOf(err) == protocol.NotRunning {
			f.to.cutOff.Add(1)
			return nil
		}
		f.progress.Store(int64(next))
		return err
	})
}
