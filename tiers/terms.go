package tiers

import "agentd/protocol"

// Terms are what one side allows in one relationship.
type Terms struct {
	Template Template
	Level    protocol.Level
}

// Check returns why a message may not pass, or "" if it may. Needs is the
// level that the message's kind requires.
func (t Terms) Check(needs protocol.Level, tier protocol.Tier) protocol.Reason {
	switch {
	case t.Level < needs:
		return protocol.ReasonLevel
	case tier != protocol.TierOpen:
		return protocol.ReasonTier
	default:
		return ""
	}
}
