package transport_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/multiformats/go-multiaddr"
	"github.com/nats-io/nats-server/v2/server"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/edge/transport/memory"
	"agentd/internal/edge/transport/p2p"
	"agentd/protocol"
)

// A network makes transports that can reach each other.
type network func(self *identity.Agent) transport.Transport

var quiet = slog.New(slog.DiscardHandler)

var networks = map[string]func(*testing.T) network{
	"memory": func(*testing.T) network {
		n := memory.NewNetwork(1)
		return func(self *identity.Agent) transport.Transport { return n.Join(self.ID()) }
	},
	"libp2p": func(t *testing.T) network {
		return func(self *identity.Agent) transport.Transport {
			direct, err := p2p.New(self.TransportKey, quiet)
			must(t, err)
			_, err = direct.Listen([]string{"/ip4/127.0.0.1/tcp/0"}, nil)
			must(t, err)
			return direct
		}
	},
	"nats":      func(t *testing.T) network { return natsNetwork(t, false) },
	"jetstream": func(t *testing.T) network { return natsNetwork(t, true) },
}

func natsNetwork(t *testing.T, jetStream bool) network {
	s, err := server.NewServer(
		&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true, JetStream: jetStream, StoreDir: t.TempDir()},
	)
	must(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	eventually(t, "the server listens", func() bool { return s.Addr() != nil })
	return func(self *identity.Agent) transport.Transport {
		return mailbox.New(self, mailbox.Server{NATS: config.NATS{URL: s.ClientURL()}}, quiet)
	}
}

// TestContract is what the daemon may expect of any transport on a sound network.
func TestContract(t *testing.T) {
	for name, newNetwork := range networks {
		for clause, test := range map[string]func(t *testing.T, n network, a, b *end){
			"frames keep their lane, order and bytes": framesArrive,
			"the largest frame passes":                largestFrame,
			"a lane that is held delays no other":     lanesAreApart,
			"leaving and returning are noticed":       leaveAndReturn,
			"closing waits for the handler":           closeWaits,
		} {
			t.Run(name+"/"+clause, func(t *testing.T) {
				t.Parallel()
				n := newNetwork(t)
				a, b := start(t, n, 1), start(t, n, 2)
				meet(t, a, b)
				test(t, n, a, b)
			})
		}
	}
}

func framesArrive(t *testing.T, _ network, a, b *end) {
	for from, to := range map[*end]*end{a: b, b: a} {
		for _, lane := range protocol.Lanes {
			var frames [][]byte
			for i := range 300 {
				frames = append(frames, fmt.Appendf(nil, "%s\x00\xff\r\n%d", lane, i))
			}
			for batch := range slices.Chunk(frames, 7) {
				must(t, from.Send(t.Context(), to.endpoint, lane, batch...))
			}
			to.expect(t, lane, frames...)
		}
	}
}

func largestFrame(t *testing.T, _ network, a, b *end) {
	frame := bytes.Repeat([]byte{'x'}, protocol.MaxEnvelope)
	must(t, a.Send(t.Context(), b.endpoint, protocol.Ordinary, frame))
	b.expect(t, protocol.Ordinary, frame)
}

func lanesAreApart(t *testing.T, _ network, a, b *end) {
	b.held.Lock()
	defer b.held.Unlock()
	for _, lane := range []protocol.Lane{protocol.Ordinary, protocol.Emergency, protocol.Stop} {
		must(t, a.Send(t.Context(), b.endpoint, lane, []byte("frame")))
		b.expect(t, lane, []byte("frame"))
	}
}

func leaveAndReturn(t *testing.T, n network, a, b *end) {
	must(t, b.close())
	eventually(t, "the path is down", func() bool { return !a.isUp() })
	err := b.Send(t.Context(), a.endpoint, protocol.Stop, []byte("late"))
	if !errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("sending on a closed transport gave %v", err)
	}
	b = start(t, n, 2)
	meet(t, a, b)
	must(t, a.Send(t.Context(), b.endpoint, protocol.Ordinary, []byte("again")))
	b.expect(t, protocol.Ordinary, []byte("again"))
}

func closeWaits(t *testing.T, _ network, a, b *end) {
	b.held.Lock()
	must(t, a.Send(t.Context(), b.endpoint, protocol.Ordinary, []byte("frame")))
	b.expect(t, protocol.Ordinary, []byte("frame"))
	go b.held.Unlock()
	must(t, b.close())
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.receiving > 0 {
		t.Error("the handler is still being called")
	}
}

// An end is a transport with one contact, and its handler.
type end struct {
	transport.Transport
	endpoint transport.Endpoint
	close    func() error
	held     sync.Mutex // keeps the handler of the ordinary lane from returning

	mu        sync.Mutex
	up        bool
	receiving int
	frames    [len(protocol.Lanes)][][]byte
}

func start(t *testing.T, n network, seed byte) *end {
	t.Helper()
	principal := identity.NewPrincipal("Alice", identity.Seed{})
	self, err := principal.Appoint("ada", protocol.Layers{0}, identity.Seed{seed}, protocol.At(time.Now()))
	must(t, err)
	e := &end{Transport: n(self), endpoint: transport.Endpoint{Agent: self.ID(), Key: self.Card.TransportKey}}
	e.close = sync.OnceValue(e.Close)
	must(t, e.Start(e))
	t.Cleanup(func() { must(t, e.close()) })
	return e
}

// meet has only b dial, since a second connection may lose frames as it replaces the first.
func meet(t *testing.T, a, b *end) {
	t.Helper()
	a.Keep([]transport.Contact{{Endpoint: b.endpoint}})
	b.Keep([]transport.Contact{{Endpoint: a.endpoint, Addresses: a.Addresses()}})
	for from, to := range map[*end]*end{a: b, b: a} {
		eventually(t, "the path is up", func() bool {
			relay, ok := from.Transport.(transport.Relay)
			return from.isUp() && (!ok || relay.Path(to.endpoint.Agent) == transport.Relayed)
		})
	}
}

func (e *end) with(fn func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	fn()
}

func (e *end) Receive(lane protocol.Lane, frames [][]byte) {
	e.with(func() { e.frames[lane], e.receiving = append(e.frames[lane], frames...), e.receiving+1 })
	if lane == protocol.Ordinary {
		e.held.Lock()
		defer e.held.Unlock()
	}
	e.with(func() { e.receiving-- })
}

func (e *end) Up(protocol.ID)                         { e.with(func() { e.up = true }) }
func (e *end) Down(protocol.ID)                       { e.with(func() { e.up = false }) }
func (*end) Moved(protocol.ID, []multiaddr.Multiaddr) {}

func (e *end) isUp() (up bool) {
	e.with(func() { up = e.up })
	return up
}

func (e *end) expect(t *testing.T, lane protocol.Lane, want ...[]byte) {
	t.Helper()
	var got [][]byte
	eventually(t, "the frames arrive", func() bool {
		e.with(func() { got = e.frames[lane] })
		return len(got) >= len(want)
	})
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("the %s lane had %.40q, want %.40q", lane, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
