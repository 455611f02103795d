package outbound

import (
	"fmt"
	"slices"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

const voidTicket = "The fact or the relationship has changed since this was held, so it can only be denied."

// summarize says what d is, and nothing that anybody wrote in it.
func summarize(peer peers.Peer, d Draft) string {
	switch {
	case d.Facts != nil && d.Request != nil:
		return fmt.Sprintf("%s asks for %q.", peer.Whose(), d.Facts[0].Name)
	case d.Facts != nil:
		return fmt.Sprintf("Your agent wants to give %q to %s.", d.Facts[0].Name, peer.Whose())
	case d.message.Signature != nil:
		return fmt.Sprintf("You wrote a message to %s.", peer.Whose())
	case d.kind.Type == protocol.Request:
		return fmt.Sprintf("Your agent wants to ask %s for something.", peer.Whose())
	default:
		return fmt.Sprintf("Your agent wants to send a message to %s.", peer.Whose())
	}
}

// Explain implements [tickets.Handler].
func (g heldDrafts) Explain(tx *store.Tx, t tickets.Ticket) (e tickets.Explanation, err error) {
	h, d, err := g.unhold(tx, t)
	if err != nil {
		return e, err
	}
	peer, _ := g.peers.Get(tx, t.Peer)
	text, facts := courier.Reveal(d.body)
	switch {
	case d.Facts != nil:
		e.Content = facts[d.Facts[0].Name]
	case d.message.Topic != "":
		e.Content = text + "\n(Topic: " + d.message.Topic + ")"
	default:
		e.Content = text
	}
	if s, ok := d.body.(courier.Summarized); ok && s.Gist() != "" {
		e.Content += "\n(Summary: " + s.Gist() + ")"
	}
	e.Reasons = g.reasons(tx, peer, h)
	e.Delegable = d.Facts != nil && len(d.texts) == 0 && len(h.Hits) == 0 // the summary names the fact, and nothing else leaves
	e.Approving = fmt.Sprintf("Exactly this goes to %s, once. It cannot be taken back.", peer.Whose())
	if max(d.message.Tier, highest(h.Hits)) >= protocol.TierAuthorized {
		e.Approving += " It travels sealed, and their daemon erases it after a day."
	}
	if g.stale(tx, t, h) {
		e.Approving = voidTicket
	} else if obstacle, lowerTo := g.obstacle(tx, peer, t, h, d); obstacle != "" {
		e.Approving, e.LowerTo = obstacle, lowerTo
	}
	if e.Denying = "It is discarded, and nothing is sent."; d.Request != nil {
		e.Purpose = d.Request.Purpose
		e.Denying = "They are told that it is not available, as they would be of something that you do not have."
	}
	return e, nil
}

func (g *Outbound) reasons(tx *store.Tx, peer peers.Peer, h held) (reasons []string) {
	for _, hit := range h.Hits {
		reasons = append(reasons, fmt.Sprintf("It contains %s, which %s may not have.", g.name(tx, hit), peer.Whose()))
	}
	if highest(h.Hits) == protocol.TierAuthorized && h.Terms.Template.Tier3 == tiers.Never {
		reasons = append(reasons, "You chose never to give them Tier 3, so approving makes an exception.")
	}
	if highest(h.Hits) >= protocol.TierAuthorized {
		reasons = append(reasons, "Until you decide, all else that your agent writes to them is held too.")
	}
	for _, r := range []struct {
		hold tiers.Holds
		text string
	}{
		{tiers.HoldTier3, "It is Tier 3, which leaves only when you approve."},
		{tiers.HoldReview, "You chose to read whatever your agent writes to them."},
		{tiers.HoldEvaluator, "Your evaluator asked you to look at it, did not answer, or picked it as a sample."},
		{tiers.HoldDistrust, "Your agent had tried to send something private before this, and may have put it in other words."},
	} {
		if h.Holds&r.hold != 0 {
			reasons = append(reasons, r.text)
		}
	}
	return reasons
}

func (g *Outbound) name(tx *store.Tx, v vault.Value) string {
	if v.Lender.IsZero() {
		return fmt.Sprintf("your %q (Tier %d)", v.Name, v.Tier)
	}
	return fmt.Sprintf("the %q that %s gave you in confidence (Tier %d)", v.Name, g.peers.Name(tx, v.Lender), v.Tier)
}

// obstacle says why no approval can send d as things stand, or "". If lowering
// some facts would do, it also returns their new tier.
func (g *Outbound) obstacle(tx *store.Tx, peer peers.Peer, t tickets.Ticket, h held, d Draft) (obstacle string, lowerTo protocol.Tier) {
	j := g.judge(tx, peer, &d)
	for _, hit := range j.hits {
		// One that the ticket does not show gets a ticket of its own.
		if hit.Tier <= j.terms.Ceiling() || !slices.ContainsFunc(h.Hits, hit.Same) {
			continue
		}
		obstacle = fmt.Sprintf("No approval can send %s to %s.", g.name(tx, hit), peer.Whose())
		if !hit.Lender.IsZero() {
			return obstacle + fmt.Sprintf(" If that is no real secret, first run: agentd vault forget %q", g.peers.Name(tx, hit.Lender)), 0
		}
		lowerTo = j.terms.Ceiling()
		obstacle += fmt.Sprintf(" Deny it, or move that to Tier %d for good and send it: agentd approve %.8s --lower-to %d", lowerTo, t.ID, lowerTo)
	}
	return obstacle, lowerTo
}
