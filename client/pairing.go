package client

import (
	"agentd/protocol"
	"agentd/tiers"
)

// The operations on relationships.
var (
	Invite = op[InviteRequest, Invitation]("invite", Principal,
		"Make a single-use code with which one other agent can pair.")
	Invites = op[None, []OpenInvite]("invites", Agent,
		"List the invites that can still be used, without their codes.",
		readOnly, whileStopped)
	CancelInvite = op[CancelInviteRequest, OpenInvite]("invite.cancel", Principal,
		"Make an invite's code useless.")
	Join = op[JoinRequest, Peer]("join", Principal,
		"Pair with the agent that made an invite.")
	Peers = op[None, []Peer]("peers", Agent,
		"List the agents that this one is paired with.",
		tool("peers"), readOnly, whileStopped)
	ShowPeer = op[PeerRequest, Peer]("peer.show", Agent,
		"Describe one peer.",
		readOnly, whileStopped)
	SetPeer = op[SetPeerRequest, Narrowed]("peer.set", Principal,
		"Change a relationship, and withdraw what it no longer allows.",
		shownBy(ShowPeer.Name))
	RenewLink = op[PeerRequest, None]("peer.renew", Principal,
		"Shake hands with a peer again, for a new link key.")
	SetSkills = op[Skills, Skills]("skills.set", Principal,
		"Say which skills the agent offers to every peer.")
	RemovePeer = op[PeerRequest, Narrowed]("peer.remove", Principal,
		"End a relationship, and withdraw what is queued for it.",
		shownBy(ShowPeer.Name))
)

// InviteRequest is the input of [Invite].
type InviteRequest struct {
	Template string  `json:"template"`
	TTL      Seconds `json:"ttl,omitzero"` // an hour if left out
}

// An Invitation is the output of [Invite].
type Invitation struct {
	ID      string        `json:"id"`
	Code    string        `json:"code"`
	Expires protocol.Time `json:"expires"`
	// LocalOnly is set if the code can work only on this network, or over a VPN to it.
	LocalOnly bool `json:"local_only"`
}

// An OpenInvite is an invite that has been neither used nor cancelled, and has not expired.
type OpenInvite struct {
	ID       string        `json:"id"`
	Template string        `json:"template"`
	Expires  protocol.Time `json:"expires"`
}

// CancelInviteRequest names an invite by at least four characters of its id.
type CancelInviteRequest struct {
	ID string `json:"id"`
}

// JoinRequest is the input of [Join].
type JoinRequest struct {
	Code     string  `json:"code"`
	Template string  `json:"template"`
	Wait     Seconds `json:"wait,omitzero"` // 30 if left out
}

// PeerRequest names a peer: by its agent's name, by its principal's if that is
// unique, or by the start of its id.
type PeerRequest struct {
	Peer string `json:"peer"`
}

// A Peer is another agent, and our relationship with it.
type Peer struct {
	Name        string          `json:"name"`
	AgentID     protocol.ID     `json:"agent_id"`
	Principal   string          `json:"principal"`
	PrincipalID protocol.ID     `json:"principal_id"`
	Template    string          `json:"template"`
	Settings    tiers.Template  `json:"settings"`
	Layers      protocol.Layers `json:"layers"`
	Level       protocol.Level  `json:"level"`
	// Skills are those that it says it offers, which nobody has checked.
	Skills []string `json:"skills"`
	// Online is about the peer's daemon. Its agent may be away all the same.
	Online bool `json:"online"`
	// Path is direct, nats, mailbox, or empty if there is none.
	Path      string        `json:"path"`
	LastHeard protocol.Time `json:"last_heard,omitzero"`
	// LastRead is when its agent last acknowledged a message of ours.
	LastRead     protocol.Time `json:"last_read,omitzero"`
	Paired       protocol.Time `json:"paired"`
	SafetyNumber string        `json:"safety_number"`
	Addresses    []string      `json:"addresses"`
	Unread       int           `json:"unread"`
	Undelivered  int           `json:"undelivered"`
	StoredBytes  int64         `json:"stored_bytes"`
	// Grants are the facts that it may have whatever its topics. They are set only by [ShowPeer].
	Grants []FactGrant `json:"grants,omitempty"`
	// Version is given only to the principal.
	Version Version `json:"version,omitzero" mcp:"-"`
}

// SetPeerRequest is the input of [SetPeer].
type SetPeerRequest struct {
	Peer string `json:"peer"`
	// Settings are KEY=VALUE, applied in order. The keys are those of
	// [tiers.Settings], and template, which replaces them all.
	Settings []string `json:"settings"`
}

// Narrowed is a relationship that was changed or ended.
type Narrowed struct {
	Peer
	// Remark says why a setting that was changed makes no difference for now, if one does not.
	Remark Remark `json:"remark,omitzero"`
	// Withdrawn counts the queued messages that it no longer allows.
	Withdrawn int `json:"withdrawn"`
	// Told is what the peer has been given so far, which nothing can take back.
	Told []Disclosure `json:"told"`
}

// Skills is the input and output of [SetSkills].
type Skills struct {
	Names []string `json:"names"`
}
