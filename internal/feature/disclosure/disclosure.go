// Package disclosure is the vault, and how its facts pass between peers.
//
// A peer's daemon asks for a fact by name and ours answers, with no part for
// either agent in the decision. The agent can also offer one by name.
package disclosure

import (
	"agentd/client"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/timer"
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

	// expiry ends a grant.
	expiry timer.Timer

	requests outbound.Sender[request]
	answers  outbound.Sender[answer]
	shares   outbound.Sender[outbound.Given]
}

// Register adds the feature's message kinds and operations.
func Register(p core.Parts, declined func(*store.Tx, peers.Peer)) {
	f := &feature{
		db:       p.DB,
		journal:  p.Journal,
		alerts:   p.Alerts,
		peers:    p.Peers,
		vault:    p.Vault,
		outbound: p.Outbound,
		declined: declined,
	}
	f.versions = p.API.Versions()
	f.requests = outbound.Register(p.Outbound, askKind,
		courier.Handler[request]{Admit: admitRequest, Take: f.takeRequest}, outbound.TellAgent)
	f.answers = outbound.Register(p.Outbound, answerKind,
		courier.Handler[answer]{Admit: f.admitAnswer, Take: f.takeAnswer}, outbound.WithBody(f.answerEnded))
	f.answers.Closes(closesRequest)
	f.shares = outbound.Register(p.Outbound, shareKind,
		courier.Handler[outbound.Given]{Admit: admitShare, Take: f.takeShare}, outbound.TellAgent)

	api.Handle(p.API, client.Ask, f.ask)
	api.Handle(p.API, client.Share, f.share)

	api.Decide(p.API, client.SetFact, f.setFact)
	api.Handle(p.API, client.Facts, f.listFacts)
	api.Handle(p.API, client.GetFact, f.getFact)
	api.Decide(p.API, client.ChangeFact, f.changeFact)
	api.Decide(p.API, client.RemoveFact, f.removeFact)
	api.Handle(p.API, client.Forget, f.forget)
	f.registerImport(p.API)

	f.expiry = p.Timers.Register("grant", f.onExpiry)
	api.Decide(p.API, client.GrantFact, f.grant)
	api.Decide(p.API, client.RevokeFact, f.revoke)

	api.Handle(p.API, client.GetPreferences, f.preferences)
	api.Handle(p.API, client.SetClearance, f.setClearance)
	api.Handle(p.API, client.AddTopic, f.addTopic)
	api.Handle(p.API, client.AddTemplate, f.addTemplate)
	api.Handle(p.API, client.RemoveTemplate, f.removeTemplate)
}
