package mailbox

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"agentd/internal/edge/transport"
	"agentd/protocol"
)

// The words of presence. They are not signed, so they decide only when to send
// again: whether a peer is online takes an envelope.
const (
	hello = "hello" // I have just connected, and may have missed frames
	ping  = "ping"
	here  = "here" // the answer to both
	gone  = "gone"
)

const heartbeat = 20 * time.Second

// A contact is what we know of one agent on this server.
type contact struct {
	seen  time.Time // zero while it is away
	upped time.Time // when its hello last had us send again
	chose time.Time // when it last sent messages this way
}

// Keep implements [transport.Transport].
func (t *Transport) Keep(contacts []transport.Contact) {
	kept := map[protocol.ID]*contact{}
	var fresh []protocol.ID
	t.mu.Lock()
	for _, c := range contacts {
		if kept[c.Agent] = t.contacts[c.Agent]; kept[c.Agent] == nil {
			kept[c.Agent], fresh = new(contact), append(fresh, c.Agent)
		}
	}
	t.contacts = kept
	s := t.session
	open := s != nil && s.open
	t.mu.Unlock()
	if open {
		s.greet(fresh)
	}
}

// Path implements [transport.Relay].
func (t *Transport) Path(agent protocol.ID) transport.Path {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch s, c := t.session, t.contacts[agent]; {
	case s == nil || !s.open:
		return transport.NoPath
	case c != nil && !c.seen.IsZero():
		return transport.Relayed
	case s.durable:
		return transport.Parked
	default:
		return transport.NoPath
	}
}

// Chosen implements [transport.Relay].
func (t *Transport) Chosen(agent protocol.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.contacts[agent]
	return c != nil && time.Since(c.chose) < tick
}

// arrive opens the session, and tells every contact.
func (s *session) arrive(ctx context.Context, durable bool) error {
	id := s.self.ID().String()
	queue := make(chan *nats.Msg, 256)
	if _, err := s.nc.ChanSubscribe(presenceSubject(id, "*"), queue); err != nil {
		return err
	}
	s.tasks.Go(func() {
		for messages := range batches(ctx, queue) {
			for _, m := range messages {
				s.hear(m)
			}
		}
	})
	if card, err := protocol.Canonical(s.self.SignedCard); err == nil && durable {
		_ = s.nc.Publish(cardSubject(id), card) // the registry is a convenience
	}
	var contacts []protocol.ID
	s.with(func() { s.open, s.durable, contacts = true, durable, slices.Collect(maps.Keys(s.contacts)) })
	s.greet(contacts)
	return nil
}

func (s *session) greet(agents []protocol.ID) {
	for _, agent := range agents {
		s.say(agent, hello)
		if s.durable {
			s.handler.Up(agent)
		}
	}
}

func (s *session) say(to protocol.ID, word string) {
	_ = s.nc.Publish(presenceSubject(to.String(), s.self.ID().String()), []byte(word)) // it is said again
}

func (s *session) hear(m *nats.Msg) {
	from, ok := sender(m.Subject)
	word := string(m.Data)
	if ok && (word == hello || word == ping) {
		s.say(from, here)
	}
	var up, down bool
	s.with(func() {
		switch c := s.contacts[from]; {
		case c == nil:
		case word == gone:
			down, c.seen = true, time.Time{}
		case word == hello, word == ping, word == here:
			// A flood of hellos must not have us send everything again each time.
			if up = c.seen.IsZero() || (word == hello && time.Since(c.upped) > time.Second); up {
				c.upped = time.Now()
			}
			c.seen = time.Now()
		}
	})
	if up {
		s.handler.Up(from)
	} else if down {
		s.handler.Down(from)
	}
}

// ping also gives up on those that have not answered the last two.
func (s *session) ping() {
	var all, silent []protocol.ID
	s.with(func() {
		for agent, c := range s.contacts {
			all = append(all, agent)
			if !c.seen.IsZero() && time.Since(c.seen) > 2*heartbeat {
				c.seen, silent = time.Time{}, append(silent, agent)
			}
		}
	})
	for _, agent := range all {
		s.say(agent, ping)
	}
	for _, agent := range silent {
		s.handler.Down(agent)
	}
}

func (s *session) leave() {
	var contacts []protocol.ID
	s.with(func() {
		for agent, c := range s.contacts {
			c.seen, contacts = time.Time{}, append(contacts, agent)
		}
		s.session = nil
	})
	for _, agent := range contacts {
		s.say(agent, gone)
		s.handler.Down(agent)
	}
}
