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
	"agentd/tiers/screen"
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
	e.Reasons, e.Marked = g.reasons(tx, peer, h), marked(h.Hits)
	e.Delegable = d.Facts != nil && len(d.texts) == 0 &&
		len(h.Hits) == 0 // the summary names the fact, and nothing else leaves
	e.Approving = fmt.Sprintf("Exactly this goes to %s, once. It cannot be taken back.", peer.Whose())
	if max(d.message.Tier, highest(h.Hits)) >= protocol.TierAuthorized {
		e.Approving += " It travels sealed, and their daemon erases it after a day."
	}
	if g.stale(tx, t, h) {
		e.Approving = voidTicket
	} else {
		o := g.obstacle(tx, peer, h)
		e.Approving, e.LowerTo, e.Next = cmp.Or(o.text, e.Approving), o.lowerTo, o.next
		for _, fact := range o.movable {
			e.Lowers = append(e.Lowers, fact.Name)
		}
		if len(h.Hits) > 0 {
			e.Coincidence = fmt.Sprintf(
				"Exactly this goes to %s, once, as an ordinary message. No fact changes.",
				peer.Whose(),
			)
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
		reasons = append(reasons, g.because(tx, peer, hit))
	}
	if h.Guessing {
		reasons = append(
			reasons,
			"It looks like guessing: your agent has written many different numbers of one length.",
		)
	}
	if highest(h.Hits) == protocol.TierAuthorized && h.Terms.Template.Tier3 == tiers.Never {
		reasons = append(reasons, "You chose never to give them Tier 3, so approving makes an exception.")
	}
	if slices.ContainsFunc(h.Hits, func(hit vault.Hit) bool { return hit.Grave }) {
		reasons = append(reasons, "Until you decide, all else that your agent writes to anyone is held too.")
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

// because says why a hit holds a message.
func (g *Outbound) because(tx *store.Tx, peer peers.Peer, hit vault.Hit) string {
	const uncompared = " The value itself was not compared, since that would let your agent find it by guessing."
	name := g.name(tx, hit.Value)
	switch hit.Cause {
	case screen.Unchecked:
		return "It has a word about health, money trouble, the law or intimacy, as a fact of yours does. " +
			"They were not compared, since that would let your agent find the fact by guessing."
	case screen.Asked:
		return fmt.Sprintf("It may answer a question from %s about %s.%s", peer.Whose(), name, uncompared)
	case screen.SpokenOf:
		return fmt.Sprintf("It speaks of %s, which %s may not have.%s", name, peer.Whose(), uncompared)
	default:
		return fmt.Sprintf("It contains %s, which %s may not have.", name, peer.Whose())
	}
}

// marked returns the words of a message that made its hits.
func marked(hits []vault.Hit) (words []string) {
	for _, hit := range hits {
		words = append(words, hit.Words...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func (g *Outbound) name(tx *store.Tx, v vault.Value) string {
	switch {
	case v.Former:
		return fmt.Sprintf("an earlier value of your %s (Tier %d)", protocol.QuoteName(v.Name), v.Tier)
	case v.Own():
		return fmt.Sprintf("your %s (Tier %d)", protocol.QuoteName(v.Name), v.Tier)
	case v.Name == "":
		return fmt.Sprintf("words that %s wrote to you in confidence (Tier %d)", g.peers.Name(tx, v.Lender), v.Tier)
	default:
		return fmt.Sprintf(
			"the %s that %s gave you in confidence (Tier %d)",
			protocol.QuoteName(v.Name),
			g.peers.Name(tx, v.Lender),
			v.Tier,
		)
	}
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

// standing returns the hits that held h and that the peer still may not have. Any
// that the screen would find besides gets a ticket of its own, once h is approved.
func (g *Outbound) standing(tx *store.Tx, peer peers.Peer, h held) (hits []vault.Hit) {
	for _, hit := range h.Hits {
		var guarded bool
		if hit.Value, guarded = g.vault.Now(tx, hit.Value); guarded && !g.mayHave(tx, peer.ID(), h.Terms, hit.Value) {
			hits = append(hits, hit)
		}
	}
	return hits
}

func (g *Outbound) obstacle(tx *store.Tx, peer peers.Peer, h held) obstacle {
	ceiling := h.Terms.Ceiling()
	var shown, tooHigh []vault.Value
	var names []string
	for _, hit := range g.standing(tx, peer, h) {
		if hit.Cause == screen.Unchecked { // which is about no one fact
			continue
		}
		shown = append(shown, hit.Value)
		if hit.Tier > ceiling {
			tooHigh, names = append(tooHigh, hit.Value), append(names, g.name(tx, hit.Value))
		}
	}
	if len(tooHigh) == 0 {
		if len(shown) == 1 && shown[0].Own() {
			return obstacle{movable: shown} // the ticket names no other that could be meant
		}
		return obstacle{}
	}
	text := fmt.Sprintf("No approval can send %s to %s.", strings.Join(names, " or "), peer.Whose())
	for _, hit := range tooHigh {
		if hit.Former {
			return obstacle{text: text}
		}
		if !hit.Own() {
			return obstacle{text: text, next: protocol.ForgetValues.About(g.peers.Name(tx, hit.Lender))}
		}
	}
	text += fmt.Sprintf(" Deny it, or move %s to Tier %d for good and send it.",
		strings.Join(names, " and "), ceiling)
	if ceiling == protocol.TierOpen {
		text += " Every peer can then have what you move, without asking you."
	}
	return obstacle{text, tooHigh, ceiling, protocol.LowerFacts.About(fmt.Sprint(int(ceiling)))}
}
