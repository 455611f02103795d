// Package courier gets each message into the peer's inbox exactly once and in
// order, over a transport that promises neither.
//
// [Courier.Enqueue] numbers and stores a message. A goroutine for each peer and
// lane then sends runs of stored messages until the peer's receipt settles
// them. On the other side [Courier.Deliver] stores what is next in order, and
// only then answers with a receipt.
package courier

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"agentd/identity"
	"agentd/internal/core/link"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/timer"
	"agentd/protocol"
)

// Limits are the limits that a test needs to reach.
type Limits struct {
	Backlog   int
	PeerBytes int64
}

// DefaultLimits are the protocol's.
var DefaultLimits = Limits{Backlog: protocol.MaxBacklog, PeerBytes: protocol.MaxPeerBytes}

// A Courier carries the messages of one daemon.
type Courier struct {
	self    *identity.Agent
	db      *store.Store
	journal *journal.Journal
	alerts  *alerts.Alerts
	peers   *peers.Table
	brake   *brake.Brake
	links   *link.Links
	erasure timer.Timer
	limits  Limits
	log     *slog.Logger

	// These are set before Start, and then only read.
	kinds      map[string]registered
	rolledBack func(*store.Tx, protocol.ID)
	owner      Owner
	// voids counts for [Courier.CountVoids]. Only the store's writer touches it.
	voids int

	witnesses witnesses

	queues   *store.Records[queue]
	streams  *store.Records[stream]
	failures *store.Records[failure]

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	senders map[route]*sender
}

// New returns a courier that is attached to links.
func New(
	self *identity.Agent,
	db *store.Store,
	j *journal.Journal,
	a *alerts.Alerts,
	timers *timer.Timers,
	peerTable *peers.Table,
	b *brake.Brake,
	links *link.Links,
	limits Limits,
	log *slog.Logger,
) *Courier {
	a.ShowOnDiscord("clock", "quota", "gap", "too-large", string(protocol.ReasonExpired), string(protocol.ReasonLost),
		"stalled-"+string(protocol.ReasonClock), "stalled-"+string(protocol.ReasonQuota))
	c := &Courier{
		self: self, db: db, journal: j, alerts: a, peers: peerTable, brake: b, links: links, limits: limits, log: log,
		kinds:     map[string]registered{},
		queues:    store.NewRecords[queue]("queues"),
		streams:   store.NewRecords[stream]("streams"),
		failures:  store.NewRecords[failure]("fates"),
		senders:   map[route]*sender{},
		witnesses: witnesses{given: map[protocol.ID]uint64{}},
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.erasure = timers.Register("erase", c.erase)
	links.Attach(c)
	return c
}

// Start takes up what was queued when the daemon last ran. Call it before the
// transport starts.
func (c *Courier) Start() error {
	return c.db.View(func(tx *store.Tx) error {
		copy(c.witnesses.generation[:], tx.Get(generations, presentGeneration))
		for key := range c.queues.All(tx) {
			c.sender(tx, route{protocol.ID(key), protocol.Lane(key[len(key)-1])})
		}
		for _, peer := range c.peers.List(tx) {
			for _, lane := range protocol.Lanes {
				c.sender(tx, route{peer.ID(), lane})
			}
		}
		return nil
	})
}

// Linger waits a moment for queued messages that have a path to leave. Call it before closing, so that
// they reach a mailbox before a laptop is shut.
func (c *Courier) Linger() {
	c.offerCheckpoints(true)
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		c.mu.Lock()
		senders := slices.Collect(maps.Values(c.senders))
		c.mu.Unlock()
		if !slices.ContainsFunc(senders, (*sender).busy) {
			return
		}
	}
}

// Close stops sending. Call it after the transport has closed.
func (c *Courier) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.tasks.Wait()
}

// sender returns the goroutine that sends on r, and starts it on first use. Callers get it before they
// change r's queue, so a new one reads only committed state.
func (c *Courier) sender(tx *store.Tx, r route) *sender {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.senders[r]
	if s == nil {
		q, _ := c.queues.Get(tx, r.key())
		s = newSender(c, r, q)
		c.senders[r] = s
		if c.ctx.Err() == nil {
			c.tasks.Go(s.run)
		}
	}
	return s
}

// started returns the sender for r, or nil if r's peer has never been paired.
func (c *Courier) started(r route) *sender {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.senders[r]
}

// Reached implements [link.Courier].
func (c *Courier) Reached(peer protocol.ID) {
	for _, lane := range protocol.Lanes {
		if s := c.started(route{peer, lane}); s != nil {
			s.update(func(w *window) { w.restart(); w.greet = true })
		}
	}
}

// LastReceived implements [link.Courier].
func (c *Courier) LastReceived(tx *store.Tx, peer protocol.ID) map[protocol.Lane]protocol.MessageID {
	byLane := map[protocol.Lane]protocol.MessageID{}
	for _, lane := range protocol.Lanes {
		if last := lastReceived(tx, route{peer, lane}); !last.IsZero() {
			byLane[lane] = last
		}
	}
	return byLane
}

// Linked implements [link.Courier]. A peer that holds less than its receipts promised has been restored
// from a copy, so what it lacks is sent again.
func (c *Courier) Linked(tx *store.Tx, peer protocol.ID, last map[protocol.Lane]protocol.MessageID) {
	for _, lane := range protocol.Lanes {
		r := route{peer, lane}
		s := c.sender(tx, r)
		q, _ := c.queues.Get(tx, r.key())
		// If the peer names a message that we never sent, we were restored from a copy too. We then start
		// from 0, and its receipts skip what it already has.
		held, _ := c.position(tx, r, last[lane])
		if held < q.Confirmed {
			q.Confirmed = held
			c.queues.Put(tx, r.key(), q)
		}
		tx.OnCommit(func() { s.update(func(w *window) { w.confirmed = min(w.confirmed, held) }) })
	}
	tx.OnCommit(func() { c.Reached(peer) })
}
