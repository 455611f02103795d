// Package mirror is the daemon's side of Discord: what the principal has set
// up, and the one projection of the log that may be shown there.
//
// It never speaks to Discord. A [Face] does, and learns only what the
// operations here return.
package mirror

import (
	"context"
	"maps"
	"slices"
	"sync"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/link"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
)

// A Face speaks to Discord. Its errors never quote the secret.
type Face interface {
	// Check says what is wrong with the form of access.
	Check(access client.DiscordAccess) error
	// Greet posts to the channel, and to the account if there is one.
	Greet(ctx context.Context, access client.DiscordAccess, self client.Party, account string) error
	// Run works until ctx ends, as a delegate whose acts by signs.
	Run(ctx context.Context, access client.DiscordAccess, by identity.Authority)
}

// A Mirror is the feature.
type Mirror struct {
	self       *identity.Agent
	db         *store.Store
	journal    *journal.Journal
	alertTable *alerts.Alerts
	peers      *peers.Table
	outbound   *outbound.Outbound
	tickets    *tickets.Table
	links      *link.Links
	courier    *courier.Courier
	face       Face
	versions   api.Versions

	setups  *store.Records[setup]
	posts   *store.Records[[]post]
	restart notify.Bell
	// reoffer has the links tell peers what has changed for them.
	reoffer func()
	// authority is apart from the store, because it signs inside the store's writer.
	authority authority

	mu     sync.Mutex
	health map[client.Part]client.DiscordProblem
	offer  *offer
}

// Register adds the feature's operations.
func Register(p core.Parts, face Face) *Mirror {
	m := &Mirror{
		self:       p.Self,
		db:         p.DB,
		journal:    p.Journal,
		peers:      p.Peers,
		outbound:   p.Outbound,
		tickets:    p.Tickets,
		links:      p.Links,
		courier:    p.Courier,
		face:       face,
		setups:     newSetups(),
		posts:      store.NewRecords[[]post]("discord-posts"),
		restart:    notify.NewBell(),
		health:     map[client.Part]client.DiscordProblem{},
		versions:   p.API.Versions(),
		alertTable: p.Alerts,
	}
	m.authority.self, m.reoffer = p.Self, p.Links.Offer(m.mirrors)
	s, _ := store.Read(p.DB, m.current) // with none, or a damaged one, nothing is delegated
	m.authority.under.Store(s.Delegation)
	api.Handle(
		p.API,
		client.GetDiscord,
		func(context.Context, *api.Caller, client.None) (client.Discord, error) { return m.status() },
	)
	api.Handle(p.API, client.SetDiscord, m.set)
	api.Handle(p.API, client.BindDiscord, m.bind)
	api.Handle(p.API, client.LinkDiscord, m.link)
	api.Handle(p.API, client.TestDiscord, m.test)
	api.Handle(p.API, client.RemoveDiscord, m.remove)

	api.Handle(p.API, client.MirrorFeed, m.feed)
	api.Handle(p.API, client.MirrorPosted, m.posted)
	api.Handle(p.API, client.MirrorDirect, m.direct)
	api.Handle(p.API, client.MirrorTold, m.told)
	api.Handle(p.API, client.MirrorWho, m.who)
	api.Handle(p.API, client.MirrorClaim, m.claim)
	api.Handle(
		p.API,
		client.MirrorHealth,
		func(_ context.Context, _ *api.Caller, h client.Health) (client.None, error) {
			m.report(h)
			return client.None{}, nil
		},
	)
	return m
}

// Run keeps the face running whenever Discord is set up, until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	for ctx.Err() == nil {
		current, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		if access, _, err := m.access(); err == nil {
			running.Go(func() { m.face.Run(current, access, &m.authority) })
		} else {
			// It may only be switched off, but then nobody reads its health.
			m.report(client.Health{Part: client.PartChannel, Problem: client.DiscordDamaged})
		}
		select {
		case <-ctx.Done():
		case <-m.restart:
		}
		cancel()
		running.Wait()
		m.forgetHealth()
	}
}

// startOver has the face begin again, with a clean record.
func (m *Mirror) startOver() {
	m.forgetHealth()
	m.restart.Ring()
}

func (m *Mirror) forgetHealth() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.health)
}

func (m *Mirror) report(h client.Health) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health[h.Part] = h.Problem
}

func (m *Mirror) status() (client.Discord, error) {
	return store.Read(m.db, func(tx *store.Tx) (client.Discord, error) { return m.Status(tx), nil })
}

// Status says how Discord is set up, and how that is going.
func (m *Mirror) Status(tx *store.Tx) client.Discord {
	s, on := m.setups.Get(tx, own)
	if !on {
		return client.Discord{Mode: client.DiscordOff}
	}
	status := client.Discord{
		Mode:     s.Mode,
		Channel:  s.Channel,
		Endpoint: s.Endpoint,
		Account:  s.Account,
		Peers:    m.names(tx, s.Peers),
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	problem, tried := m.health[client.PartGateway]
	status.Listening = tried && problem == ""
	problems := slices.Compact(slices.Sorted(maps.Values(m.health)))
	status.Problems = slices.DeleteFunc(problems, func(p client.DiscordProblem) bool { return p == "" })
	return status
}

func party(card identity.Card) client.Party {
	return client.Party{Principal: card.PrincipalName, Agent: card.AgentName}
}
