// Package workspace reports on the daemon, and guards the principal's key.
package workspace

import (
	"context"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/link"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/inbox"
	"agentd/internal/state/keyring"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

// Register adds the feature's operations.
func Register(
	p core.Parts,
	keys *keyring.Keyring,
	console client.Console,
	discord func(*store.Tx) client.Discord,
	protection func(context.Context) client.Protection,
) {
	s := &reporter{
		keys.Agent.Card,
		p.DB,
		p.Alerts,
		p.Peers,
		p.Brake,
		p.Mailbox,
		p.Links,
		p.Courier,
		console,
		protocol.At(time.Now()),
		discord,
		protection,
	}
	api.Handle(p.API, client.GetStatus, s.status)

	k := &keeper{keys, p.DB, p.Journal, p.API, p.Vault}
	api.Handle(p.API, client.Unlock, k.unlock)
	api.Handle(p.API, client.CheckLogin, checkLogin)
	api.Handle(p.API, client.SetPassphrase, k.setPassphrase)
	api.Handle(p.API, client.ExportPrincipal, k.export)
}

type reporter struct {
	self       identity.Card
	db         *store.Store
	alerts     *alerts.Alerts
	peers      *peers.Table
	brake      *brake.Brake
	mailbox    *mailbox.Transport
	links      *link.Links
	courier    *courier.Courier
	console    client.Console
	started    protocol.Time
	discord    func(*store.Tx) client.Discord
	protection func(context.Context) client.Protection
}

func (r *reporter) status(ctx context.Context, caller *api.Caller, _ client.None) (client.Status, error) {
	s := client.Status{
		Agent:       r.self.AgentName,
		AgentID:     r.self.Agent,
		Principal:   r.self.PrincipalName,
		PrincipalID: r.self.Principal,
		Layers:      r.self.Layers,
		Standing:    r.brake.Standing(),
		Addresses:   transport.Strings(r.links.OwnAddresses()),
		Dropped:     r.links.Dropped(),
		NATS:        client.NATS(r.mailbox.Status()),
		Console:     r.console,
		Started:     r.started,
		Protection:  r.protection(ctx),
		Version:     config.Version(),
	}
	err := r.db.ViewLatest(func(tx *store.Tx) error {
		s.Unread, s.Tickets, s.Clearance = inbox.Total(tx), tickets.Total(tx), r.peers.Preferences(tx).Clearance
		for _, peer := range r.peers.List(tx) {
			s.Peers++
			s.Undelivered += r.courier.Undelivered(tx, peer.ID())
			if online, _ := r.links.Presence(peer.ID()); online {
				s.Online++
			}
		}
		for _, stop := range r.brake.Stops() {
			s.Stops = append(s.Stops, client.Stop{Stop: stop, Summary: r.brake.Describe(tx, stop)})
		}
		s.Discord = r.discord(tx)
		s.Budget = client.BudgetOf(r.brake.Budget(tx))
		for _, card := range r.links.Requests() {
			if _, paired := r.peers.Get(tx, card.Agent); !paired {
				s.Requests++
			}
		}
		recent := r.alerts.Recent(tx)
		if caller.Role() == client.Principal {
			recent = append(recent, r.alerts.Private(tx)...)
		}
		for _, alert := range recent {
			s.Alerts = append(s.Alerts, client.Alert(alert))
		}
		return nil
	})
	return s, err
}
