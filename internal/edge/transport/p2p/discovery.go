package p2p

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	mdnsService = "_agentd._udp"

	// networkPoll is how soon a change of our own addresses is noticed.
	networkPoll = 2 * time.Second
	// mdnsRefresh is how often we ask again while a contact is missing: the
	// library reports each daemon only once in most of an hour.
	mdnsRefresh = time.Minute
)

// watchNetwork runs mDNS, and starts it afresh whenever our addresses change.
func (t *Transport) watchNetwork() {
	var service mdns.Service
	var current []multiaddr.Multiaddr
	var started time.Time
	stop := func() {
		if service != nil {
			_ = service.Close()
		}
	}
	defer stop()

	ticker := time.NewTicker(networkPoll)
	defer ticker.Stop()
	for {
		addresses := t.Addresses()
		moved := !slices.EqualFunc(addresses, current, multiaddr.Multiaddr.Equal)
		if moved && !started.IsZero() {
			t.log.Info("the network changed", "addresses", addresses)
			t.reconnect()
		}
		if moved || (time.Since(started) > mdnsRefresh && t.missingContact()) {
			stop()
			service, current, started = t.startMDNS(addresses), addresses, time.Now()
		}
		select {
		case <-t.ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (t *Transport) startMDNS(addresses []multiaddr.Multiaddr) mdns.Service {
	lan := slices.DeleteFunc(slices.Clone(addresses), manet.IsIPLoopback)
	if len(lan) == 0 {
		return nil
	}
	service := mdns.NewMdnsService(advertisedHost{t.host, lan}, mdnsService, t)
	if err := service.Start(); err != nil {
		t.log.Warn("mDNS is not available, so peers are found only at their stored addresses", "error", err)
	}
	return service
}

// HandlePeerFound implements [mdns.Notifee].
func (t *Transport) HandlePeerFound(found peer.AddrInfo) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.contacts[found.ID]; c != nil {
		c.found = dialable(found.Addrs)
		c.sighted.Ring()
	}
}

// reconnect drops every connection, since any may be dead without knowing it,
// and each peer must hear of our new addresses.
func (t *Transport) reconnect() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, c := range t.contacts {
		t.hangUp(id)
		c.bell.Ring()
	}
}

func (t *Transport) missingContact() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id := range t.contacts {
		if t.paths[id] == nil {
			return true
		}
	}
	return false
}

// advertisedHost gives mDNS our addresses as they are now. The swarm's own
// answer is cached for a minute.
type advertisedHost struct {
	host.Host
	addresses []multiaddr.Multiaddr
}

func (h advertisedHost) Network() network.Network {
	return advertisedNetwork{h.Host.Network(), h.addresses}
}

type advertisedNetwork struct {
	network.Network
	addresses []multiaddr.Multiaddr
}

func (n advertisedNetwork) InterfaceListenAddresses() ([]multiaddr.Multiaddr, error) {
	return n.addresses, nil
}
