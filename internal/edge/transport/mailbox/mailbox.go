// Package mailbox is the transport by way of a NATS server.
//
// With JetStream the server keeps frames until their recipient is back, and a
// registry of cards. It is only ever a cache: nothing that it says settles a message.
package mailbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/multiformats/go-multiaddr"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"agentd/identity"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/transport"
	"agentd/internal/rule/backoff"
	"agentd/protocol"
)

var redial = backoff.Schedule{First: 100 * time.Millisecond, Longest: 3 * time.Second}

// Transport implements [transport.Relay].
type Transport struct {
	self    *identity.Agent
	log     *slog.Logger
	handler transport.Handler
	stop    context.CancelFunc
	running sync.WaitGroup
	changed notify.Bell // the server has

	mu       sync.Mutex
	server   Server
	problem  string
	session  *session // nil unless connected
	contacts map[protocol.ID]*contact
}

// New returns the transport of self, which is idle until it has a server.
func New(self *identity.Agent, server Server, log *slog.Logger) *Transport {
	return &Transport{
		self:     self,
		log:      log,
		server:   server,
		stop:     func() {},
		changed:  notify.NewBell(),
		contacts: map[protocol.ID]*contact{},
	}
}

// Use changes the server.
func (t *Transport) Use(server Server) {
	t.mu.Lock()
	t.server, t.problem = server, ""
	t.mu.Unlock()
	t.changed.Ring()
}

// Start implements [transport.Transport].
func (t *Transport) Start(h transport.Handler) error {
	var ctx context.Context
	ctx, t.stop = context.WithCancel(context.Background())
	t.handler = h
	t.running.Go(func() { t.run(ctx) })
	return nil
}

// Close implements [transport.Transport].
func (t *Transport) Close() error {
	t.stop()
	t.running.Wait()
	return nil
}

func (t *Transport) run(ctx context.Context) {
	var urls string // with those that the cluster has told us of
	for attempt := 0; ctx.Err() == nil; attempt++ {
		t.mu.Lock()
		server := t.server
		select {
		case <-t.changed: // it has just been read
		default:
		}
		t.mu.Unlock()
		var retry <-chan time.Time
		if server.URL != "" {
			began := time.Now()
			s := &session{Transport: t, server: server}
			err := s.run(ctx, cmp.Or(urls, server.URL))
			urls = cmp.Or(s.urls, urls)
			if errors.Is(err, errChanged) {
				urls = ""
			} else if ctx.Err() == nil {
				t.report(err)
			}
			if time.Since(began) > redial.Longest {
				attempt = 0
			}
			retry = time.After(redial.Delay(attempt))
		}
		select {
		case <-ctx.Done():
		case <-retry:
		case <-t.changed:
			urls = ""
		}
	}
}

// report sets the problem that status shows, or with nil clears it.
func (t *Transport) report(err error) {
	var problem string
	if err != nil {
		problem = err.Error()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if problem != t.problem && err != nil {
		t.log.Warn("NATS has a problem", "url", t.server.Shown(), "problem", problem)
	}
	t.problem = problem
}

// A Status is how the connection to a hub or a NATS server stands.
type Status struct {
	URL       string
	Hub       bool
	Connected bool
	// Mailbox is set if the server keeps mail for a daemon that is off.
	Mailbox bool
	Problem string
}

// Status returns how the connection stands. It is zero if there is no server.
func (t *Transport) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.session
	return Status{
		URL: t.server.Shown(), Hub: t.server.Pin != nil, Problem: t.problem,
		Connected: s != nil && s.open, Mailbox: s != nil && s.durable,
	}
}

// Send implements [transport.Transport]. Only the stop lane is open until the
// stops in our own mailbox have been taken.
func (t *Transport) Send(_ context.Context, to transport.Endpoint, lane protocol.Lane, frames ...[]byte) error {
	t.mu.Lock()
	s := t.session
	usable := s != nil && (s.open || lane == protocol.Stop)
	t.mu.Unlock()
	if !usable {
		return transport.ErrUnreachable
	}
	for _, frame := range frames {
		subject := mailSubject(to.Agent.String(), lane, t.self.ID().String())
		if err := s.nc.Publish(subject, frame); errors.Is(err, nats.ErrMaxPayload) {
			return transport.TooLarge{Limit: int(s.nc.MaxPayload())}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Addresses implements [transport.Transport]. Here an agent's id is its address.
func (*Transport) Addresses() []multiaddr.Multiaddr { return nil }

// maxCards bounds what is read of a registry.
const maxCards = 2000

// Registry returns the cards on the server whose signatures are right. That says
// nothing of whether their names are true.
func (t *Transport) Registry(ctx context.Context) (cards []identity.Card, err error) {
	t.mu.Lock()
	s := t.session
	usable := s != nil && s.durable
	t.mu.Unlock()
	if !usable {
		return nil, protocol.SeeStatus.After(
			protocol.Refused.Errorf("there is no registry without a hub, or a NATS server with JetStream"),
		)
	}
	stream, err := s.js.Stream(ctx, cardStream)
	for seq, read := uint64(1), 0; err == nil && read < maxCards; read++ {
		var m *jetstream.RawStreamMsg
		if m, err = stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(cardSubject("*"))); err != nil {
			break
		}
		var signed identity.Document
		seq = m.Sequence + 1
		if json.Unmarshal(m.Data, &signed) != nil {
			continue
		}
		if card, err := identity.OpenCard(signed); err == nil && m.Subject == cardSubject(card.Agent.String()) {
			cards = append(cards, card)
		}
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil
	}
	return cards, err
}
