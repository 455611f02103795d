package tiers

import "agentd/protocol"

// A Proposal is what the sender's rules need to know of a message.
type Proposal struct {
	Needs protocol.Level // the level that its kind requires
	Tier  protocol.Tier
	Topic string
	// Emergency is set if it releases the facts marked for that condition.
	Emergency Condition
	// Calendar is set if it gives free and busy times, or leads to that.
	Calendar bool
	// FreeText is set if the agent wrote some of it, and Distrusted if an
	// earlier hit of the screen still holds all that it writes.
	FreeText, Distrusted bool
	// Hit is the highest tier among the values in it that the peer may not
	// have, or 0 if the screen found none.
	Hit protocol.Tier
}

// Holds is a set of checks that only the principal can waive.
type Holds uint8

// The checks.
const (
	HoldTier3     Holds = 1 << iota // Tier 3 takes an approval each time
	HoldReview                      // the principal reads all free text to this peer
	HoldHit                         // the screen found a value
	HoldEvaluator                   // the evaluator asked, failed, or let this one be sampled
	HoldDistrust                    // the screen found one earlier
)

// A Verdict lets a message pass if it is zero. A refusal is final.
type Verdict struct {
	Refusal protocol.Reason
	Holds   Holds
}

// Judge decides whether a message may leave.
func (t Terms) Judge(p Proposal) (v Verdict) {
	if v.Refusal = t.refusal(p); v.Refusal != "" {
		return v
	}
	if p.Tier == protocol.TierAuthorized {
		v.Holds |= HoldTier3
	}
	if p.FreeText && t.Template.FreeText != Allow {
		v.Holds |= HoldReview
	}
	if p.FreeText && p.Distrusted {
		v.Holds |= HoldDistrust
	}
	if p.Hit != 0 {
		v.Holds |= HoldHit
	}
	return v
}

func (t Terms) refusal(p Proposal) protocol.Reason {
	switch {
	case !t.reaches(p.Needs, p.Tier):
		return protocol.ReasonLevel
	case p.Calendar && t.Template.Calendar != On:
		return protocol.ReasonCalendar
	case p.Emergency != "" && !t.Contact(p.Emergency):
		return protocol.ReasonContact
	case p.Emergency != "", p.Tier == protocol.TierOpen, t.Access(p.Tier, p.Topic) != Withheld:
		return ""
	case p.Tier == protocol.TierFamily:
		return protocol.ReasonTopic
	default:
		return protocol.ReasonTier
	}
}

// Ceiling returns the highest tier of a value that the principal can let
// through the screen. No approval waives the level, or Tier 4.
func (t Terms) Ceiling() protocol.Tier {
	if t.Level < protocol.LevelFiduciary {
		return protocol.TierOpen
	}
	return protocol.TierAuthorized
}
