// Package core names the parts that a daemon builds once and every feature shares.
// The packages under it say how a message lives.
package core

import (
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/link"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/edge/transport/mailbox"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/timer"
	"agentd/internal/state/vault"
)

// Parts is what each feature's Register is given. A feature keeps the parts that it uses,
// so its own struct says what it depends on. What only one or two features need, such as
// the keyring, is a further parameter of theirs.
type Parts struct {
	Self *identity.Agent
	DB   *store.Store

	Journal *journal.Journal
	Alerts  *alerts.Alerts
	Timers  *timer.Timers
	Peers   *peers.Table
	Vault   *vault.Vault
	Tickets *tickets.Table
	Brake   *brake.Brake

	Mailbox  *mailbox.Transport
	Links    *link.Links
	Courier  *courier.Courier
	Outbound *outbound.Outbound
	Cases    *negotiation.Table
	API      *api.Table
}
