// Package alerts tells the principal about trouble that needs no decision.
package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/transcripts"
)

const (
	// quiet is how long a repeat of an alert stays out of the log.
	quiet = time.Hour
	// shown is how long an alert counts as recent.
	shown = 24 * time.Hour
)

// An Alert is the latest report of one kind of trouble with one peer.
type Alert struct {
	Time protocol.Time `json:"time"`
	Kind string        `json:"kind"`
	Text string        `json:"text"`
	// Ticket, if set, has the details.
	Ticket protocol.TicketID `json:"ticket,omitzero"`
	// Next is set by [Alerts.Recent], and is not stored.
	Next protocol.Hint `json:"-"`
}

// Alerts is the table of alerts.
type Alerts struct {
	journal *journal.Journal
	latest  *store.Records[Alert]
	private *store.Records[Alert]
	// asides holds, by an alert's key, words that are shown with it and never stored.
	asides sync.Map
	// discord holds the kinds that Discord may show, each with any text in place of its own.
	discord map[string]string
}

// New returns the alerts that are logged in j.
func New(j *journal.Journal) *Alerts {
	a := &Alerts{journal: j, latest: store.NewRecords[Alert]("alerts"), discord: map[string]string{}}
	a.private = store.NewRecords[Alert]("private-alerts")
	j.KeepsCopies("alerts", store.EraseEach(a.latest, erase))
	return a
}

// erase spares an alert about no peer, which tells of this machine's own trouble.
func erase(_ *store.Tx, scope store.Scope, key []byte, alert Alert) (Alert, store.Verdict) {
	var peer protocol.ID
	copy(peer[:], key)
	erased := fmt.Sprintf("There was an alert of the kind %q. %s", alert.Kind, journal.ErasedText)
	switch {
	case peer.IsZero() || !scope.Covers(alert.Time, peer):
		return alert, store.Untouched
	case len(key) > len(peer)+len(alert.Kind): // the key ends in a subject, which may be a fact's name
		return alert, store.Deleted
	case alert.Text == erased:
		return alert, store.Untouched
	}
	alert.Text = erased
	return alert, store.Erased
}

// Raise logs an alert, unless one of the same kind about the same peer was
// raised within the hour. So a peer cannot flood the log by causing trouble.
func (a *Alerts) Raise(tx *store.Tx, peer protocol.ID, kind, format string, args ...any) {
	a.RaiseAbout(tx, peer, kind, "", format, args...)
}

// RaiseAbout is [Alerts.Raise] for a kind whose subjects are each worth an
// alert of their own. A peer must not be able to make up subjects.
func (a *Alerts) RaiseAbout(tx *store.Tx, peer protocol.ID, kind, subject, format string, args ...any) {
	a.RaiseTicket(tx, peer, kind, subject, protocol.TicketID{}, fmt.Sprintf(format, args...))
}

// RaiseTicket is [Alerts.RaiseAbout] for trouble whose details are in a ticket.
func (a *Alerts) RaiseTicket(
	tx *store.Tx,
	peer protocol.ID,
	kind, subject string,
	ticket protocol.TicketID,
	text string,
) {
	now, key := protocol.At(time.Now()), slices.Concat(peer[:], []byte(kind), []byte(subject))
	if last, ok := a.latest.Get(tx, key); ok && last.Time <= now && now < last.Time.Add(quiet) {
		return
	}
	alert := Alert{Time: now, Kind: kind, Text: text, Ticket: ticket}
	a.latest.Put(tx, key, alert)
	a.journal.Append(tx, transcripts.Entry{Event: transcripts.Alert, Peer: peer, Kind: kind}, []byte(alert.Text))
}

// Aside has text shown after the alert about subject, for as long as the daemon runs. It is
// for another program's words, which may quote what no file may hold in the clear.
func (a *Alerts) Aside(peer protocol.ID, kind, subject, text string) {
	a.asides.Store(string(peer[:])+kind+subject, text)
}

// Clear says that the trouble from [Alerts.Raise] is over, so that the next is news.
func (a *Alerts) Clear(tx *store.Tx, peer protocol.ID, kind string) {
	a.latest.Delete(tx, slices.Concat(peer[:], []byte(kind)))
}

// Recent returns the alerts of the last day, oldest first.
func (a *Alerts) Recent(tx *store.Tx) []Alert {
	var recent []Alert
	for key, alert := range a.latest.All(tx) {
		alert.Next = Next(alert.Kind, alert.Ticket)
		if aside, ok := a.asides.Load(string(key)); ok {
			alert.Text += " " + aside.(string)
		}
		if alert.Time.Add(shown) > protocol.At(time.Now()) {
			recent = append(recent, alert)
		}
	}
	slices.SortFunc(recent, func(a, b Alert) int { return cmp.Compare(a.Time, b.Time) })
	return recent
}
