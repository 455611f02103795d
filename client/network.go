package client

import "agentd/protocol"

// The operations on hubs and registries.
var (
	JoinHub = op[HubRequest, NATS]("hub.join", Principal,
		"Become a member of a hub, which keeps mail while this machine is off.")
	LeaveHub = op[None, None]("hub.leave", Principal,
		"Stop using the hub.")
	Registry = op[None, []Listing]("registry", Principal,
		"List the cards on the NATS server that are not yet peers. Anyone can put any name on one.")
	Pair = op[PairRequest, Peer]("pair", Principal,
		"Accept a card in the registry by its safety number. The other principal must do the same.")
)

// HubRequest is the input of [JoinHub].
type HubRequest struct {
	Code string `json:"code"`
}

// NATS is how the connection to a hub or a NATS server stands.
type NATS struct {
	URL       string `json:"url"`
	Hub       bool   `json:"hub"`
	Connected bool   `json:"connected"`
	// Mailbox is set if the server keeps mail for a daemon that is off.
	Mailbox bool   `json:"mailbox"`
	Problem string `json:"problem,omitzero"`
}

// A Listing is a card in the registry.
type Listing struct {
	Name         string      `json:"name"`
	Principal    string      `json:"principal"`
	AgentID      protocol.ID `json:"agent_id"`
	SafetyNumber string      `json:"safety_number"`
	// Asking is set if its principal has asked to pair with us.
	Asking bool `json:"asking"`
}

// PairRequest is the input of [Pair].
type PairRequest struct {
	SafetyNumber string  `json:"safety_number"`
	Template     string  `json:"template"`
	Wait         Seconds `json:"wait,omitzero"`
}
