package emergency

import (
	"fmt"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

// Explain implements [tickets.Handler].
func (f *feature) Explain(tx *store.Tx, t tickets.Ticket) (tickets.Explanation, error) {
	id, err := tickets.Content[protocol.MessageID](tx, f.tickets, t)
	r, _ := f.reports.Get(tx, id[:])
	content := fmt.Sprintf("Condition: %s\nFacts: %s", r.Report.Condition, r.Report.facts())
	approving := "It tells the other person that you have read this. Nothing more is released."
	if shown := f.showRecord(tx, id, r); shown.Why != "" {
		content += "\nThey were not delivered after all, because " + shown.Detail + "."
		approving = "It closes the report. Nothing is sent, since the other person never had it."
	}
	return tickets.Explanation{
		Content: content,
		Reasons: []string{
			"This has already happened. No daemon can tell whether an emergency is real, so please talk to the other person.",
		},
		Approving: approving,
		Denying:   "A report cannot be denied. To stop this from happening again, change the peer's emergency setting.",
		Delegable: true,
	}, err
}

// Approve implements [tickets.Handler]: to approve a report is to acknowledge it.
func (f *feature) Approve(tx *store.Tx, t tickets.Ticket, decision tickets.Decision) (protocol.MessageID, error) {
	id, err := tickets.Content[protocol.MessageID](tx, f.tickets, t)
	peer, paired := f.peers.Get(tx, t.Peer)
	if err != nil || !paired {
		return protocol.MessageID{}, nil // there is nobody to tell, or nothing
	}
	if r, _ := f.reports.Get(tx, id[:]); f.showRecord(tx, id, r).Why != "" {
		return protocol.MessageID{}, nil // the peer has no report of a release that never arrived
	}
	body := acknowledgement{Report: id}
	if decision.Principal() == nil {
		act, err := decision.By.Sign(acknowledgementType, protocol.At(time.Now()), id)
		if err != nil {
			return protocol.MessageID{}, err
		}
		body.Act = &act
	}
	draft, err := f.acknowledgements.Draft(protocol.Message{Tier: protocol.TierOpen}, body)
	if err != nil {
		return protocol.MessageID{}, err
	}
	draft.Author, draft.Automatic = decision.Principal(), body.Act != nil // either way it is not the agent's, so a halt only delays it
	return f.outbound.Submit(tx, outbound.To(peer), draft).ID, nil
}

// closesReport is the [outbound.Closing] of an acknowledgement. If the release is ours, it opens the report.
func closesReport(_ *store.Tx, a acknowledgement) (bool, []protocol.MessageID) {
	return true, []protocol.MessageID{a.Report}
}

// Drop implements [tickets.Handler].
func (f *feature) Drop(_ *store.Tx, t tickets.Ticket, _ tickets.Ending) error {
	return protocol.AcknowledgeTicket.About(t.ID.String()).After(protocol.Refused.Errorf("a report cannot be denied"))
}

func (f *feature) admitAcknowledgement(tx *store.Tx, d courier.Delivery, a acknowledgement) protocol.Reason {
	switch r, _ := f.reports.Get(tx, a.Report[:]); {
	case d.Message.Signature == nil && !a.delegatedBy(d.Peer.Card):
		return protocol.ReasonMalformed
	case r.Peer != d.Peer.ID() || r.PeerAcknowledged:
		return protocol.ReasonUnasked
	default:
		return ""
	}
}

func (f *feature) takeAcknowledgement(tx *store.Tx, _ courier.Delivery, a acknowledgement) error {
	r, _ := f.reports.Get(tx, a.Report[:])
	r.PeerAcknowledged = true
	f.reports.Put(tx, a.Report[:], r)
	return nil
}
