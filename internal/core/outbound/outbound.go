// Package outbound owns a message from its draft to its end.
//
// Whatever a feature sends passes [Outbound.Submit], inside the transaction that
// would store it. That queues the draft, refuses it, or holds it as a ticket whose
// approval brings it back here. [Outbound.Withdraw] takes queued messages back, and
// [Outbound.Recheck] those that a change of policy no longer allows. However a
// message fails to arrive, the [Ended] that its kind registered is told.
package outbound

import (
	"slices"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

// An Outbound decides what may leave.
type Outbound struct {
	self    protocol.ID
	db      *store.Store
	journal *journal.Journal
	peers   *peers.Table
	brake   *brake.Brake
	vault   *vault.Vault
	tickets *tickets.Table
	courier *courier.Courier

	runners  Runners
	verdicts verdicts

	// These are filled before the first transaction, and then only read.
	kinds    map[string]registered
	subjects map[string]Quoter
	delayer  Delayer

	// bases are kept by message id, for those messages that have any.
	bases       *store.Records[Basis]
	disclosures *store.Records[disclosure]
	replies     *store.Records[reply]
}

// New returns the owner of all that c carries.
func New(self protocol.ID, db *store.Store, j *journal.Journal, peerTable *peers.Table, b *brake.Brake, v *vault.Vault,
	ticketTable *tickets.Table, c *courier.Courier, runners Runners,
) *Outbound {
	g := &Outbound{
		self: self, db: db, journal: j, peers: peerTable, brake: b, vault: v, tickets: ticketTable, courier: c,
		runners:     runners,
		kinds:       map[string]registered{},
		subjects:    map[string]Quoter{},
		bases:       store.NewRecords[Basis]("grounds"),
		disclosures: store.NewRecords[disclosure]("disclosures"),
		replies:     store.NewRecords[reply]("replies"),
	}
	ticketTable.Register(ticketMessage, heldDrafts{g}, tickets.BySummary, tickets.Retract)
	ticketTable.Register(ticketRelease, heldDrafts{g}, tickets.BySummary, tickets.Retract)
	ticketTable.Register(ticketLeftOut, leftOuts{g}, tickets.BySummary, tickets.Keep)
	j.KeepsCopies("bases", store.EraseEach(g.bases, g.eraseBasis))
	j.KeepsCopies("disclosures", store.EraseEach(g.disclosures, g.eraseDisclosure))
	peerTable.OnChange(g.peerChanged)
	c.SetOwner(courier.Owner{Ended: g.endQueued, Allows: g.allows})
	g.Subject(messageSubject, g.quoteMessage)
	return g
}

// An Audience is whom a message is for.
type Audience struct{ peer peers.Peer }

// To returns the audience of one peer, who must have been read in the transaction that submits.
func To(peer peers.Peer) Audience { return Audience{peer} }

// Submit queues d for its audience, holds it or logs why not.
func (g *Outbound) Submit(tx *store.Tx, to Audience, d Draft) Outcome {
	peer := to.peer
	if peer.Removed { // only an ending gets here, with a last word that can go nowhere
		return Outcome{Reason: protocol.ReasonWithdrawn}
	}
	if d.Author != nil {
		d.message, d.encoded = d.Author.Author(d.message, g.self, peer.ID()), nil
	}
	j := g.evaluate(tx, peer, &d, g.judge(tx, peer, &d))
	switch byAgent := !d.Automatic && d.Author == nil && d.Approval == nil; {
	case tx.Err() != nil: // nothing of it will be kept, but a batch goes on, to gather all that is unevaluated
		return Outcome{Reason: protocol.ReasonHeld}
	case byAgent && g.brake.Standing().State.Freezes(d.kind.Lane): // anything else waits in the frozen lane
		return g.refuse(tx, peer, d, protocol.ReasonStopped)
	case j.Refusal != "":
		return g.refuse(tx, peer, d, j.Refusal)
	case byAgent && len(d.texts) > 0 && !d.kind.Lane.Urgent() && tickets.Total(tx) > 0 && tickets.Count(tx, tickets.Freezes(peer.ID())) > 0:
		return g.refuse(tx, peer, d, protocol.ReasonFrozen)
	case !slices.Contains(peer.Capability.Kinds, d.kind.Name):
		return g.refuse(tx, peer, d, protocol.ReasonKind)
	case g.courier.Backlogged(tx, peer.ID(), d.kind.Lane):
		return g.refuse(tx, peer, d, protocol.ReasonBacklog)
	case byAgent && !d.kind.Lane.Urgent() && !g.brake.Spend(tx, d.message.Tier):
		return g.refuse(tx, peer, d, protocol.ReasonBudget)
	case j.Holds != 0:
		return g.hold(tx, peer, d, j)
	default:
		return g.enqueue(tx, peer, d, j)
	}
}

// A judgement is the rules' verdict, with what they were told.
type judgement struct {
	tiers.Verdict
	terms      tiers.Terms
	distrusted bool
	// hits are the values in the draft that the peer may not have.
	hits []vault.Value
	// granted are those that it may have only by a grant.
	granted []vault.Value
}

func (g *Outbound) judge(tx *store.Tx, peer peers.Peer, d *Draft) judgement {
	j := judgement{terms: g.peers.OwnTerms(peer)}
	if len(d.texts) > 0 {
		d.scan(g.vault.Screen(tx))
		if all := tickets.Count(tx, tagHit); all > 0 {
			j.distrusted = tiers.Distrusted(tickets.Count(tx, tagGrave(peer.ID())), all)
		}
	}
	for _, value := range d.found {
		if !value.OpenTo(peer.ID(), j.terms) {
			j.hits = append(j.hits, value)
		}
	}
	g.excuseGranted(tx, peer.ID(), &j)
	if d.Approval != nil {
		j.Verdict = d.Approval.verdict(j)
		return j
	}
	j.Verdict = j.terms.Judge(tiers.Proposal{
		Needs: d.kind.Level, Tier: d.message.Tier, Topic: d.message.Topic, Emergency: d.Emergency,
		Calendar: d.givesTimes(),
		FreeText: len(d.texts) > 0 && d.message.Signature == nil, Distrusted: j.distrusted, Hit: highest(j.hits),
	})
	return j
}

// highest returns the highest tier among values, or 0.
func highest(values []vault.Value) (tier protocol.Tier) {
	for _, value := range values {
		tier = max(tier, value.Tier)
	}
	return tier
}

// refuse keeps nothing of d: what may not be sent may not be fit to keep either.
func (g *Outbound) refuse(tx *store.Tx, peer peers.Peer, d Draft, why protocol.Reason) Outcome {
	outcome := g.Refuse(tx, peer, d.kind, d.message.Tier, why)
	if d.Approval == nil { // or else its ticket stays open
		g.endDraft(tx, peer, d, Ending{Stage: Refused, Reason: why})
	}
	return outcome
}

// Refuse logs a refusal, for a feature that could not even make a draft.
func (g *Outbound) Refuse(
	tx *store.Tx,
	peer peers.Peer,
	kind courier.Kind,
	tier protocol.Tier,
	why protocol.Reason,
) Outcome {
	g.journal.Note(
		tx,
		transcripts.Entry{Event: transcripts.Refused, Peer: peer.ID(), Kind: kind.Name, Tier: tier, Reason: why},
		"A message was not sent, because %s.",
		why.Explain(),
	)
	return Outcome{Reason: why}
}

func (g *Outbound) enqueue(tx *store.Tx, peer peers.Peer, d Draft, j judgement) Outcome {
	g.underGrants(tx, peer.ID(), &d, j)
	out := courier.Outgoing{
		Kind:      d.kind,
		Level:     j.terms.Level,
		Message:   d.message,
		Encoded:   d.encoded,
		Authored:  d.message.Signature != nil,
		Automatic: d.Automatic,
	}
	// A value that was let through keeps its tier, and with it its protection.
	out.Message.Tier = max(d.message.Tier, highest(j.hits))
	var err error
	if d.kind.Secret || out.Authored || len(j.hits)+len(j.granted) > 0 || out.Message.Tier >= protocol.TierAuthorized {
		out.Message, err = g.journal.Lock(out.Message)
		tx.Fail(err)
		out.Encoded = nil
	}
	if out.Encoded == nil {
		out.Encoded, err = out.Message.Encode()
		tx.Fail(err)
	}
	if d.Approval != nil {
		out.Ticket, d.Approval.Asked = d.Approval.Ticket, d.Request != nil
	}
	ref := g.courier.Enqueue(tx, peer.ID(), out)
	if d.Facts != nil || d.Emergency != "" || d.Approval != nil {
		g.bases.Put(tx, ref.ID[:], d.Basis)
	}
	for _, value := range slices.Concat(d.Facts, d.found) {
		g.noteDisclosure(tx, ref, value)
	}
	if d.Approval != nil {
		tellApproved(tx, peer, d)
	}
	return Outcome{ID: ref.ID, Ref: ref}
}
