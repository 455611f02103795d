package client

import "agentd/protocol"

// The operations on grants.
var (
	GrantFact = op[GrantFactRequest, GrantChanged]("vault.grant", Principal,
		"Let one peer have one Tier 2 fact as if it were Tier 1, though it is never posted to Discord.",
		shownBy(Facts.Name))
	RevokeFact = op[RevokeFactRequest, GrantChanged]("vault.revoke", Principal,
		"End the grant of a fact to a peer, and withdraw what is queued of it.",
		shownBy(Facts.Name))
)

// A FactGrant gives one Tier 2 fact to one peer.
type FactGrant struct {
	Fact string `json:"fact"`
	Peer string `json:"peer"`
	// Until is when it ends by itself, if it does.
	Until protocol.Time `json:"until,omitzero"`
}

// GrantFactRequest is the input of [GrantFact]. It replaces any grant of that fact to that peer.
type GrantFactRequest struct {
	Name  string        `json:"name"`
	Peer  string        `json:"peer"`
	Until protocol.Time `json:"until,omitzero"`
}

// RevokeFactRequest is the input of [RevokeFact].
type RevokeFactRequest struct {
	Name string `json:"name"`
	Peer string `json:"peer"`
}

// GrantChanged is a grant that was made or ended.
type GrantChanged struct {
	FactGrant
	// Remark says why that makes no difference for now, if it does not.
	Remark Remark `json:"remark,omitzero"`
	// Withdrawn counts the queued messages that the change no longer allows.
	Withdrawn int `json:"withdrawn"`
	// Told says when the peer was given the fact, if it was and the grant has ended.
	Told []Disclosure `json:"told"`
}

// A Remark says that an act was done and will not have the effect that the principal may expect.
type Remark struct {
	Text string `json:"text"`
	// Next is what would have it.
	Next protocol.Hint `json:"next,omitzero"`
}
