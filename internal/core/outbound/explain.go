package outbound

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
		return fmt.Sprintf("%s asks for %s.", peer.Whose(), protocol.QuoteName(d.Facts[0].Name))
	case d.Facts != nil:
		return fmt.Sprintf("Your agent wants to give %s to %s.", protocol.QuoteName(d.Facts[0].Name), peer.Whose())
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
	e.Delegable = d.Facts != nil && len(d.texts) == 0 &&
		len(h.Hits) == 0 // the summary names the fact, and nothing else leaves
	e.Approving = fmt.Sprintf("Exactly this goes to %s, once. It cannot be taken back.", peer.Whose())
	if max(d.message.Tier, highest(h.Hits)) >= protocol.TierAuthorized {
		e.Approving += " It travels sealed, and their daemon erases it after a day."
	}
	if g.stale(tx, t, h) {
		e.Approving = voidTicket
	} else {
		o := g.obstacle(tx, peer, h, d)
		e.Approving, e.LowerTo, e.Next = cmp.Or(o.text, e.Approving), o.lowerTo, o.next
		for _, fact := range o.movable {
			e.Lowers = append(e.Lowers, fact.Name)
		}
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

// An obstacle is why no approval can send a draft as things stand. Its text is empty if one can.
type obstacle struct {
	text string
	// movable are the only facts that an approval may lower, and lowerTo the tier at which the draft can leave.
	movable []vault.Value
	lowerTo protocol.Tier
	// next is what would remove it.
	next protocol.Hint
}

func (o obstacle) err() error {
	if o.text == "" {
		return nil
	}
	return o.next.After(protocol.Refused.Errorf("%s", o.text))
}

func (g *Outbound) obstacle(tx *store.Tx, peer peers.Peer, h held, d Draft) obstacle {
	j := g.judge(tx, peer, &d)
	var shown, tooHigh []vault.Value
	var names []string
	for _, hit := range j.hits {
		if !slices.ContainsFunc(h.Hits, hit.Same) {
			continue // it gets a ticket of its own
		}
		shown = append(shown, hit)
		if hit.Tier > j.terms.Ceiling() {
			tooHigh = append(tooHigh, hit)
			names = append(names, g.name(tx, hit))
		}
	}
	if len(tooHigh) == 0 {
		if len(shown) == 1 && shown[0].Lender.IsZero() {
			return obstacle{movable: shown} // the ticket names no other that could be meant
		}
		return obstacle{}
	}
	text := fmt.Sprintf("No approval can send %s to %s.", strings.Join(names, " or "), peer.Whose())
	for _, hit := range tooHigh {
		if !hit.Lender.IsZero() {
			lender := g.peers.Name(tx, hit.Lender)
			return obstacle{text: text, next: protocol.ForgetValues.About(lender)}
		}
	}
	text += fmt.Sprintf(" Deny it, or move %s to Tier %d for good and send it.",
		strings.Join(names, " and "), j.terms.Ceiling())
	if j.terms.Ceiling() == protocol.TierOpen {
		text += " Every peer can then have what you move, without asking you."
	}
	return obstacle{text, tooHigh, j.terms.Ceiling(), protocol.LowerFacts.About(fmt.Sprint(int(j.terms.Ceiling())))}
}
