package p2p

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	blankhost "github.com/libp2p/go-libp2p/p2p/host/blank"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/x/rate"
	"github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"

	"agentd/protocol"
)

// A node is libp2p with only the parts that we use. The stock host would also
// answer strangers (identify, ping, AutoNAT) and link in three more transports.
type node struct {
	host      host.Host
	swarm     *swarm.Swarm
	quic      *quicreuse.ConnManager
	resources network.ResourceManager
}

const dialTimeout = 5 * time.Second

func newNode(key ed25519.PrivateKey) (*node, error) {
	private, err := crypto.UnmarshalEd25519PrivateKey(key)
	if err != nil {
		return nil, err
	}
	id := peerID(protocol.IDOf(key))
	peers, err := pstoremem.NewPeerstore()
	if err != nil {
		return nil, err
	}
	if err := peers.AddPrivKey(id, private); err != nil {
		return nil, err
	}
	n := new(node)
	if n.resources, err = newResources(); err != nil {
		return nil, err
	}
	bus := eventbus.NewBus()
	n.swarm, err = swarm.NewSwarm(id, peers, bus,
		swarm.WithResourceManager(n.resources), swarm.WithDialRanker(preferTCP),
		swarm.WithDialTimeout(dialTimeout), swarm.WithDialTimeoutLocal(dialTimeout),
		// A peer that is asleep must not be mistaken for a network that drops UDP or IPv6.
		swarm.WithUDPBlackHoleSuccessCounter(nil), swarm.WithIPv6BlackHoleSuccessCounter(nil))
	if err != nil {
		return nil, err
	}
	n.host = blankhost.NewBlankHost(n.swarm, blankhost.WithEventBus(bus))
	// Both are added whatever happens, since closing n closes both.
	tcpErr := n.addTCP(private)
	quicErr := n.addQUIC(private)
	return n, errors.Join(tcpErr, quicErr)
}

// newResources loosens the stock limits per address, which one machine with a
// few agents, or one daemon that is restarted a few times, would run into.
func newResources() (network.ResourceManager, error) {
	const perAddress = 64
	limit := rate.Limit{RPS: 20, Burst: 2 * perAddress}
	return rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(rcmgr.DefaultLimits.Scale(1<<30, 512)),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: perAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 64, ConnCount: perAddress}}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{SubnetRateLimiter: rate.SubnetLimiter{
			IPv4SubnetLimits: []rate.SubnetLimit{{PrefixLength: 32, Limit: limit}},
			IPv6SubnetLimits: []rate.SubnetLimit{{PrefixLength: 64, Limit: limit}},
			GracePeriod:      time.Minute,
		}}))
}

func (n *node) addTCP(key crypto.PrivKey) error {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}
	tls, err := libp2ptls.New(libp2ptls.ID, key, muxers)
	if err != nil {
		return err
	}
	up, err := upgrader.New([]sec.SecureTransport{tls}, muxers, nil, n.resources, nil)
	if err != nil {
		return err
	}
	// With port reuse, a taken port would be shared and not reported.
	t, err := tcp.NewTCPTransport(up, n.resources, nil, tcp.DisableReuseport())
	if err != nil {
		return err
	}
	return n.swarm.AddTransport(t)
}

func (n *node) addQUIC(key crypto.PrivKey) (err error) {
	var resetKey quic.StatelessResetKey
	var tokenKey quic.TokenGeneratorKey
	rand.Read(resetKey[:])
	rand.Read(tokenKey[:])
	if n.quic, err = quicreuse.NewConnManager(resetKey, tokenKey); err != nil {
		return err
	}
	t, err := libp2pquic.NewTransport(key, n.quic, nil, nil, n.resources)
	if err != nil {
		return err
	}
	return n.swarm.AddTransport(t)
}

func (n *node) closeNode() error {
	return errors.Join(n.swarm.Close(), n.quic.Close(), n.swarm.Peerstore().Close())
}

// preferTCP gives TCP a head start. It costs less per byte, and the kernel
// tells the other side at once when a daemon dies.
func preferTCP(addresses []multiaddr.Multiaddr) []network.AddrDelay {
	ranked := make([]network.AddrDelay, len(addresses))
	for i, address := range addresses {
		ranked[i].Addr = address
		if _, err := address.ValueForProtocol(multiaddr.P_TCP); err != nil {
			ranked[i].Delay = 300 * time.Millisecond
		}
	}
	return ranked
}

// peerID returns libp2p's name for a transport key.
func peerID(key protocol.ID) peer.ID {
	public, err := crypto.UnmarshalEd25519PublicKey(key[:])
	if err != nil {
		panic(err) // only for a wrong length
	}
	id, err := peer.IDFromPublicKey(public)
	if err != nil {
		panic(err) // only for a key that cannot be encoded
	}
	return id
}
