// Package p2p is the direct transport: libp2p over TCP and QUIC.
//
// It talks only to addresses that a contact gave us or announced by mDNS. There
// is no bootstrap host, DHT or relay, and strangers are told nothing about us.
package p2p

import (
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"agentd/internal/edge/transport"
	"agentd/protocol"
)

// Transport implements [transport.Transport].
type Transport struct {
	*node
	log     *slog.Logger
	handler transport.Handler

	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu       sync.Mutex
	contacts map[peer.ID]*contact
	paths    map[peer.ID]*path
}

// New returns a transport that is not yet listening.
func New(key ed25519.PrivateKey, log *slog.Logger) (*Transport, error) {
	n, err := newNode(key)
	if err != nil {
		return nil, err
	}
	t := &Transport{node: n, log: log, contacts: map[peer.ID]*contact{}, paths: map[peer.ID]*path{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t, nil
}

// Start implements [transport.Transport].
func (t *Transport) Start(h transport.Handler) error {
	t.handler = h
	for _, lane := range protocol.Lanes {
		t.host.SetStreamHandler(protocolID(lane), func(s network.Stream) { t.serve(s, lane) })
	}
	t.swarm.Notify(&network.NotifyBundle{
		ConnectedF:    func(_ network.Network, c network.Conn) { t.connected(c) },
		DisconnectedF: func(_ network.Network, c network.Conn) { t.disconnected(c) },
	})
	// Whoever dialled us since we began to listen found no one to talk to.
	for _, c := range t.swarm.Conns() {
		_ = c.Close()
	}
	if !t.loopbackOnly() {
		t.tasks.Go(t.watchNetwork)
	}
	return nil
}

// Close implements [transport.Transport].
func (t *Transport) Close() error {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	err := t.closeNode()
	t.tasks.Wait()
	return errors.Join(err, t.resources.Close())
}

// enter counts the caller as a task that Close waits for, unless that is too late.
func (t *Transport) enter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.tasks.Add(1)
	return true
}
