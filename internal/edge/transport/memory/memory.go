// Package memory is a transport inside one process, as unreliable as a test
// wants it to be.
package memory

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/multiformats/go-multiaddr"

	"agentd/internal/edge/transport"
	"agentd/protocol"
)

// Faults is what a network does to each frame.
type Faults struct {
	Drop   float64       // the chance that it is lost
	Repeat float64       // the chance of each further copy
	Delay  time.Duration // the longest that a copy takes; delays reorder
}

// A Frame is something that was sent.
type Frame struct {
	From, To protocol.ID
	Lane     protocol.Lane
	Bytes    []byte
}

// A Network joins any number of transports.
type Network struct {
	mu     sync.Mutex
	random *rand.Rand
	faults Faults
	tap    func(Frame) bool
	nodes  map[protocol.ID]*Transport
}

// NewNetwork returns a faultless network. Its later faults follow from seed.
func NewNetwork(seed uint64) *Network {
	return &Network{random: rand.New(rand.NewPCG(seed, 0)), nodes: map[protocol.ID]*Transport{}}
}

// SetFaults changes the weather.
func (n *Network) SetFaults(f Faults) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.faults = f
}

// Tap shows every frame sent to fn, which says whether it passes. Calls come
// one at a time, and must not use the network.
func (n *Network) Tap(fn func(Frame) (pass bool)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tap = fn
}

// Inject hands a frame straight to its recipient, and returns once it is dealt with.
func (n *Network) Inject(f Frame) {
	n.mu.Lock()
	t := n.nodes[f.To]
	if t != nil {
		t.receiving.Add(1)
		defer t.receiving.Done()
	}
	n.mu.Unlock()
	if t != nil {
		t.handler.Receive(f.Lane, [][]byte{slices.Clone(f.Bytes)})
	}
}

// A Transport is one agent's place on a [Network]. The network's lock guards it.
type Transport struct {
	network   *Network
	agent     protocol.ID
	handler   transport.Handler
	contacts  []protocol.ID
	queues    [len(protocol.Lanes)]chan []byte
	closed    chan struct{}
	receiving sync.WaitGroup
}

// Join returns a transport for agent.
func (n *Network) Join(agent protocol.ID) *Transport {
	t := &Transport{network: n, agent: agent, closed: make(chan struct{})}
	for lane := range t.queues {
		t.queues[lane] = make(chan []byte, 4096)
	}
	return t
}

// Start implements [transport.Transport].
func (t *Transport) Start(h transport.Handler) error {
	t.network.mu.Lock()
	defer t.network.mu.Unlock()
	t.handler, t.network.nodes[t.agent] = h, t
	for _, lane := range protocol.Lanes {
		t.receiving.Go(func() { transport.Drain(t.closed, t.queues[lane], lane, h) })
	}
	t.tellWatchers(transport.Handler.Up)
	return nil
}

func (t *Transport) tellWatchers(event func(transport.Handler, protocol.ID)) {
	for _, other := range t.network.nodes {
		if slices.Contains(other.contacts, t.agent) {
			event(other.handler, t.agent)
		}
	}
}

// Keep implements [transport.Transport].
func (t *Transport) Keep(contacts []transport.Contact) {
	t.network.mu.Lock()
	defer t.network.mu.Unlock()
	before := t.contacts
	t.contacts = nil
	for _, c := range contacts {
		t.contacts = append(t.contacts, c.Agent)
		if t.network.nodes[c.Agent] != nil && !slices.Contains(before, c.Agent) {
			t.handler.Up(c.Agent)
		}
	}
}

// Send implements [transport.Transport].
func (t *Transport) Send(_ context.Context, to transport.Endpoint, lane protocol.Lane, frames ...[]byte) error {
	n := t.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.nodes[to.Agent] == nil || n.nodes[t.agent] != t {
		return transport.ErrUnreachable
	}
	for _, bytes := range frames {
		f := Frame{t.agent, to.Agent, lane, bytes}
		if (n.tap != nil && !n.tap(f)) || n.random.Float64() < n.faults.Drop {
			continue
		}
		for n.carry(f); n.random.Float64() < n.faults.Repeat; {
			n.carry(f)
		}
	}
	return nil
}

// carry delivers one copy of f to whichever transport its recipient has by then.
func (n *Network) carry(f Frame) {
	if n.faults.Delay == 0 {
		n.enqueue(f)
		return
	}
	time.AfterFunc(time.Duration(n.random.Int64N(int64(n.faults.Delay))), func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.enqueue(f)
	})
}

func (n *Network) enqueue(f Frame) {
	if t := n.nodes[f.To]; t != nil {
		select {
		case t.queues[f.Lane] <- slices.Clone(f.Bytes):
		default: // a full queue loses frames, as any transport may
		}
	}
}

// Addresses implements [transport.Transport].
func (t *Transport) Addresses() []multiaddr.Multiaddr {
	return []multiaddr.Multiaddr{multiaddr.StringCast("/memory/1")}
}

// Close implements [transport.Transport].
func (t *Transport) Close() error {
	t.network.mu.Lock()
	delete(t.network.nodes, t.agent)
	t.tellWatchers(transport.Handler.Down)
	t.network.mu.Unlock()
	close(t.closed)
	t.receiving.Wait()
	return nil
}
