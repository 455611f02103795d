package tiers

import (
	"slices"

	"agentd/protocol"
)

// Terms are what one side allows in one relationship.
type Terms struct {
	Template Template       `json:"template"`
	Level    protocol.Level `json:"level"`
}

// Equal reports whether t and other allow the same.
func (t Terms) Equal(other Terms) bool {
	return t.Level == other.Level && t.Template.Describe() == other.Template.Describe()
}

// Access is what a peer can get of one fact, or of a text at the same tier.
type Access int

// The kinds of access. To the peer, a withheld fact does not exist.
const (
	Withheld Access = iota
	Askable         // with the principal's approval, each time
	Open
)

// Access returns what the peer can get of content with that tier and topic.
func (t Terms) Access(tier protocol.Tier, topic string) Access {
	switch {
	case t.Level < LevelFor(tier):
		return Withheld
	case tier == protocol.TierOpen, tier == protocol.TierFamily && slices.Contains(t.Template.Topics, topic):
		return Open
	case tier == protocol.TierAuthorized && t.Template.Tier3 == Ask:
		return Askable
	default:
		return Withheld
	}
}

// HonoursGrant reports whether a grant opens a fact of that tier to the peer, whatever its topic.
func (t Terms) HonoursGrant(tier protocol.Tier) bool {
	return tier == protocol.TierFamily && t.Level >= LevelFor(protocol.TierOpen)
}

// LevelFor returns the least level at which a tier may pass.
func LevelFor(tier protocol.Tier) protocol.Level {
	if tier == protocol.TierOpen {
		return protocol.LevelMessages
	}
	return protocol.LevelFiduciary
}

// Contact reports whether the peer is our emergency contact for c.
func (t Terms) Contact(c Condition) bool {
	return t.Level >= protocol.LevelFiduciary && slices.Contains(t.Template.Emergencies, c)
}

// An Arrival is what the receiver's rules need to know of a message.
type Arrival struct {
	Needs     protocol.Level // the level that its kind requires
	Tier      protocol.Tier
	Sealed    bool
	Emergency bool // it came on the emergency lane
}

// Admit returns why a message may not be taken, or "" if it may. Topics and
// approvals are the sender's business: they guard the sender's secrets.
func (t Terms) Admit(a Arrival) protocol.Reason {
	switch {
	case !t.reaches(a.Needs, a.Tier):
		return protocol.ReasonLevel
	case a.Tier == protocol.TierConfidential && !a.Emergency:
		return protocol.ReasonTier
	case a.Tier >= protocol.TierAuthorized && !a.Sealed:
		return protocol.ReasonUnsealed
	default:
		return ""
	}
}

// reaches lets Tier 1 go wherever its kind may, since a stop needs no level.
func (t Terms) reaches(needs protocol.Level, tier protocol.Tier) bool {
	return t.Level >= needs && (tier == protocol.TierOpen || t.Level >= LevelFor(tier))
}
