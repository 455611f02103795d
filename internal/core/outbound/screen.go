package outbound

import (
	"crypto/rand"
	"fmt"
	"slices"

	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/tiers/screen"
)

// An occasion is why a draft is judged.
type occasion int

const (
	// submitted is a draft on its way out, also after an approval.
	submitted occasion = iota
	// urgent is words that go with something that cannot wait, or are left out of it.
	urgent
	// queued is a message that has passed once, and is judged again because the vault or a relationship has changed.
	queued
)

// A judgement is the rules' verdict, with what they were told.
type judgement struct {
	tiers.Verdict
	terms tiers.Terms
	// distrusted is set if the draft was not screened, because an earlier hit holds it anyway.
	distrusted bool
	// hits are the values in the draft that the peer may not have, and allowed those that it may.
	hits, allowed []vault.Hit
	guessing      bool
}

func (j judgement) grave() bool {
	return slices.ContainsFunc(j.hits, func(h vault.Hit) bool { return h.Grave })
}

// highest returns the highest tier among hits, or 0.
func highest(hits []vault.Hit) (tier protocol.Tier) {
	for _, hit := range hits {
		tier = max(tier, hit.Tier)
	}
	return tier
}

// proposal is what the rules need to know of d, before the screen has seen it.
func (d *Draft) proposal() tiers.Proposal {
	return tiers.Proposal{
		Needs: d.kind.Level, Tier: d.message.Tier, Topic: d.message.Topic, Emergency: d.Emergency,
		Calendar: d.givesTimes(), FreeText: len(d.texts) > 0 && !d.authored(),
	}
}

func (d *Draft) authored() bool { return d.message.Signature != nil }

// distrusted reports whether a grave hit waits for the principal. Until they decide, all that the agent writes
// is held and none of it is compared, so that nothing about its tickets can tell the agent of a second hit.
func distrusted(tx *store.Tx) bool { return tickets.Count(tx, tagGrave) > 0 }

func (g *Outbound) judge(tx *store.Tx, peer peers.Peer, d *Draft, why occasion) judgement {
	j, p := judgement{terms: g.peers.OwnTerms(peer)}, d.proposal()
	j.distrusted = p.FreeText && why != queued && d.Approval == nil && distrusted(tx)
	if len(d.texts) > 0 {
		g.screen(tx, peer, d, why, &j)
	}
	if d.Approval != nil {
		j.Verdict = d.Approval.verdict(j)
		return j
	}
	p.Distrusted, p.Hit = j.distrusted, highest(j.hits)
	j.Verdict = j.terms.Judge(p)
	return j
}

// screen adds to j what the screen finds in d.
func (g *Outbound) screen(tx *store.Tx, peer peers.Peer, d *Draft, why occasion, j *judgement) {
	s := g.vault.Screen(tx, g.peers.Preferences(tx).Clearance)
	d.scan(s)
	if j.distrusted {
		j.guessing = d.found.ManyNumbers()
		return
	}
	open := func(v vault.Value) bool { return g.mayHave(tx, peer.ID(), j.terms, v) }
	check := vault.Check{
		Recipient: peer.ID(), Draws: true, Quotes: why != queued,
		Treat: func(s vault.Secret) screen.Treatment { return d.treatment(s, open(s.Value), why) },
	}
	if why == submitted && d.byAgent() {
		check.Conversation = g.conversation(tx, peer.ID(), d, s)
	}
	result := s.Check(tx, d.found, check)
	for _, hit := range result.Hits {
		if !open(hit.Value) {
			hit.Grave = hit.Grave && !d.authored()
			j.hits = append(j.hits, hit)
			continue
		}
		hit.Granted = hit.Own() && !hit.OpenTo(peer.ID(), j.terms)
		j.allowed = append(j.allowed, hit)
	}
	j.guessing = result.Guessing
	for _, shape := range result.Spent {
		g.alerts.RaisePrivate(tx, "allowance", shape.String(), fmt.Sprintf(
			"Your agent has written %d different %s in a month. Comparing more with your facts would let it find one "+
				"by guessing, so for now a new one is held only if the message also speaks of the fact.",
			shape.Allowance(), shape))
	}
}

// mayHave reports whether the agent may write v to a peer on those terms.
func (g *Outbound) mayHave(tx *store.Tx, peer protocol.ID, terms tiers.Terms, v vault.Value) bool {
	return v.OpenTo(peer, terms) || v.Own() && terms.HonoursGrant(v.Tier) && g.vault.Granted(tx, v.Name, peer)
}

