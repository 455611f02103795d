package p2p

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"agentd/protocol"
)

// Listen opens each of addresses. Remembered holds what an earlier call
// returned: for each address with port 0, the one that was chosen.
func (t *Transport) Listen(addresses []string, remembered map[string]string) (chosen map[string]string, err error) {
	chosen = map[string]string{}
	for _, text := range addresses {
		address, err := multiaddr.NewMultiaddr(text)
		if err != nil || !usable(address) {
			return nil, protocol.Invalid.Errorf(
				"cannot listen on %q: write an address like /ip4/0.0.0.0/tcp/4650 or /ip4/0.0.0.0/udp/4650/quic-v1",
				text,
			)
		}
		if earlier, err := multiaddr.NewMultiaddr(remembered[text]); err == nil {
			if _, err := t.listen(earlier); err == nil {
				chosen[text] = earlier.String()
				continue
			}
			t.log.Warn("the remembered port is taken, so peers will be told a new one", "address", earlier)
		}
		bound, err := t.listen(address)
		switch anyPort := address[1].Value() == "0"; {
		case err == nil && anyPort:
			chosen[text] = bound.String()
		case err != nil && anyPort && address[0].Value() == "::":
			t.log.Info("not listening on IPv6", "error", err)
		case err != nil:
			return nil, fmt.Errorf(
				"cannot listen on %s: %w; if the port is taken, stop what is using it or pick another with --listen",
				text,
				err,
			)
		}
	}
	return chosen, nil
}

func (t *Transport) listen(address multiaddr.Multiaddr) (multiaddr.Multiaddr, error) {
	before := t.swarm.ListenAddresses()
	if err := t.swarm.AddListenAddr(address); err != nil {
		return nil, err
	}
	for _, bound := range t.swarm.ListenAddresses() {
		if !slices.ContainsFunc(before, bound.Equal) {
			return bound, nil
		}
	}
	return nil, errors.New("it is named twice")
}

// usable reports whether address is an IP address and port for TCP or QUIC.
func usable(address multiaddr.Multiaddr) bool {
	var names []string
	for _, part := range address {
		names = append(names, part.Protocol().Name)
	}
	return len(names) > 1 && (names[0] == "ip4" || names[0] == "ip6") &&
		(slices.Equal(names[1:], []string{"tcp"}) || slices.Equal(names[1:], []string{"udp", "quic-v1"}))
}

// dialable returns those of a peer's addresses that we are willing to dial.
func dialable(addresses []multiaddr.Multiaddr) []multiaddr.Multiaddr {
	addresses = slices.DeleteFunc(slices.Clone(addresses), func(a multiaddr.Multiaddr) bool {
		return !usable(a) || manet.IsIPUnspecified(a) || manet.IsIP6LinkLocal(a)
	})
	return addresses[:min(len(addresses), protocol.MaxAddresses)]
}

// Addresses implements [transport.Transport]. The most useful come first.
func (t *Transport) Addresses() []multiaddr.Multiaddr {
	interfaces, err := manet.InterfaceMultiaddrs()
	if err != nil {
		t.log.Warn("cannot list the network interfaces", "error", err)
	}
	var addresses []multiaddr.Multiaddr
	for _, listening := range t.swarm.ListenAddresses() {
		// This fails only when no interface has an address of that family.
		resolved, _ := manet.ResolveUnspecifiedAddress(listening, interfaces)
		addresses = append(addresses, resolved...)
	}
	slices.SortFunc(addresses, func(a, b multiaddr.Multiaddr) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Compare(b))
	})
	return dialable(addresses)
}

func rank(address multiaddr.Multiaddr) int {
	order := len(address) // TCP before QUIC
	if address[0].Code() == multiaddr.P_IP6 {
		order += 10
	}
	if manet.IsIPLoopback(address) {
		order += 100
	}
	return order
}

func (t *Transport) loopbackOnly() bool {
	return !slices.ContainsFunc(
		t.swarm.ListenAddresses(),
		func(a multiaddr.Multiaddr) bool { return !manet.IsIPLoopback(a) },
	)
}
