package transport

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/multiformats/go-multiaddr"

	"agentd/protocol"
)

// A Path is the way that frames to one agent take.
type Path string

// The paths.
const (
	NoPath  Path = ""
	Direct  Path = "direct"
	Relayed Path = "nats"    // through a server that the agent is connected to
	Parked  Path = "mailbox" // to a server that keeps them until the agent is back
)

// A Relay is a transport by way of a server.
type Relay interface {
	Transport
	// Path returns Relayed, Parked or NoPath.
	Path(agent protocol.ID) Path
	// Chosen reports whether agent has lately sent its messages this way.
	Chosen(agent protocol.ID) bool
}

const (
	// doubtLasts is how long a direct path that has gone quiet is passed over.
	doubtLasts = 10 * time.Second
	// relayTurn is how long the relay has had its turn before silence counts against it.
	relayTurn = time.Second
	// directPatience is how long a direct path may hold up what the relay could carry.
	directPatience = 3 * time.Second
)

// A Switch is one [Transport] made of two. It takes the direct path when there
// is one, and otherwise the relay.
type Switch struct {
	direct Transport
	relay  Relay

	mu sync.Mutex
	// doubted has an entry for each contact with a direct path: when it was last doubted.
	doubted map[protocol.ID]time.Time
}

// NewSwitch returns a switch that takes over both transports.
func NewSwitch(direct Transport, relay Relay) *Switch {
	return &Switch{direct: direct, relay: relay, doubted: map[protocol.ID]time.Time{}}
}

// Start implements [Transport].
func (s *Switch) Start(h Handler) error {
	// Both are started whatever happens, since Close stops both.
	directErr := s.direct.Start(directEvents{h, s})
	relayErr := s.relay.Start(relayEvents{h, s})
	return errors.Join(directErr, relayErr)
}

// Keep implements [Transport].
func (s *Switch) Keep(contacts []Contact) {
	s.mu.Lock()
	maps.DeleteFunc(s.doubted, func(agent protocol.ID, _ time.Time) bool {
		return !slices.ContainsFunc(contacts, func(c Contact) bool { return c.Agent == agent })
	})
	s.mu.Unlock()
	s.direct.Keep(contacts)
	s.relay.Keep(contacts)
}

// Doubt says that agent has not answered in time. A cable that is pulled says
// nothing, so the other path gets its turn without waiting for the connection to fail.
func (s *Switch) Doubt(agent protocol.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch since, up := s.doubted[agent]; {
	case up && time.Since(since) >= doubtLasts:
		s.doubted[agent] = time.Now()
	case up && time.Since(since) >= relayTurn:
		s.doubted[agent] = time.Time{}
	}
}

func (s *Switch) directPath(agent protocol.ID) (up, doubted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	since, up := s.doubted[agent]
	return up, time.Since(since) < doubtLasts
}

// Path returns the path in use to agent.
func (s *Switch) Path(agent protocol.ID) Path {
	up, doubted := s.directPath(agent)
	if up && !doubted {
		return Direct
	}
	if path := s.relay.Path(agent); !up || path == Relayed {
		return path
	}
	return Direct
}

// Send implements [Transport].
func (s *Switch) Send(ctx context.Context, to Endpoint, lane protocol.Lane, frames ...[]byte) error {
	// The peer may have found the direct path dead before we have, and be waiting for a receipt.
	up, doubted := s.directPath(to.Agent)
	if up && (doubted || (lane == protocol.Stop && s.relay.Chosen(to.Agent))) {
		if s.relay.Send(ctx, to, lane, frames...) == nil && s.relay.Path(to.Agent) == Relayed {
			return nil
		}
	}
	direct, live := ctx, up && s.relay.Path(to.Agent) == Relayed
	if live {
		var cancel context.CancelFunc
		direct, cancel = context.WithTimeout(ctx, directPatience)
		defer cancel()
	}
	switch err := s.direct.Send(direct, to, lane, frames...); {
	case errors.Is(err, ErrUnreachable):
	case err == nil || !live:
		return err
	default:
		if _, doubted := s.directPath(to.Agent); !doubted {
			s.Doubt(to.Agent)
		}
	}
	return s.relay.Send(ctx, to, lane, frames...)
}

// Addresses implements [Transport].
func (s *Switch) Addresses() []multiaddr.Multiaddr { return s.direct.Addresses() }

// Close implements [Transport].
func (s *Switch) Close() error { return errors.Join(s.relay.Close(), s.direct.Close()) }

type directEvents struct {
	Handler
	s *Switch
}

func (e directEvents) Up(agent protocol.ID) {
	e.s.mu.Lock()
	e.s.doubted[agent] = time.Time{}
	e.s.mu.Unlock()
	e.Handler.Up(agent)
}

func (e directEvents) Down(agent protocol.ID) {
	e.s.mu.Lock()
	delete(e.s.doubted, agent)
	e.s.mu.Unlock()
	e.Handler.Down(agent)
	if e.s.relay.Path(agent) != NoPath {
		e.Handler.Up(agent)
	}
}

type relayEvents struct {
	Handler
	s *Switch
}

func (e relayEvents) Down(agent protocol.ID) {
	if up, _ := e.s.directPath(agent); !up {
		e.Handler.Down(agent)
	}
}
