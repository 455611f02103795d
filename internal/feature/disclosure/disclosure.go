// Package disclosure is the vault, and how its facts pass between peers.
//
// A peer's daemon asks for a fact by name and ours answers, with no part for
// either agent in the decision. The agent can also offer one by name.
package disclosure

import (
	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/vault"
)

type feature struct {
	db       *store.Store
	journal  *journal.Journal
	alerts   *alerts.Alerts
	peers    *peers.Table
	vault    *vault.Vault
	outbound *outbound.Outbound
	versions api.Versions

	// declined is told of each request for what is withheld or missing, alike.
	declined func(*store.Tx, peers.Peer)

	requests outbound.Sender[request]
	answers  outbound.Sender[answer]
	shares   outbound.Sender[outbound.Given]
}

// Register adds the feature's message kinds and operations.
func Register(
	table *api.Table,
	db *store.Store,
	j *journal.Journal,
	a *alerts.Alerts,
	peerTable *peers.Table,
	v *vault.Vault,
	out *outbound.Outbound,
	declined func(*store.Tx, peers.Peer),
) {
	f := &feature{db: db, journal: j, alerts: a, peers: peerTable, vault: v, outbound: out, declined: declined}
	f.versions = table.Versions()
	f.requests = outbound.Register(out, askKind,
		courier.Handler[request]{Admit: admitRequest, Take: f.takeRequest}, outbound.TellAgent)
	f.answers = outbound.Register(out, answerKind,
		courier.Handler[answer]{Admit: f.admitAnswer, Take: f.takeAnswer}, outbound.WithBody(f.answerEnded))
	f.shares = outbound.Register(out, shareKind,
		courier.Handler[outbound.Given]{Admit: admitShare, Take: f.takeShare}, outbound.TellAgent)

	api.Handle(table, client.Ask, f.ask)
	api.Handle(table, client.Share, f.share)

	api.Decide(table, client.SetFact, f.setFact)
	api.Handle(table, client.Facts, f.listFacts)
	api.Handle(table, client.GetFact, f.getFact)
	api.Decide(table, client.ChangeFact, f.changeFact)
	api.Decide(table, client.RemoveFact, f.removeFact)
	api.Handle(table, client.Forget, f.forget)

	api.Handle(table, client.GetPreferences, f.preferences)
	api.Handle(table, client.SetClearance, f.setClearance)
	api.Handle(table, client.AddTopic, f.addTopic)
	api.Handle(table, client.AddTemplate, f.addTemplate)
	api.Handle(table, client.RemoveTemplate, f.removeTemplate)
}
