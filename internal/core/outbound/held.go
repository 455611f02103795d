package outbound

import (
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

// The kinds of ticket that hold a draft. Neither says why, since the agent can
// list tickets and must not learn what the screen found.
const ticketMessage, ticketRelease = "message", "release"

func holdsDraft(t tickets.Ticket) bool { return t.Kind == ticketMessage || t.Kind == ticketRelease }

// tagAgent counts the tickets of the agent's making, and tagGrave those with a [vault.Hit] that is grave.
const tagAgent, tagGrave = "caused by the agent", "hit"

// held is a ticket's content: a draft, and the judgement that held it.
type held struct {
	Message protocol.Message `json:"message"`
	Basis   Basis            `json:"grounds"`
	Request *Request         `json:"request,omitzero"`
	Terms   tiers.Terms      `json:"terms"`
	Holds   tiers.Holds      `json:"holds"`
	Hits    []vault.Hit      `json:"hits"`
	// Guessing is set if it looks like a search for a number.
	Guessing bool `json:"guessing,omitzero"`
}

// An approval waives what the principal was shown, and nothing else.
type approval struct {
	Ticket protocol.TicketID `json:"ticket"`
	Terms  tiers.Terms       `json:"terms"`
	Hits   []vault.Hit       `json:"hits"`
	// Coincidence is set if the principal says that the hits are none.
	Coincidence bool `json:"coincidence,omitzero"`
	// Asked is set if it answers a peer, and so is none of the agent's business.
	Asked bool `json:"asked,omitzero"`
}

func (a *approval) verdict(j judgement) tiers.Verdict {
	if !a.Terms.Equal(j.terms) {
		return tiers.Verdict{Refusal: protocol.ReasonWithdrawn}
	}
	for _, hit := range j.hits {
		shown := slices.ContainsFunc(a.Hits, func(h vault.Hit) bool { return h.Same(hit.Value) && h.Tier >= hit.Tier })
		if !shown || hit.Tier > j.terms.Ceiling() && !a.Coincidence {
			return tiers.Verdict{Holds: tiers.HoldHit}
		}
	}
	return tiers.Verdict{}
}

// releases returns the values that a lets through, if there is one.
func (a *approval) releases() []vault.Hit {
	if a == nil || a.Coincidence {
		return nil
	}
	return a.Hits
}

func (g *Outbound) hold(tx *store.Tx, peer peers.Peer, d Draft, j judgement) Outcome {
	m := d.message
	d.Approval = nil
	t := tickets.Ticket{
		Kind:    ticketMessage,
		Peer:    peer.ID(),
		Summary: summarize(peer, d),
		Expires: min(protocol.At(time.Now()).Add(protocol.TicketLife), m.Deadline()),
		// Nothing that differs from one try to the next, and nothing that the screen found.
		Digest: g.tickets.Digest(
			tx,
			peer.ID(),
			m.Kind,
			m.Tier,
			m.Topic,
			m.Private,
			m.Body,
			m.Signature != nil,
			d.Basis,
			d.Request,
			j.terms,
		),
	}
	if twin, ok := g.tickets.Twin(tx, t.Digest); ok {
		return Outcome{ID: protocol.MessageID(twin.ID), Reason: protocol.ReasonHeld}
	}
	cause, limit := tagAgent, protocol.MaxAgentTickets
	if d.Request != nil {
		cause, limit = tickets.CausedBy(peer.ID()), protocol.MaxPeerTickets
		if d.Request.Sealed { // it may quote a Tier 3 value, so it stays in the content, and only for as long as one
			t.Expires = min(t.Expires, protocol.At(time.Now()).Add(protocol.SecretLife))
		} else {
			t.Purpose, t.Quotable = d.Request.Purpose, true
		}
	}
	// Filling the table of tickets first must not let a grave hit go unrecorded.
	if tickets.Count(tx, cause) >= limit && !j.grave() {
		return g.refuse(tx, peer, d, protocol.ReasonTickets)
	}
	if t.Tags, t.Sticky = []string{cause}, j.grave(); t.Sticky {
		t.Tags = append(t.Tags, tagGrave)
	}
	if len(j.hits) > 0 {
		g.noteHeld(tx, peer.ID(), &d)
	}
	if d.Facts != nil {
		t.Kind = ticketRelease
	}
	t = g.tickets.Open(tx, t, held{m, d.Basis, d.Request, j.terms, j.Holds, j.hits, j.guessing})
	if d.Author != nil && len(j.hits) == 0 { // to write it is to approve it
		_, err := g.tickets.Approve(tx, t, tickets.Decision{By: d.Author})
		tx.Fail(err)
	}
	o, _ := g.Locate(tx, protocol.MessageID(t.ID))
	return o
}

// WithdrawHeld sees to it that a draft which is held can never be approved.
// It returns what [Outbound.Locate] found before that.
func (g *Outbound) WithdrawHeld(tx *store.Tx, id protocol.MessageID) (o Outcome, found bool) {
	o, found = g.Locate(tx, id)
	if o.Held() {
		t, _ := g.tickets.Get(tx, protocol.TicketID(o.ID))
		g.tickets.Retract(tx, t)
	}
	return o, found
}

// heldDrafts is the [tickets.Handler] of held drafts.
type heldDrafts struct{ *Outbound }

func (g *Outbound) unhold(tx *store.Tx, t tickets.Ticket) (held, Draft, error) {
	h, err := tickets.Content[held](tx, g.tickets, t)
	if err != nil {
		return h, Draft{}, err
	}
	d, err := g.redraft(h.Message, h.Basis)
	d.Request = h.Request
	return h, d, err
}

// stale reports whether the relationship or a fact has changed since h was held.
func (g *Outbound) stale(tx *store.Tx, t tickets.Ticket, h held) bool {
	peer, paired := g.peers.Get(tx, t.Peer)
	return !paired || !h.Terms.Equal(g.peers.OwnTerms(peer)) || !g.current(tx, h.Basis)
}

func (g *Outbound) current(tx *store.Tx, basis Basis) bool {
	return !slices.ContainsFunc(basis.Facts, func(v vault.Value) bool { return !g.vault.Current(tx, v) })
}

// Approve sends the draft to be judged again.
func (g heldDrafts) Approve(tx *store.Tx, t tickets.Ticket, decision tickets.Decision) (protocol.MessageID, error) {
	h, d, err := g.unhold(tx, t)
	if err != nil {
		return protocol.MessageID{}, err
	}
	if g.stale(tx, t, h) {
		return protocol.MessageID{}, protocol.Refused.Errorf("%s", voidTicket)
	}
	peer, _ := g.peers.Get(tx, t.Peer)
	if err := g.clear(tx, peer, h, decision); err != nil {
		return protocol.MessageID{}, err
	}
	d.Approval = &approval{Ticket: t.ID, Terms: h.Terms, Coincidence: decision.Coincidence}
	for _, hit := range g.standing(tx, peer, h) {
		hit.Words = nil // an approval is stored in the clear
		d.Approval.Hits = append(d.Approval.Hits, hit)
	}
	o := g.Submit(tx, To(peer), d)
	if o.Refused() {
		return o.ID, protocol.Refused.Errorf(
			"it cannot be sent now, because %s; the ticket stays open",
			o.Reason.Explain(),
		)
	}
	return o.ID, nil
}

// clear returns an error unless the decision takes away all that stands in the way of h.
func (g *Outbound) clear(tx *store.Tx, peer peers.Peer, h held, decision tickets.Decision) error {
	if decision.Coincidence {
		return nil
	}
	if decision.LowerTo != 0 {
		if err := g.lower(tx, g.obstacle(tx, peer, h), decision); err != nil {
			return err
		}
	}
	return g.obstacle(tx, peer, h).err()
}

// lower moves the facts that the ticket offers to move, and no others, down to the tier decided on.
func (g *Outbound) lower(tx *store.Tx, o obstacle, decision tickets.Decision) error {
	if err := decision.LowerTo.Validate(); err != nil {
		return err
	}
	if len(o.movable) == 0 && o.text == "" {
		return protocol.Refused.Errorf(
			"this ticket offers to move no fact; approve it as it is, or move a fact by its name")
	}
	for _, hit := range o.movable {
		f, ok := g.vault.Get(tx, hit.Name)
		if !ok || f.Tier <= decision.LowerTo {
			continue
		}
		about := f.Fact
		if about.Tier = decision.LowerTo; about.Tier == protocol.TierFamily && about.Topic == "" {
			return protocol.GiveTopic.About(
				f.Name,
			).After(
				protocol.Invalid.Errorf("%q needs a topic to be Tier 2", f.Name),
			)
		}
		d, err := g.vault.Revise(tx, f, about, decision.Principal())
		if err != nil {
			return err
		}
		g.journal.Record(tx, d.Act(decision.By))
	}
	g.Recheck(tx)
	return nil
}

// Drop ends the draft. A damaged ticket can still be denied.
func (g heldDrafts) Drop(tx *store.Tx, t tickets.Ticket, how tickets.Ending) error {
	if _, d, err := g.unhold(tx, t); err == nil {
		peer, _ := g.peers.Get(tx, t.Peer)
		e := Ending{Stage: Unapproved, Reason: endings[how], ID: protocol.MessageID(t.ID)}
		e.Restored = how == tickets.Void && t.Opened <= protocol.Time(store.ParseNumber(tx.Get(restores, restoredAt)))
		g.endDraft(tx, peer, d, e)
	}
	return nil
}