// treatment says how far d is compared with a secret, which may be open to its recipient.
func (d *Draft) treatment(s vault.Secret, open bool, why occasion) screen.Treatment {
	switch {
	case d.authored(), open && s.Readable, s.Lent() && s.Tier >= protocol.TierAuthorized:
		return screen.Compare // the writer knows it, and a reader could only guess for a day
	case open: // or the log, and the list of what a peer has been told, would show a right guess
		return screen.Ignore
	case why == queued && s.Tier >= protocol.TierAuthorized && s.Since < d.message.Time:
		// No relationship opens it, so d was judged against it already. The agent must not get a second try.
		return screen.Ignore
	default:
		return screen.Ration
	}
}

// ticketLeftOut is the kind of ticket for words that hit the screen, and that no approval can send.
const ticketLeftOut = "left-out"

type leftOut struct {
	Text string      `json:"text"`
	Hits []vault.Hit `json:"hits"`
}

// reportLeftOut tells the principal of a hit that holds no draft. Without its ticket, the agent could test guesses unseen.
func (g *Outbound) reportLeftOut(tx *store.Tx, peer peers.Peer, d *Draft, j judgement) {
	if distrusted(tx) {
		return
	}
	t := tickets.Ticket{
		Kind:    ticketLeftOut,
		Peer:    peer.ID(),
		Sticky:  true,
		Digest:  g.tickets.Digest(tx, rand.Text()),
		Summary: fmt.Sprintf("Some of your agent's words to %s were left out.", peer.Whose()),
	}
	if j.grave() {
		t.Tags = []string{tagGrave}
	} else if t.Tags = []string{tagAgent}; tickets.Count(tx, tagAgent) >= protocol.MaxAgentTickets {
		return
	}
	g.tickets.Open(tx, t, leftOut{d.words(), j.hits})
}

// Passes reports whether the agent's text can go to peer without being held.
// It is for what cannot wait, and is better sent without that text.
func (g *Outbound) Passes(tx *store.Tx, peer peers.Peer, text string) bool {
	d := Draft{message: protocol.Message{Tier: protocol.TierOpen}, texts: []string{text}}
	j := g.evaluate(tx, peer, &d, g.judge(tx, peer, &d, urgent))
	if len(j.hits) > 0 {
		report := func(tx *store.Tx) { g.reportLeftOut(tx, peer, &d, j) }
		report(tx)
		tx.IfUndone(report)
	}
	return j.Verdict == tiers.Verdict{}
}

// Private reports whether text has a value above Tier 1, or words that a peer wrote there.
// It is for a reader who is no peer. It draws on no allowance, and so leaves out what that would take.
func (g *Outbound) Private(tx *store.Tx, text string) bool {
	s := g.vault.Screen(tx, g.peers.Preferences(tx).Clearance)
	treat := func(s vault.Secret) screen.Treatment {
		switch {
		case s.Tier == protocol.TierOpen:
			return screen.Ignore
		case s.Tier == protocol.TierFamily, !s.Lender.IsZero(): // the recipient may have it, so nothing else has looked
			return screen.Compare
		default:
			return screen.Ration
		}
	}
	return len(s.Check(tx, s.Scan([]string{text}), vault.Check{Treat: treat, Quotes: true}).Hits) > 0
}

// leftOuts is the [tickets.Handler] of words that were left out.
type leftOuts struct{ *Outbound }

func (g leftOuts) Explain(tx *store.Tx, t tickets.Ticket) (tickets.Explanation, error) {
	content, err := tickets.Content[leftOut](tx, g.tickets, t)
	peer, _ := g.peers.Get(tx, t.Peer)
	const closes = "The ticket is closed. These words are never sent."
	return tickets.Explanation{
		Content:   content.Text,
		Marked:    marked(content.Hits),
		Reasons:   g.reasons(tx, peer, held{Hits: content.Hits}),
		Approving: closes,
		Denying:   closes,
	}, err
}

func (leftOuts) Approve(*store.Tx, tickets.Ticket, tickets.Decision) (protocol.MessageID, error) {
	return protocol.MessageID{}, nil
}

func (leftOuts) Drop(*store.Tx, tickets.Ticket, tickets.Ending) error { return nil }
