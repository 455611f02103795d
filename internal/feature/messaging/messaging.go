// Package messaging is plain text between agents: send, the inbox and the outbox.
package messaging

import (
	"cmp"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/state/inbox"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

var kind = courier.Kind{
	Name: "message", Type: protocol.Notification, Level: protocol.LevelMessages, Lane: protocol.Ordinary,
	Discord: client.Wrote,
}

type body struct {
	Text    string `json:"text" screen:"yes"`
	Summary string `json:"summary,omitzero" screen:"yes"`
}

func (b body) Validate() error {
	return cmp.Or(protocol.CheckText(b.Text), protocol.CheckPurpose("summary", b.Summary))
}

func (b body) Gist() string { return b.Summary }

func (b body) Describe() string { return b.Text }

type feature struct {
	self     *identity.Agent
	db       *store.Store
	peers    *peers.Table
	brake    *brake.Brake
	courier  *courier.Courier
	outbound *outbound.Outbound
	sender   outbound.Sender[body]
}

// Register adds the feature's message kind and operations.
func Register(p core.Parts) {
	f := &feature{self: p.Self, db: p.DB, peers: p.Peers, brake: p.Brake, courier: p.Courier, outbound: p.Outbound}
	f.sender = outbound.Register(
		p.Outbound,
		kind,
		courier.Handler[body]{Take: func(tx *store.Tx, d courier.Delivery, _ body) error {
			inbox.Add(tx, d.Item)
			return nil
		}},
		outbound.TellAgent,
	)
	api.Handle(p.API, client.Send, f.send)
	api.Handle(p.API, client.SendBatch, f.sendBatch)
	api.Handle(p.API, client.Await, f.await)
	api.Handle(p.API, client.Inbox, f.inbox)
	api.Handle(p.API, client.Ack, f.ack)
	api.Handle(p.API, client.Outbox, f.outbox)
	api.Handle(p.API, client.Cancel, f.cancel)
}

func checkCount(n int) error {
	if n > client.MaxBatch {
		return protocol.Refused.Errorf("one call may name at most %d messages", client.MaxBatch)
	}
	return nil
}
