// Package emergency releases the facts that a principal has marked for a
// condition to an emergency contact, and reports that to both principals.
//
// Nobody can verify a claim. The marks bound what a lie wins, and the report
// makes sure that it is seen.
package emergency

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/brake"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

type feature struct {
	self     *identity.Agent
	db       *store.Store
	journal  *journal.Journal
	alerts   *alerts.Alerts
	peers    *peers.Table
	brake    *brake.Brake
	vault    *vault.Vault
	tickets  *tickets.Table
	outbound *outbound.Outbound

	reports          *store.Records[record]
	refused          store.Encrypted[refused]
	refusals         outbound.Sender[refusal]
	claims           outbound.Sender[claim]
	releases         outbound.Sender[release]
	acknowledgements outbound.Sender[acknowledgement]
}

// Register adds the feature's message kinds and operations.
func Register(p core.Parts) {
	f := &feature{
		self:     p.Self,
		db:       p.DB,
		journal:  p.Journal,
		alerts:   p.Alerts,
		peers:    p.Peers,
		brake:    p.Brake,
		vault:    p.Vault,
		tickets:  p.Tickets,
		outbound: p.Outbound,
		reports:  store.NewRecords[record]("reports"),
	}
	f.refused = store.NewEncrypted[refused]("refused-emergencies", "refused emergency", p.Self.StorageKey)
	p.Journal.KeepsCopies("reports", store.EraseEach(f.reports, f.eraseReport))
	p.Journal.KeepsCopies("refused-emergencies", store.EraseEach(f.refused, eraseRefused))
	f.claims = outbound.Register(p.Outbound, claimKind,
		courier.Handler[claim]{Admit: f.admitClaim, Take: f.takeClaim}, outbound.WithBody(f.claimEnded))
	f.releases = outbound.Register(p.Outbound, releaseKind,
		courier.Handler[release]{Admit: f.admitRelease, Take: f.takeRelease}, f.releaseEnded)
	f.refusals = outbound.Register(p.Outbound, refusalKind,
		courier.Handler[refusal]{Admit: f.admitRefusal, Take: f.takeRefusal}, outbound.NobodyWaits)
	f.refusals.Closes(outbound.Always)
	f.acknowledgements = outbound.Register(p.Outbound, acknowledgementKind, courier.Handler[acknowledgement]{
		Admit: f.admitAcknowledgement, Take: f.takeAcknowledgement,
	}, outbound.NobodyWaits)
	f.acknowledgements.Closes(closesReport)
	p.Tickets.Register(ticketKind, f, tickets.BySummary, tickets.Keep)
	p.Alerts.ShowOnDiscord("emergency")
	api.Handle(p.API, client.Claim, f.claim)
	api.Handle(p.API, client.Declare, f.declare)
	api.Handle(p.API, client.Reports, f.list)
}

// begin checks r, and has submit send what it asks for. A reason that Outbound
// would hold is left out, since an emergency cannot wait for a ticket.
func (f *feature) begin(
	r client.EmergencyRequest,
	submit func(*store.Tx, peers.Peer, claim) (outbound.Outcome, error),
) (outbound.Outcome, error) {
	condition, err := tiers.ParseCondition(r.Condition)
	if err = cmp.Or(err, protocol.CheckPurpose("reason", r.Reason)); err != nil {
		return outbound.Outcome{}, err
	}
	if strings.TrimSpace(r.Reason) == "" {
		return outbound.Outcome{}, protocol.Invalid.Errorf("give a reason: both principals will read it")
	}
	return store.Write(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		peer, err := f.peers.Find(tx, r.Peer)
		if err != nil {
			return outbound.Outcome{}, err
		}
		if !f.outbound.Passes(tx, peer, r.Reason) {
			r.Reason = ""
		}
		return submit(tx, peer, claim{condition, r.Reason})
	})
}

func (f *feature) claim(ctx context.Context, _ *api.Caller, r client.EmergencyRequest) (client.Claimed, error) {
	outcome, err := f.begin(r, func(tx *store.Tx, peer peers.Peer, c claim) (outbound.Outcome, error) {
		draft, err := f.claims.Draft(protocol.Message{Tier: protocol.TierOpen}, c)
		if err != nil {
			return outbound.Outcome{}, err
		}
		// The peer may be away for long, and the principal is to know at once.
		f.alerts.RaiseAbout(tx, peer.ID(), "emergency", "claim "+string(c.Condition),
			"Your agent claimed a %s emergency of %s.", c.Condition, peer.Whose())
		return f.outbound.Submit(tx, outbound.To(peer), draft), nil
	})
	if err != nil {
		return client.Claimed{}, err
	}
	reply, err := outbound.AwaitReply[release](ctx, f.db, f.outbound, outcome, r.Wait)
	if !reply.Replied {
		return client.Claimed{Sent: reply.Request}, err
	}
	if reply.Body.Report.Signature == nil { // it is a refusal, and no release
		sent := client.Sent{ID: outcome.ID, State: protocol.Rejected, Reason: protocol.ReasonCancelled}
		sent.Detail = unreleased
		return client.Claimed{Sent: sent}, err
	}
	return client.Claimed{
		Sent:      client.Sent{ID: outcome.ID, State: client.Released},
		Untrusted: true,
		Facts:     reply.Body.Facts,
	}, err
}

