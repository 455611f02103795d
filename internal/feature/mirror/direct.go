package mirror

import (
	"bytes"
	"cmp"
	"context"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/journal"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/transcripts"
)

// notices maps the id of a ticket to that of its direct message, until that says how it ended.
var notices = store.Table{Name: "discord-notices"}

// maxAlerts is how many alerts one direct message holds.
const maxAlerts = 3

func (m *Mirror) direct(ctx context.Context, _ *api.Caller, r client.FeedRequest) (client.Direct, error) {
	return poll(ctx, m.db, r.Wait, func(tx *store.Tx) (d client.Direct, _ bool) {
		if s, _ := m.setups.Get(tx, own); s.Delegation != nil {
			d.Account, d.Tickets = s.Account, m.notices(tx)
			d.Alerts, d.Next = m.alerts(tx)
		}
		return d, len(d.Tickets)+len(d.Alerts) > 0
	})
}

// notices compares the open tickets with what was posted, so a ticket that came and
// went during an outage troubles nobody.
func (m *Mirror) notices(tx *store.Tx) (list []client.Notice) {
	for _, t := range m.tickets.List(tx) {
		if tx.Get(notices, t.ID[:]) == nil && m.tickets.Discord(t).Shown {
			n := m.notice(tx, t)
			e, err := m.tickets.Explain(tx, t)
			n.Approvable = err == nil && e.Delegable && n.Summary == t.Summary
			n.Warning, n.Version = e.Warning, m.versions.Of(e.ShownToDelegate(t))
			list = append(list, n)
		}
	}
	for id, post := range tx.Scan(notices, nil, nil) {
		if t, _ := m.tickets.Get(tx, protocol.TicketID(id)); t.Ending != "" {
			n := m.notice(tx, t)
			n.Post, n.Ending = string(post), string(t.Ending)
			list = append(list, n)
		}
	}
	return list
}

func (m *Mirror) notice(tx *store.Tx, t tickets.Ticket) client.Notice {
	n := client.Notice{ID: t.ID, Summary: t.Summary, Expires: t.Expires, Report: t.Kind == client.EmergencyTicket}
	if instead := m.tickets.Discord(t).Instead; instead != "" {
		n.Summary = cmp.Or(m.screened(tx, t.Summary), instead)
	}
	if t.Quotable && t.Purpose != "" {
		n.Purpose = cmp.Or(m.screened(tx, t.Purpose), "(It is left out here, because it holds something private.)")
	}
	return n
}

func (m *Mirror) alerts(tx *store.Tx) (texts []client.DirectAlert, next uint64) {
	from := cursor(tx, alertCursor)
	next = from
	for row := range journal.From(tx, from) {
		if len(texts) == maxAlerts || row.Index >= from+scanPage {
			break
		}
		if next = row.Index + 1; !bytes.Contains(row.Leaf, []byte(transcripts.Alert)) {
			continue
		}
		entry, _ := row.Entry() // a damaged one has no event
		if entry.Event != transcripts.Alert || journal.Erased(tx, row.Index) {
			continue
		}
		own := string(bytes.ToValidUTF8(journal.Content(tx, row.Index), nil))
		if text, shown := m.alertTable.ForDiscord(entry.Kind, own); shown {
			texts = append(texts, client.DirectAlert{Text: text, Next: alerts.Next(entry.Kind, entry.Ticket)})
		}
	}
	if texts == nil {
		m.skip(alertCursor, from, next)
	}
	return texts, next
}

func (m *Mirror) told(_ context.Context, _ *api.Caller, r client.Told) (client.None, error) {
	return client.None{}, m.db.Update(func(tx *store.Tx) error {
		setCursor(tx, alertCursor, r.Next)
		if r.Post != "" {
			tx.Put(notices, r.Ticket[:], []byte(r.Post))
		} else {
			tx.Delete(notices, r.Ticket[:])
		}
		return nil
	})
}

func forgetNotices(tx *store.Tx) {
	var ids [][]byte
	for id := range tx.Scan(notices, nil, nil) {
		ids = append(ids, bytes.Clone(id))
	}
	for _, id := range ids {
		tx.Delete(notices, id)
	}
}
