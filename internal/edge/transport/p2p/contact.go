package p2p

import (
	"context"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/multiformats/go-multiaddr"

	"agentd/internal/edge/notify"
	"agentd/internal/edge/transport"
	"agentd/internal/rule/backoff"
	"agentd/protocol"
)

// A daemon dials its contacts when it starts, so these matter only when it
// cannot: then we try gently, or briskly while something waits to be sent.
var (
	idleRedial   = backoff.Schedule{First: 100 * time.Millisecond, Longest: 30 * time.Second}
	urgentRedial = backoff.Schedule{First: 100 * time.Millisecond, Longest: time.Second}
)

// A contact is a peer that we keep a connection to.
type contact struct {
	agent   protocol.ID
	bell    notify.Bell
	sighted notify.Bell // by mDNS
	stop    context.CancelFunc

	// Transport.mu guards the rest.
	stored []multiaddr.Multiaddr
	found  []multiaddr.Multiaddr // by mDNS, which anyone can forge, so never stored
	wanted bool                  // a message failed for want of a path
}

// Keep implements [transport.Transport].
func (t *Transport) Keep(contacts []transport.Contact) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return
	}
	former := t.contacts
	t.contacts = map[peer.ID]*contact{}
	for _, wanted := range contacts {
		id := peerID(wanted.Key)
		c := former[id]
		if c == nil || c.agent != wanted.Agent {
			c = t.addContact(id, wanted.Agent)
		}
		t.contacts[id] = c
		if addresses := dialable(wanted.Addresses); !slices.EqualFunc(addresses, c.stored, multiaddr.Multiaddr.Equal) {
			c.stored = addresses
			c.bell.Ring()
		}
	}
	for id, c := range former {
		if t.contacts[id] != c {
			c.stop()
			t.hangUp(id)
		}
	}
}

// addContact is called with t.mu held.
func (t *Transport) addContact(id peer.ID, agent protocol.ID) *contact {
	ctx, stop := context.WithCancel(t.ctx)
	c := &contact{agent: agent, bell: notify.NewBell(), sighted: notify.NewBell(), stop: stop}
	if p := t.paths[id]; p != nil {
		t.handler.Up(agent)
		if p.announced != nil {
			t.handler.Moved(agent, p.announced)
		}
	}
	t.tasks.Go(func() { t.redial(ctx, id, c) })
	t.tasks.Go(func() { t.dialSightings(ctx, id, c) })
	return c
}

// redial keeps a connection to c until ctx ends.
func (t *Transport) redial(ctx context.Context, id peer.ID, c *contact) {
	const lasting = 5 * time.Second
	for attempt := 0; ; attempt++ {
		t.dial(ctx, id, c)
		// A peer that hangs up at once is not dialled in a tight loop.
		if since := time.Now(); t.whileConnected(ctx, id, c) && time.Since(since) > lasting {
			attempt = 0
		}
		schedule := idleRedial
		t.mu.Lock()
		if c.wanted {
			schedule = urgentRedial
		}
		t.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-c.bell:
		case <-time.After(schedule.Delay(attempt)):
		}
	}
}

// dialSightings dials c as soon as mDNS finds it. Redial may be waiting out a
// timeout at the old address, which a forged sighting must not cut short.
func (t *Transport) dialSightings(ctx context.Context, id peer.ID, c *contact) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.sighted:
			t.dial(ctx, id, c)
		}
	}
}

func (t *Transport) dial(ctx context.Context, id peer.ID, c *contact) {
	t.mu.Lock()
	addresses := slices.Concat(c.stored, c.found)
	t.mu.Unlock()
	t.swarm.Peerstore().ClearAddrs(id)
	t.swarm.Peerstore().AddAddrs(id, addresses, peerstore.TempAddrTTL)
	// Forcing skips libp2p's own backoff, which grows to five minutes.
	if _, err := t.swarm.DialPeer(network.WithForceDirectDial(ctx, "contact"), id); err != nil {
		t.log.Debug("cannot reach a peer", "peer", c.agent.Short(), "error", err)
	}
}

// whileConnected returns once there is no connection, and says if there was one.
func (t *Transport) whileConnected(ctx context.Context, id peer.ID, c *contact) (was bool) {
	for ; t.swarm.Connectedness(id) == network.Connected; was = true {
		select {
		case <-ctx.Done():
			return was
		case <-c.bell:
		}
	}
	return was
}

// hangUp closes the connections to id. It is called with t.mu held.
func (t *Transport) hangUp(id peer.ID) {
	if t.ctx.Err() == nil {
		t.tasks.Go(func() { _ = t.swarm.ClosePeer(id) })
	}
}
