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
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/transcripts"
)

// An Outbound decides what may leave.
type Outbound struct {
	self    protocol.ID
	db      *store.Store
	journal *journal.Journal
	alerts  *alerts.Alerts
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

	// heard and exchanges are by peer.
	heard     *store.Records[heard]
	exchanges map[protocol.ID]*exchange
}

// New returns the owner of all that c carries.
func New(
	self protocol.ID, db *store.Store, j *journal.Journal, a *alerts.Alerts, peerTable *peers.Table, b *brake.Brake,
	v *vault.Vault, ticketTable *tickets.Table, c *courier.Courier, runners Runners,
) *Outbound {
	g := &Outbound{
		self: self, db: db, journal: j, alerts: a, peers: peerTable, brake: b, vault: v, tickets: ticketTable,
		courier:     c,
		runners:     runners,
		kinds:       map[string]registered{},
		subjects:    map[string]Quoter{},
		bases:       store.NewRecords[Basis]("grounds"),
		disclosures: store.NewRecords[disclosure]("disclosures"),
		replies:     store.NewRecords[reply]("replies"),
		heard:       store.NewRecords[heard]("heard"),
		exchanges:   map[protocol.ID]*exchange{},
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
	// What is refused anyway is not screened, since even a refusal's timing could show a hit.
	if why := g.refusal(tx, peer, &d); why != "" {
		return g.refuse(tx, peer, d, why)
	}
	j := g.evaluate(tx, peer, &d, g.judge(tx, peer, &d, submitted))
	if j.grave() && d.Approval == nil { // the caller may yet fail, in a way that depends on this
		reported := d
		tx.IfUndone(func(tx *store.Tx) { g.reportLeftOut(tx, peer, &reported, j) })
	}
	switch {
	case tx.Err() != nil: // nothing of it will be kept, but a batch goes on, to gather all that is unevaluated
		return Outcome{Reason: protocol.ReasonHeld}
	case j.Refusal != "":
		return g.refuse(tx, peer, d, j.Refusal)
	case j.Holds != 0:
		return g.hold(tx, peer, d, j)
	default:
		return g.enqueue(tx, peer, d, j)
	}
}

// refusal returns why d may not leave whatever its words, or "". If it may, it has been paid for from the budget.
func (g *Outbound) refusal(tx *store.Tx, peer peers.Peer, d *Draft) protocol.Reason {
	if d.byAgent() && g.brake.Standing().State.Freezes(d.kind.Lane) { // anything else waits in the frozen lane
		return protocol.ReasonStopped
	}
	if why := g.peers.OwnTerms(peer).Judge(d.proposal()).Refusal; why != "" && d.Approval == nil {
		return why
	}
	switch ordinary := d.byAgent() && !d.kind.Lane.Urgent(); {
	case ordinary && len(d.texts) > 0 && tickets.Total(tx) > 0 && tickets.Count(tx, tickets.Freezes(peer.ID())) > 0:
		return protocol.ReasonFrozen
	case !slices.Contains(peer.Capability.Kinds, d.kind.Name):
		return protocol.ReasonKind
	case g.courier.Backlogged(tx, peer.ID(), d.kind.Lane):
		return protocol.ReasonBacklog
	case ordinary && !g.brake.Spend(tx, d.message.Tier):
		return protocol.ReasonBudget
	default:
		return ""
	}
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
	released := d.Approval.releases()
	out.Message.Tier = max(d.message.Tier, highest(released))
	secret := func(h vault.Hit) bool { return h.Granted || h.Tier >= protocol.TierAuthorized }
	var err error
	if d.kind.Secret || out.Authored || out.Message.Tier >= protocol.TierAuthorized ||
		len(released) > 0 || slices.ContainsFunc(j.allowed, secret) {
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
	for _, value := range d.Facts {
		g.noteDisclosure(tx, ref, value)
	}
	for _, hit := range slices.Concat(released, j.allowed) {
		if hit.Compared() {
			g.noteDisclosure(tx, ref, hit.Value)
		}
	}
	g.noteSent(tx, peer.ID(), &d)
	if d.Approval != nil {
		tellApproved(tx, peer, d)
	}
	return Outcome{ID: ref.ID, Ref: ref}
}
