package emergency

import (
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

// refused is a claim or a declaration that led to no release.
type refused struct {
	// ID is the claim's, if it has one.
	ID   protocol.MessageID `json:"id,omitzero"`
	Time protocol.Time      `json:"time"`
	Peer protocol.ID        `json:"peer"`
	// Ours is set if our agent began it, and Claimed unless it was declared.
	Ours    bool            `json:"ours,omitzero"`
	Claimed bool            `json:"claimed,omitzero"`
	Claim   claim           `json:"claim"`
	Why     protocol.Reason `json:"why"`
	// Unreleased is set if the peer took our claim, and then sent a refusal.
	Unreleased bool `json:"unreleased,omitzero"`
}

// keptRefusals is how many are kept of each side of one relationship, so that no agent can fill the disk with them.
const keptRefusals = 100

// refusedCounts counts the refusals that there have been under each prefix.
var refusedCounts = store.Table{Name: "refused-emergency-counts"}

func (r refused) prefix() []byte { return fmt.Append(slices.Clone(r.Peer[:]), r.Ours) }

func (f *feature) noteRefused(tx *store.Tx, r refused) {
	r.Time = protocol.At(time.Now())
	place := uint64(tx.Count(refusedCounts, r.prefix())) % keptRefusals
	tx.Add(refusedCounts, r.prefix(), 1)
	f.refused.Put(tx, append(r.prefix(), store.Number(place)...), r)
}

func (f *feature) forgetRefused(tx *store.Tx, peer protocol.ID, id protocol.MessageID) {
	var found []byte
	for key, r := range f.refused.Scan(tx, peer[:]) {
		if r.ID == id {
			found = slices.Clone(key)
		}
	}
	if found != nil {
		f.refused.Delete(tx, found)
	}
}

func (f *feature) showRefused(tx *store.Tx, r refused) client.Report {
	peer, _ := f.peers.Get(tx, r.Peer)
	shown := client.Report{
		ID: r.ID, Time: r.Time, Peer: peer.Name, Condition: r.Claim.Condition, Reason: r.Claim.Reason,
		State: r.Why.State(), Why: r.Why, Detail: r.Why.Explain(),
	}
	if r.Unreleased {
		shown.State, shown.Detail = protocol.Rejected, unreleased
	}
	start := began(peer, r.Claim.Condition, r.Ours, r.Claimed)
	shown.Summary = start + " Nothing was given, because " + shown.Detail + "."
	return shown
}

func (f *feature) claimEnded(tx *store.Tx, e outbound.Ending, _ protocol.Message, c claim) {
	outbound.TellAgent(tx, e)
	if e.Stage == outbound.Arrived {
		f.forgetRefused(tx, e.Peer.ID(), e.ID)
		return
	}
	f.noteRefused(tx, refused{ID: e.ID, Peer: e.Peer.ID(), Ours: true, Claimed: true, Claim: c, Why: e.Reason})
}

// releaseEnded corrects what the principal was told. If a fact was changed while the release was
// queued, it sends the facts as they now stand. Otherwise whoever waits hears that none will come.
func (f *feature) releaseEnded(tx *store.Tx, e outbound.Ending) {
	r, filed := f.reports.Get(tx, e.ID[:])
	if !filed { // it is being refused, which whoever made it deals with
		return
	}
	summary := f.showRecord(tx, e.ID, r).Summary
	if e.Stage == outbound.Arrived {
		summary = summarize(e.Peer, r.Report, true)
		if t, _ := f.tickets.Get(tx, r.Ticket); t.Ending != "" { // they acknowledged that nothing was given
			r.Ticket = f.openTicket(tx, e.Peer, e.ID, r.Report).ID
			f.reports.Put(tx, e.ID[:], r)
		}
	}
	f.tickets.Reword(tx, r.Ticket, summary)
	changed := e.Stage == outbound.Withdrawn && e.Reason == protocol.ReasonWithdrawn && !e.Restored
	if changed && !e.Peer.Removed && f.peers.OwnTerms(e.Peer).Contact(r.Report.Condition) {
		_, _, err := f.release(tx, e.Peer, claim{r.Report.Condition, r.Report.Reason}, r.Report.Claim, true)
		tx.Fail(err)
		return
	}
	// It has a subject of its own, or the alert of the release would keep it quiet.
	subject := fmt.Sprint(r.Report.Condition, " ended ", e.Stage)
	f.alerts.RaiseTicket(tx, r.Peer, "emergency", subject, r.Ticket, summary)
	if r.Report.Claim.IsZero() {
		e.Automatic = false // the agent declared it, even if this is the daemon's second try
		outbound.TellAgent(tx, e)
	} else if e.Stage != outbound.Arrived && e.Reason != protocol.ReasonUnasked {
		f.refuseClaim(tx, e.Peer, r.Report.Claim)
	}
}

// refuseClaim tells the peer, if it made a claim and its daemon knows this kind of message.
func (f *feature) refuseClaim(tx *store.Tx, peer peers.Peer, id protocol.MessageID) {
	if !id.IsZero() && f.refusals.Reaches(peer) == nil {
		f.refusals.Reply(tx, peer, id, refusal{})
	}
}

func (f *feature) admitRefusal(tx *store.Tx, d courier.Delivery, _ refusal) protocol.Reason {
	if !f.claims.Awaited(tx, d) {
		return protocol.ReasonUnasked
	}
	return ""
}

func (f *feature) takeRefusal(tx *store.Tx, d courier.Delivery, _ refusal) error {
	inbox.Add(tx, d.Item)
	f.outbound.NoteReply(tx, d, true)
	c, _ := f.claims.Sent(tx, d.Message.ReplyTo) // an erased claim was still refused
	f.noteRefused(tx, refused{
		ID: d.Message.ReplyTo, Peer: d.Peer.ID(), Ours: true, Claimed: true, Claim: c,
		Why: protocol.ReasonCancelled, Unreleased: true,
	})
	return nil
}
