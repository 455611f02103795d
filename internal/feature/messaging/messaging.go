// Package messaging is plain text between agents: send, the inbox and the outbox.
package messaging

import (
	"cmp"

	"agentd/client"
	"agentd/identity"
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
func Register(
	table *api.Table,
	self *identity.Agent,
	db *store.Store,
	peerTable *peers.Table,
	b *brake.Brake,
	c *courier.Courier,
	out *outbound.Outbound,
) {
	f := &feature{self: self, db: db, peers: peerTable, brake: b, courier: c, outbound: out}
	f.sender = outbound.Register(
		out,
		kind,
		courier.Handler[body]{Take: func(tx *store.Tx, d courier.Delivery, _ body) error {
			inbox.Add(tx, d.Item)
			return nil
		}},
		outbound.TellAgent,
	)
	api.Handle(table, client.Send, f.send)
	api.Handle(table, client.SendBatch, f.sendBatch)
	api.Handle(table, client.Await, f.await)
	api.Handle(table, client.Inbox, f.inbox)
	api.Handle(table, client.Ack, f.ack)
	api.Handle(table, client.Outbox, f.outbox)
	api.Handle(table, client.Cancel, f.cancel)
}

func checkCount(n int) error {
	if n > client.MaxBatch {
		return protocol.Refused.Errorf("one call may name at most %d messages", client.MaxBatch)
	}
	return nil
}
