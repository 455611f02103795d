// Package coretest runs the core of a daemon with none of its features, so that
// a test can give it kinds of message of its own.
package coretest

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/core/link"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/edge/transport/memory"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/keyring"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/timer"
	"agentd/internal/state/vault"
	"agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// A Core is one side of a pair.
type Core struct {
	DB       *store.Store
	Peers    *peers.Table
	Tickets  *tickets.Table
	Courier  *courier.Courier
	Outbound *outbound.Outbound
	Cases    *negotiation.Table
	// Other is the id of the other side.
	Other protocol.ID
	// Deaf, while set, loses every frame that is sent to this side.
	Deaf atomic.Bool

	world *daemontest.World
}

// Pair returns the running cores of two spouses. Register is called for each before it starts.
func Pair(w *daemontest.World, register func(*Core)) (alice, bob *Core) {
	w.T.Helper()
	a, b := w.Couple()
	a.Unbudgeted()
	a.Stop()
	b.Stop()
	alice, bob = start(w, a, b.ID(), register), start(w, b, a.ID(), register)
	w.Tap(func(f memory.Frame) bool {
		if f.To == a.ID() {
			return !alice.Deaf.Load()
		}
		return !bob.Deaf.Load()
	})
	w.Settle(time.Minute)
	return alice, bob
}

func start(w *daemontest.World, n *daemontest.Node, other protocol.ID, register func(*Core)) *Core {
	keys, err := keyring.Open(n.Home)
	w.Check(err)
	locked, err := keys.Locked()
	w.Check(err)
	db, err := store.Open(n.Home.Store())
	w.Check(err)
	self, log := keys.Agent, slog.New(slog.DiscardHandler)
	j, err := journal.Open(db, self)
	w.Check(err)
	a, timers := alerts.New(j), timer.New(db, log)
	t := transport.NewSwitch(w.Join(self.ID()), mailbox.New(self, mailbox.Server{}, log))
	c := &Core{DB: db, Peers: peers.New(self.Card), Tickets: tickets.New(self, j, timers), Other: other, world: w}
	b, err := brake.Open(db, j, a, c.Peers, log, n.Home)
	w.Check(err)
	links := link.New(self, db, j, a, c.Peers, t, log)
	c.Courier = courier.New(self, db, j, a, timers, c.Peers, b, links, courier.DefaultLimits, log)
	v := vault.New(self, locked.SealingKey)
	w.Check(v.Start(db))
	c.Outbound = outbound.New(self.ID(), db, j, a, c.Peers, b, v, c.Tickets, c.Courier, outbound.Runners{})
	c.Cases = negotiation.New(self.ID(), db, j, timers, c.Peers, c.Tickets, c.Outbound)
	register(c)
	c.Update(func(tx *store.Tx, peer peers.Peer) {
		peer.Capability.Kinds = c.Courier.Kinds()
		c.Peers.Put(tx, peer)
	})
	w.Check(c.Courier.Start())
	w.Check(t.Start(links))
	ctx, stop := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	loops.Go(func() { links.Run(ctx) })
	loops.Go(func() { timers.Run(ctx) })
	w.T.Cleanup(func() {
		stop()
		loops.Wait()
		w.Check(t.Close())
		c.Courier.Close()
		w.Check(db.Close())
	})
	return c
}

// Update runs fn in a transaction, with the other side as a peer.
func (c *Core) Update(fn func(*store.Tx, peers.Peer)) {
	c.world.T.Helper()
	c.world.Check(c.DB.Update(func(tx *store.Tx) error {
		peer, _ := c.Peers.Get(tx, c.Other)
		fn(tx, peer)
		return nil
	}))
}

// Text is the simplest body.
type Text struct {
	Words string `json:"words" screen:"yes"`
}

// Validate implements [courier.Body].
func (t Text) Validate() error { return protocol.CheckText(t.Words) }

// Describe implements [courier.Body].
func (t Text) Describe() string { return t.Words }

// TextKind is a kind of message for a [Text].
var TextKind = courier.Kind{
	Name: "text", Type: protocol.Notification, Level: protocol.LevelMessages, Discord: courier.Unseen,
}
