// Package disclosure is the vault, and how its facts pass between peers.
//
// A peer's daemon asks for a fact by name and ours answers, with no part for
// either agent in the decision. The agent can also offer one by name.
package disclosure

import (
	"agentd/client"
	"agentd/internal/alerts"
	"agentd/internal/api"
	"agentd/internal/courier"
	"agentd/internal/journal"
	"agentd/internal/outbound"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/internal/vault"
)

type feature struct {
	db      *store.Store
	journal *journal.Journal
	alerts  *alerts.Alerts
	peers   *policy.Peers
	vault   *vault.Vault
	gate    *outbound.Gate

	// declined is told of each request for what is withheld or missing, alike.
	declined func(*store.Tx, policy.Peer)

	requests outbound.Sender[request]
	answers  outbound.Sender[answer]
	shares   outbound.Sender[outbound.Given]
}

// Register adds the feature's message kinds and operations.
func Register(table *api.Table, db *store.Store, j *journal.Journal, a *alerts.Alerts, peers *policy.Peers, v *vault.Vault, gate *outbound.Gate, declined func(*store.Tx, policy.Peer)) {
	f := &feature{db: db, journal: j, alerts: a, peers: peers, vault: v, gate: gate, declined: declined}
	f.requests = outbound.Register(gate, askKind, courier.Handler[request]{Admit: admitRequest, Take: f.takeRequest})
	f.answers = outbound.Register(gate, answerKind, courier.Handler[answer]{Admit: f.admitAnswer, Take: f.takeAnswer})
	f.answers.OnDrop(f.declineInstead)
	f.shares = outbound.Register(gate, shareKind, courier.Handler[outbound.Given]{Admit: admitShare, Take: f.takeShare})

	api.Handle(table, client.Ask, f.ask)
	api.Handle(table, client.Share, f.share)

	api.Handle(table, client.SetFact, f.setFact)
	api.Handle(table, client.Facts, f.listFacts)
	api.Handle(table, client.GetFact, f.getFact)
	api.Handle(table, client.ChangeFact, f.changeFact)
	api.Handle(table, client.RemoveFact, f.removeFact)
	api.Handle(table, client.Forget, f.forget)

	api.Handle(table, client.GetPreferences, f.preferences)
	api.Handle(table, client.SetClearance, f.setClearance)
	api.Handle(table, client.AddTopic, f.addTopic)
	api.Handle(table, client.AddTemplate, f.addTemplate)
	api.Handle(table, client.RemoveTemplate, f.removeTemplate)
}
