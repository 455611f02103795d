package client

import (
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

// The operations on the vault, and on the principal's preferences.
var (
	SetFact = op[SetFactRequest, Changed](
		"vault.set",
		Agent,
		"Store a secret, not a note: the agent can add only a new Tier 4 fact, which it can neither read back nor tell anyone.",
		tool("remember"),
		shownBy(Facts.Name),
	)
	Facts = op[FactsRequest, []Fact]("vault.list", Agent,
		"List the names and tiers of the facts in the vault, or of those that one peer can get.",
		tool("facts"), readOnly, whileStopped)
	GetFact = op[FactRequest, Fact]("vault.get", Agent,
		"Read a fact's value, if its tier is within the agent's clearance.",
		tool("fact"), readOnly)
	ChangeFact = op[ChangeFactRequest, Changed]("vault.change", Principal,
		"Change a fact's tier, topic or marks, and withdraw what that no longer allows.",
		shownBy(Facts.Name))
	RemoveFact = op[FactRequest, Changed]("vault.remove", Principal,
		"Remove a fact, and withdraw what is queued of it.",
		shownBy(Facts.Name))
	Forget = op[PeerRequest, Forgotten]("vault.forget", Principal,
		"Stop screening for the values and words that one peer has confided to us.")

	GetPreferences = op[None, Preferences]("preferences", Agent,
		"List the templates and topics, and say what the agent's clearance is.",
		readOnly, whileStopped)
	SetClearance = op[ClearanceRequest, Preferences]("clearance", Principal,
		"Set the highest tier of our own facts that the agent may read.")
	AddTopic = op[NameRequest, Preferences]("topic.add", Principal,
		"Add a topic for Tier 2.")
	AddTemplate = op[TemplateRequest, tiers.Template]("template.add", Principal,
		"Add a template, or replace one that was added before.")
	RemoveTemplate = op[NameRequest, Preferences]("template.remove", Principal,
		"Remove a template that was added. Peers keep their settings.")
)

// A Fact is one fact in our vault.
type Fact struct {
	tiers.Fact
	// Grants are the peers that may have it whatever their topics. They are set only by [Facts].
	Grants []FactGrant `json:"grants,omitempty"`
	// Unclaimable are the emergencies that it is marked for and that no peer is a contact for.
	Unclaimable []tiers.Condition `json:"unclaimable,omitempty" mcp:"-"`
	// Screening says how it is screened. It is given only to the principal, as Screen is.
	Screening screen.Class `json:"screening,omitzero" mcp:"-"`
	// Value is set only by [GetFact].
	Value string `json:"value,omitzero"`
	// Version is given only to the principal.
	Version Version `json:"version,omitzero" mcp:"-"`
}

// SetFactRequest is the input of [SetFact].
type SetFactRequest struct {
	Name        string        `json:"name"`
	Value       string        `json:"value"`
	Tier        protocol.Tier `json:"tier,omitzero" mcp:"-"` // 4 if left out
	Topic       string        `json:"topic,omitzero" mcp:"-"`
	Emergencies []string      `json:"emergencies,omitempty" mcp:"-"`
	// Screen is always or never, to overrule how the screen would treat the value.
	Screen string `json:"screen,omitzero" mcp:"-"`
	// Source is the principal or, from the agent, inference if left out.
	Source   string        `json:"source,omitzero" jsonschema:"record or inference"`
	Observed protocol.Time `json:"observed,omitzero"` // now if left out
}

// Forgotten counts the values that the screen no longer guards.
type Forgotten struct {
	Forgotten int `json:"forgotten"`
}

// FactsRequest is the input of [Facts].
type FactsRequest struct {
	// Peer, if set, leaves out what that peer can neither have nor ask for.
	Peer string `json:"peer,omitzero" jsonschema:"leave out what this peer can neither have nor ask for"`
}

// FactRequest names a fact, in any letter case.
type FactRequest struct {
	Name string `json:"name"`
}

// ChangeFactRequest is the input of [ChangeFact]. What it leaves out stays.
type ChangeFactRequest struct {
	Name        string        `json:"name"`
	Tier        protocol.Tier `json:"tier,omitzero"`
	Topic       string        `json:"topic,omitzero"`
	Emergencies *[]string     `json:"emergencies,omitzero"`
	// Screen is always, never, or auto to go by the value again.
	Screen string `json:"screen,omitzero"`
}

// Changed is a fact that was stored, changed or removed.
type Changed struct {
	tiers.Fact
	// Before is what it replaced.
	Before tiers.Fact `json:"before,omitzero"`
	// Screening says how it is screened now.
	Screening screen.Class `json:"screening,omitzero" mcp:"-"`
	// Unscreened is set if the screen does not look for the value at all.
	Unscreened bool `json:"unscreened,omitzero"`
	// Unclaimable is as in [Fact].
	Unclaimable []tiers.Condition `json:"unclaimable,omitempty" mcp:"-"`
	// Withdrawn counts the queued messages that the change no longer allows.
	Withdrawn int `json:"withdrawn"`
	// Told lists the peers that have been given it, which nothing can take back.
	Told []Disclosure `json:"told"`
}

// A Disclosure is the first time that one fact reached one peer.
type Disclosure struct {
	Peer string        `json:"peer"`
	Fact string        `json:"fact"`
	Tier protocol.Tier `json:"tier"` // at the time
	Time protocol.Time `json:"time"`
}

// Preferences are the principal's choices that hold whoever the peer is.
type Preferences struct {
	Clearance protocol.Tier    `json:"clearance"`
	Topics    []string         `json:"topics"`
	Templates []tiers.Template `json:"templates"`
	Skills    []string         `json:"skills"`
}

// ClearanceRequest is the input of [SetClearance].
type ClearanceRequest struct {
	Tier protocol.Tier `json:"tier"`
}

// NameRequest names a topic or a template.
type NameRequest struct {
	Name string `json:"name"`
}

// TemplateRequest is the input of [AddTemplate].
type TemplateRequest struct {
	// TOML has a name, optionally a template to start from, and any of
	// [tiers.Settings].
	TOML string `json:"toml"`
}
