package emergency

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

const ticketKind = client.EmergencyTicket

// A record is what we keep of a report, under the id of the release.
type record struct {
	Peer             protocol.ID       `json:"peer"`
	Ticket           protocol.TicketID `json:"ticket"`
	Report           report            `json:"report"`
	Signed           identity.Document `json:"signed"`
	PeerAcknowledged bool              `json:"peer_acknowledged"`
	// Erased is set once an erasure has taken its words.
	Erased bool `json:"erased,omitzero"`
}

// filed is a report as it stands in our log.
type filed struct {
	Summary string            `json:"summary"`
	Report  identity.Document `json:"report"`
}

// openTag keeps apart who began it, so that neither agent can use up the other's reports.
func openTag(peer peers.Peer, c tiers.Condition, ours, claimed bool) string {
	return fmt.Sprint("report ", peer.ID(), " ", c, " ", ours, claimed)
}

// crowded reports whether the principal has yet to acknowledge many reports with that tag.
func crowded(tx *store.Tx, tag string) bool { return tickets.Count(tx, tag) >= protocol.MaxReports }

// tooSoon slows further reports to one in each gap. It does not stop them at
// once, since a principal who is in an emergency can acknowledge nothing.
func (f *feature) tooSoon(tx *store.Tx, tag string, gap time.Duration) bool {
	recent := func(t tickets.Ticket) bool {
		return slices.Contains(t.Tags, tag) && time.Since(t.Opened.Local()).Abs() < gap
	}
	return crowded(tx, tag) &&
		(tickets.Count(tx, tag) >= protocol.MaxSlowReports || slices.ContainsFunc(f.tickets.List(tx), recent))
}

// file logs a report, alerts the principal and gives them a ticket to acknowledge.
func (f *feature) file(tx *store.Tx, peer peers.Peer, id protocol.MessageID, signed identity.Document, r report) error {
	t := f.openTicket(tx, peer, id, r)
	f.reports.Put(tx, id[:], record{Peer: peer.ID(), Ticket: t.ID, Report: r, Signed: signed})
	f.alerts.RaiseTicket(tx, peer.ID(), "emergency", string(r.Condition), t.ID, t.Summary)
	entry, err := f.self.Sign("filed-report", protocol.At(time.Now()), filed{t.Summary, signed})
	f.journal.File(
		tx,
		transcripts.Entry{
			Event:   transcripts.Report,
			Kind:    string(r.Condition),
			Peer:    peer.ID(),
			Message: id,
			Ticket:  t.ID,
		},
		entry,
	)
	return err
}

// openTicket asks the principal to acknowledge the report of the release with that id.
func (f *feature) openTicket(tx *store.Tx, peer peers.Peer, id protocol.MessageID, r report) tickets.Ticket {
	ours := r.To != f.self.ID()
	return f.tickets.Open(tx, tickets.Ticket{
		Kind:    ticketKind,
		Peer:    peer.ID(),
		Summary: summarize(peer, r, ours),
		Purpose: r.Reason,
		Sticky:  true,
		Digest:  f.tickets.Digest(tx, ticketKind, id),
		Tags:    []string{openTag(peer, r.Condition, ours, !r.Claim.IsZero())},
	}, id)
}

// summarize holds nothing that the peer wrote.
func summarize(peer peers.Peer, r report, ours bool) string {
	switch claimed := !r.Claim.IsZero(); {
	case ours && claimed:
		return fmt.Sprintf("%s claimed a %s emergency, and was given %s.", peer.Whose(), r.Condition, r.facts())
	case ours:
		return fmt.Sprintf("Your agent declared a %s emergency, and gave %s %s.", r.Condition, peer.Whose(), r.facts())
	case claimed:
		return fmt.Sprintf("Your agent claimed a %s emergency, and %s gave it what is marked for that.", r.Condition,
			peer.Whose())
	default:
		return fmt.Sprintf("%s declared a %s emergency, and gave your agent what is marked for that.", peer.Whose(),
			r.Condition)
	}
}

func (f *feature) list(context.Context, *api.Caller, client.None) ([]client.Report, error) {
	return store.Read(f.db, func(tx *store.Tx) (list []client.Report, _ error) {
		for id, r := range f.reports.All(tx) {
			list = append(list, f.showRecord(tx, protocol.MessageID(id), r))
		}
		for _, r := range f.refused.Scan(tx, nil) {
			list = append(list, f.showRefused(tx, r))
		}
		slices.SortStableFunc(list, func(a, b client.Report) int { return cmp.Compare(a.Time, b.Time) })
		return list, nil
	})
}

// showRecord says how far a release has come by now, which its ticket's summary could not know.
func (f *feature) showRecord(tx *store.Tx, id protocol.MessageID, r record) client.Report {
	t, _ := f.tickets.Get(tx, r.Ticket)
	peer, paired := f.peers.Get(tx, r.Peer)
	shown := client.Report{
		ID: id, Ticket: t.ID, Time: t.Opened, Peer: peer.Name, Summary: t.Summary, State: client.Released,
		Condition: r.Report.Condition, Reason: r.Report.Reason, Names: r.Report.Names, Signed: r.Signed,
		Acknowledged: t.Ending != "", PeerAcknowledged: r.PeerAcknowledged,
	}
	if o, ours := f.outbound.Locate(tx, id); ours {
		claimed := !r.Report.Claim.IsZero()
		start := began(peer, r.Report.Condition, !claimed, claimed)
		switch sent := f.outbound.Status(tx, o); {
		case sent.State == protocol.Queued:
			shown.State, shown.Summary = sent.State, fmt.Sprintf("%s On its way: %s.", start, r.Report.facts())
		case !sent.State.Arrived():
			shown.State, shown.Why, shown.Detail = sent.State, sent.Reason, sent.Detail
			shown.Summary = fmt.Sprintf("%s The release of %s was not delivered, because %s.",
				start, r.Report.facts(), sent.Detail)
		}
	}
	if r.Erased {
		shown.Summary = journal.ErasedText
	}
	// The other principal never sees the report of a release that did not arrive.
	awaitsPeer := shown.Why == "" && paired && !r.PeerAcknowledged
	shown.Open = !shown.Acknowledged || awaitsPeer
	return shown
}

// began says who began an emergency, and how.
func began(peer peers.Peer, c tiers.Condition, ours, claimed bool) string {
	switch {
	case ours && claimed:
		return fmt.Sprintf("Your agent claimed a %s emergency of %s.", c, peer.Whose())
	case ours:
		return fmt.Sprintf("Your agent declared a %s emergency to %s.", c, peer.Whose())
	default:
		return fmt.Sprintf("%s claimed a %s emergency.", peer.Whose(), c)
	}
}