func (f *feature) declare(
	ctx context.Context,
	_ *api.Caller,
	r client.EmergencyRequest,
) (declared client.Declared, err error) {
	outcome, err := f.begin(r, func(tx *store.Tx, peer peers.Peer, c claim) (outcome outbound.Outcome, err error) {
		terms := f.peers.OwnTerms(peer)
		if why := f.mayRelease(tx, peer, terms, c.Condition, false); why != "" {
			f.noteRefused(tx, refused{Peer: peer.ID(), Ours: true, Claim: c, Why: why})
			return f.outbound.Refuse(tx, peer, releaseKind, protocol.TierConfidential, why), nil
		}
		outcome, declared.Names, err = f.release(tx, peer, c, protocol.MessageID{}, false)
		return outcome, err
	})
	declared.Sent = outcome.Sent()
	if err == nil && r.Wait > 0 {
		declared.Sent, err = f.outbound.AwaitOne(ctx, r.Wait, outcome)
	}
	return declared, err
}

func (f *feature) mayRelease(
	tx *store.Tx,
	peer peers.Peer,
	terms tiers.Terms,
	c tiers.Condition,
	claimed bool,
) protocol.Reason {
	switch {
	case !terms.Contact(c):
		return protocol.ReasonContact
	case f.brake.Standing().State.Freezes(protocol.Emergency):
		return protocol.ReasonStopped
	case f.tooSoon(tx, openTag(peer, c, true, claimed), protocol.ReportGap):
		return protocol.ReasonReports
	default:
		return ""
	}
}

func (f *feature) admitClaim(tx *store.Tx, d courier.Delivery, c claim) protocol.Reason {
	why := f.mayRelease(tx, d.Peer, d.Terms, c.Condition, true)
	if why != "" {
		if d.Message.Tier >= protocol.TierAuthorized { // what came sealed is not kept for good
			c.Reason = ""
		}
		f.noteRefused(tx, refused{ID: d.Item.ID, Peer: d.Peer.ID(), Claimed: true, Claim: c, Why: why})
		f.alerts.RaiseAbout(tx, d.Peer.ID(), "emergency", "refused "+string(c.Condition),
			"%s claimed a %s emergency. It was given nothing, because %s.", d.Peer.Whose(), c.Condition, why.Explain())
	}
	return why
}

func (f *feature) takeClaim(tx *store.Tx, d courier.Delivery, c claim) error {
	_, _, err := f.release(tx, d.Peer, c, d.Item.ID, true)
	return err
}

// release sends the marked facts, in answer to a claim if there was one.
func (f *feature) release(
	tx *store.Tx,
	peer peers.Peer,
	c claim,
	claimID protocol.MessageID,
	automatic bool,
) (outcome outbound.Outcome, names []string, err error) {
	facts, values := f.vault.For(tx, peer.ID(), f.peers.OwnTerms(peer)).Marked(c.Condition)
	r := report{
		To:        peer.ID(),
		Claim:     claimID,
		Condition: c.Condition,
		Reason:    c.Reason,
		Names:     slices.Sorted(maps.Keys(values)),
	}
	signed, err := f.self.Sign(reportType, protocol.At(time.Now()), r)
	if err != nil {
		return outcome, nil, err
	}
	draft, err := f.releases.Draft(protocol.Message{Tier: protocol.TierConfidential, ReplyTo: claimID}, release{
		signed, values,
	})
	if err != nil {
		return outcome, nil, err
	}
	draft.Emergency, draft.Automatic = c.Condition, automatic
	for _, fact := range facts {
		draft.Facts = append(draft.Facts, fact.Value())
	}
	if outcome = f.outbound.Submit(tx, outbound.To(peer), draft); outcome.Refused() {
		claimed := !claimID.IsZero()
		f.noteRefused(tx, refused{
			ID: claimID, Peer: peer.ID(), Ours: !claimed, Claimed: claimed, Claim: c, Why: outcome.Reason,
		})
		f.refuseClaim(tx, peer, claimID)
		return outcome, nil, nil
	}
	return outcome, r.Names, f.file(tx, peer, outcome.ID, signed, r)
}

func (f *feature) admitRelease(tx *store.Tx, d courier.Delivery, body release) protocol.Reason {
	r, _ := body.report()
	switch tag := openTag(d.Peer, r.Condition, false, !r.Claim.IsZero()); {
	case body.Report.Signer != d.Peer.Card.Signer(),
		r.To != f.self.ID(),
		r.Claim != d.Message.ReplyTo,
		d.Message.Tier != protocol.TierConfidential:
		return protocol.ReasonMalformed
	case !r.Claim.IsZero() && !f.claims.Awaited(tx, d):
		return protocol.ReasonUnasked
	case crowded(tx, tag) && !vault.CanBorrow(tx, d.Peer.ID()),
		f.tooSoon(tx, tag, protocol.ReportGap/2): // the one before may have been slow to come
		return protocol.ReasonReports
	default:
		return ""
	}
}

func (f *feature) takeRelease(tx *store.Tx, d courier.Delivery, body release) error {
	r, _ := body.report()
	inbox.Add(tx, d.Item)
	if !r.Claim.IsZero() {
		f.outbound.NoteReply(tx, d, true)
	}
	// Only the first few unacknowledged reports pass a full screen, which bounds these.
	for name, value := range body.Facts {
		f.vault.Borrow(tx, d.Peer.ID(), name, protocol.TierConfidential, value)
	}
	return f.file(tx, d.Peer, d.Item.ID, body.Report, r)
}
