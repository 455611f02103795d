package emergency

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/api"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/internal/tally"
	"agentd/internal/tickets"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

const ticketKind = "emergency"

// maxShown is how many of the reports that joined one ticket are shown. The log has them all.
const maxShown = 20

// A record is what we keep of a report, under the id of the release.
type record struct {
	Peer             protocol.ID       `json:"peer"`
	Ticket           protocol.TicketID `json:"ticket"`
	Report           report            `json:"report"`
	Signed           identity.Document `json:"signed"`
	PeerAcknowledged bool              `json:"peer_acknowledged"`
}

// filed is a report as it stands in our log.
type filed struct {
	Summary string            `json:"summary"`
	Report  identity.Document `json:"report"`
}

// openTag keeps apart who began it, so that neither agent can use up the other's reports.
func openTag(peer policy.Peer, c tiers.Condition, ours, claimed bool) string {
	return fmt.Sprint("report ", peer.ID(), " ", c, " ", ours, claimed)
}

// crowded reports whether the next report with that tag must join an open
// ticket, since it can have none of its own.
func crowded(tx *store.Tx, tag string) bool { return tickets.Count(tx, tag) >= protocol.MaxReports }

// roomForReport bounds what reports can store. One that gets a ticket of its own
// always passes, since it takes a principal to make room for the next.
func roomForReport(tx *store.Tx, peer policy.Peer, tag string) bool {
	joining := tally.Window{Name: tag, Limit: protocol.MaxJoiningReports, Span: time.Hour}
	return !crowded(tx, tag) || (policy.Stored(tx, peer.ID()) < protocol.MaxPeerBytes && joining.Take(tx, peer.ID()))
}

// ticketFor returns the ticket by which the principal is to acknowledge a new report.
func (f *feature) ticketFor(tx *store.Tx, peer policy.Peer, id protocol.MessageID, r report, summary string) tickets.Ticket {
	tag := openTag(peer, r.Condition, r.To != f.self.ID(), !r.Claim.IsZero())
	if crowded(tx, tag) {
		for _, t := range slices.Backward(f.desk.List(tx)) {
			if slices.Contains(t.Tags, tag) {
				return t
			}
		}
	}
	return f.desk.Open(tx, tickets.Ticket{
		Kind: ticketKind, Peer: peer.ID(), Summary: summary, Purpose: r.Reason,
		Sticky: true, Digest: f.desk.Digest(tx, ticketKind, id), Tags: []string{tag},
	}, id)
}

// byTicket returns the ids of the reports that each ticket stands for, oldest first.
func (f *feature) byTicket(tx *store.Tx) map[protocol.TicketID][]protocol.MessageID {
	ids, times := map[protocol.TicketID][]protocol.MessageID{}, map[protocol.MessageID]protocol.Time{}
	for key, r := range f.reports.All(tx) {
		id := protocol.MessageID(key)
		ids[r.Ticket], times[id] = append(ids[r.Ticket], id), r.Signed.Time
	}
	for _, shared := range ids {
		slices.SortStableFunc(shared, func(a, b protocol.MessageID) int { return cmp.Compare(times[a], times[b]) })
	}
	return ids
}

// shown returns the first of a ticket's reports, and the latest of those that joined it.
func shown(ids []protocol.MessageID) []protocol.MessageID {
	if len(ids) <= 1+maxShown {
		return ids
	}
	return slices.Concat(ids[:1], ids[len(ids)-maxShown:])
}

// file logs a report, alerts the principal and gives them a ticket to acknowledge.
func (f *feature) file(tx *store.Tx, peer policy.Peer, id protocol.MessageID, signed identity.Document, r report) error {
	summary := summarize(peer, r, r.To != f.self.ID())
	t := f.ticketFor(tx, peer, id, r, summary)
	f.reports.Put(tx, id[:], record{Peer: peer.ID(), Ticket: t.ID, Report: r, Signed: signed})
	f.alerts.RaiseAbout(tx, peer.ID(), "emergency", string(r.Condition), "%s Read the report: agentd tickets show %.8s", summary, t.ID)
	entry, err := f.self.Sign("filed-report", protocol.At(time.Now()), filed{summary, signed})
	f.journal.File(tx, transcripts.Entry{Event: transcripts.Report, Kind: string(r.Condition), Peer: peer.ID(), Message: id, Ticket: t.ID}, entry)
	return err
}

// summarize holds nothing that the peer wrote.
func summarize(peer policy.Peer, r report, ours bool) string {
	switch claimed := !r.Claim.IsZero(); {
	case ours && claimed:
		return fmt.Sprintf("%s claimed a %s emergency, and was given %s.", peer.Whose(), r.Condition, r.facts())
	case ours:
		return fmt.Sprintf("Your agent declared a %s emergency, and gave %s %s.", r.Condition, peer.Whose(), r.facts())
	case claimed:
		return fmt.Sprintf("Your agent claimed a %s emergency, and %s gave it what is marked for that.", r.Condition, peer.Whose())
	default:
		return fmt.Sprintf("%s declared a %s emergency, and gave your agent what is marked for that.", peer.Whose(), r.Condition)
	}
}

func (f *feature) list(context.Context, *api.Caller, client.None) ([]client.Report, error) {
	return store.Read(f.db, func(tx *store.Tx) (list []client.Report, _ error) {
		for _, ids := range f.byTicket(tx) {
			for i, id := range shown(ids) {
				list = append(list, f.describe(tx, id, i > 0))
			}
		}
		slices.SortFunc(list, func(a, b client.Report) int {
			return cmp.Or(cmp.Compare(a.Time, b.Time), bytes.Compare(a.ID[:], b.ID[:]))
		})
		return list, nil
	})
}

func (f *feature) describe(tx *store.Tx, id protocol.MessageID, joined bool) client.Report {
	r, _ := f.reports.Get(tx, id[:])
	t, _ := f.desk.Get(tx, r.Ticket)
	if joined {
		peer, _ := f.peers.Get(tx, r.Peer)
		t.Opened, t.Summary = max(t.Opened, r.Signed.Time), summarize(peer, r.Report, r.Report.To != f.self.ID())
	}
	return client.Report{
		ID: id, Ticket: t.ID, Time: t.Opened, Peer: f.peers.Name(tx, r.Peer), Summary: t.Summary,
		Condition: r.Report.Condition, Reason: r.Report.Reason, Names: r.Report.Names, Signed: r.Signed,
		Acknowledged: t.Ending != "", PeerAcknowledged: r.PeerAcknowledged, Open: t.Ending == "" || f.awaitsPeer(tx, id, r),
	}
}

// awaitsPeer reports whether the other principal has yet to acknowledge r, and
// still can. They never see the report of a release that did not arrive.
func (f *feature) awaitsPeer(tx *store.Tx, id protocol.MessageID, r record) bool {
	if sent, ours := f.gate.Locate(tx, id); ours {
		if state := f.gate.Status(tx, sent).State; state != protocol.Queued && !state.Arrived() {
			return false
		}
	}
	_, paired := f.peers.Get(tx, r.Peer)
	return paired && !r.PeerAcknowledged
}
