// Package erasure forgets what messages said, with every copy, on the principal's
// word or once they are old enough. The log still verifies, and says what was erased.
package erasure

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"agentd/client"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/timer"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/transcripts"
)

type feature struct {
	db         *store.Store
	journal    *journal.Journal
	peers      *peers.Table
	tickets    *tickets.Table
	vault      *vault.Vault
	courier    *courier.Courier
	restart    func(context.Context)
	retentions *store.Records[retention]
	sweep      timer.Timer
}

// A retention is the principal's setting, and how far the log has been swept.
type retention struct {
	For  client.Seconds `json:"for"`
	Next uint64         `json:"next"`
	// Kept and Envelope carry a pass over from one page to the next.
	Kept     *uint64        `json:"kept,omitzero"`
	Envelope protocol.Bytes `json:"envelope,omitzero"`
	// Copies is set once this hour's pass is through the log.
	Copies *journal.Place `json:"copies,omitzero"`
	Due    protocol.Time  `json:"due"`
}

var key = []byte("retention")

// Register adds the feature's operations. Restart restarts the daemon once a call's context has ended.
func Register(p core.Parts, restart func(context.Context)) {
	f := &feature{
		db: p.DB, journal: p.Journal, peers: p.Peers, tickets: p.Tickets, vault: p.Vault, courier: p.Courier,
		restart: restart, retentions: store.NewRecords[retention]("retention"),
	}
	f.sweep = p.Timers.Register("retention", f.onSweep)
	api.Handle(p.API, client.Erase, f.erase)
	api.Handle(p.API, client.SetRetention, f.retain)
	api.Handle(p.API, client.GetRetention, func(context.Context, *api.Caller, client.None) (client.Retention, error) {
		return store.Read(p.DB, func(tx *store.Tx) (client.Retention, error) {
			r, _ := f.retentions.Get(tx, key)
			return client.Retention{For: r.For}, nil
		})
	})
}

// A pass is one walk through the log.
type pass struct {
	*feature
	client.Erased
	scope store.Scope
	why   string
	next  uint64
	// over reports that nothing from this entry on is to be erased.
	over func(index uint64, entry transcripts.Entry) bool
	// firstKept is the first entry that had to be kept for now.
	firstKept *uint64
	// envelope is the digest of the last envelope that stays. So does all that came in it.
	envelope []byte
}

const page = 2048

// step looks at one page, and reports whether there may be more.
func (p *pass) step(tx *store.Tx) (more bool) {
	var rows []uint64
	for row := range journal.From(tx, p.next) {
		if rows = append(rows, row.Index); len(rows) == page {
			break
		}
	}
	for _, index := range rows {
		entry, err := journal.At(tx, index).Entry()
		if err == nil && p.over(index, entry) {
			return false
		}
		p.next = index + 1
		switch {
		case err != nil, journal.Erased(tx, index):
		case entry.Event == transcripts.Sent, entry.Event == transcripts.Received:
			p.consider(tx, index, entry)
		case aboutAFact(entry):
			p.considerFact(tx, index, entry)
		case !quotesNobody(entry):
			p.considerNote(tx, index, entry)
		}
	}
	return len(rows) == page
}

func (p *pass) consider(tx *store.Tx, index uint64, entry transcripts.Entry) {
	wanted := p.scope.Covers(entry.Time, entry.Peer)
	if wanted && !p.inUse(tx, entry) && (entry.Evidence == nil || !bytes.Equal(entry.Evidence, p.envelope)) {
		erase := func() error { p.journal.Erase(tx, index, p.why); return nil }
		if entry.Event == transcripts.Received { // which gives the peer back some of its quota
			tx.Fail(peers.Charge(tx, entry.Peer, erase))
		} else {
			tx.Fail(erase())
		}
		p.Erased.Erased++
		return
	}
	if journal.Evidence(tx, index) != nil {
		p.envelope = entry.Evidence
	}
	p.firstKept = cmp.Or(p.firstKept, &index)
	if wanted {
		p.Kept++
	}
}

// quotesNobody reports whether entry holds only the daemon's own words, or the principal's settings.
// Whatever is not named here is erased.
func quotesNobody(entry transcripts.Entry) bool {
	switch entry.Event {
	case transcripts.Act: // one that decides a ticket repeats its summary
		return entry.Ticket == protocol.TicketID{}
	case transcripts.Alert:
		return entry.Peer.IsZero()
	case transcripts.Refused, transcripts.Rejected, transcripts.Voided, transcripts.Linked,
		transcripts.Erased, transcripts.Case, transcripts.Task, transcripts.Mandate:
		return true
	default:
		return false
	}
}

// considerNote is [pass.consider] for an entry that is no message.
func (p *pass) considerNote(tx *store.Tx, index uint64, entry transcripts.Entry) {
	wanted := p.scope.Covers(entry.Time, entry.Peer)
	if wanted && !p.tickets.InUse(tx, entry.Ticket) {
		p.journal.Erase(tx, index, p.why)
		p.Records++
		return
	}
	p.firstKept = cmp.Or(p.firstKept, &index)
	if wanted {
		p.KeptRecords++
	}
}

// eraseCopies takes the pass through all that is kept outside the log.
func (p *pass) eraseCopies() error {
	for place := new(journal.Place); place != nil; {
		var done store.Progress
		err := p.db.Update(func(tx *store.Tx) error {
			done, place = p.journal.EraseCopies(tx, p.scope, *place)
			return nil
		})
		if err != nil {
			return err
		}
		p.Records += done.Erased
		p.KeptRecords += done.Kept
	}
	return nil
}

func (p *pass) inUse(tx *store.Tx, entry transcripts.Entry) bool {
	if entry.Event == transcripts.Sent {
		return p.courier.Needs(tx, entry)
	}
	item, _ := p.courier.Received(tx, entry.Message)
	return inbox.Has(tx, item) || inbox.Has(tx, item.Silently())
}

func (f *feature) erase(ctx context.Context, caller *api.Caller, r client.EraseRequest) (client.Erased, error) {
	if r == (client.EraseRequest{}) {
		return client.Erased{}, protocol.Invalid.Errorf("name a peer or a period, or else say all")
	}
	if r.All && r != (client.EraseRequest{All: true}) {
		return client.Erased{}, protocol.Invalid.Errorf("say all, or else name a peer or a period, but not both")
	}
	if r.Until != 0 && r.Until <= r.Since {
		return client.Erased{}, protocol.Invalid.Errorf("the period ends before it begins; since is the earlier time")
	}
	scope := store.Scope{Since: r.Since, Until: cmp.Or(r.Until, math.MaxInt64)}
	p := &pass{feature: f, scope: scope, why: "Erased by the principal."}
	// It goes through the whole log, whose times are out of order if the clock was ever wrong.
	end := f.journal.Durable().Size()
	p.over = func(index uint64, _ transcripts.Entry) bool { return index >= end }
	err := f.db.Update(func(tx *store.Tx) error {
		if r.Peer != "" {
			peer, err := f.peers.FindEver(tx, r.Peer)
			p.scope.Peer = peer.ID()
			tx.Fail(err)
		}
		f.journal.Record(tx, journal.Act{
			By: caller.Principal(), Kind: "erase", Peer: p.scope.Peer,
			Summary: "Erased the content of messages.", Detail: r,
		})
		tx.ScrubLater()
		return nil
	})
	for more := true; more && err == nil; {
		more, err = store.Write(f.db, func(tx *store.Tx) (bool, error) { return p.step(tx), nil })
	}
	if err == nil {
		err = p.eraseCopies()
	}
	if err == nil {
		f.restart(ctx)
	}
	return p.Erased, err
}

func (f *feature) retain(_ context.Context, caller *api.Caller, r client.Retention) (client.Retention, error) {
	summary := fmt.Sprintf("Keep the content of messages %v.", r)
	if r.For != 0 && r.For.Duration() < time.Hour {
		return r, protocol.Invalid.Errorf("the shortest retention is an hour")
	}
	return r, f.db.Update(func(tx *store.Tx) error {
		f.journal.Record(tx, journal.Act{By: caller.Principal(), Kind: "retention", Summary: summary, Detail: r})
		f.schedule(tx, retention{For: r.For}, 0)
		return nil
	})
}

func (f *feature) schedule(tx *store.Tx, r retention, after time.Duration) {
	r.Due = protocol.At(time.Now()).Add(after)
	f.retentions.Put(tx, key, r)
	if r.For != 0 {
		f.sweep(tx, r.Due, nil)
	}
}

// onSweep erases a page at a time, and starts each hour from the first entry that it had to keep.
func (f *feature) onSweep(tx *store.Tx, _ []byte) error {
	r, _ := f.retentions.Get(tx, key)
	now := protocol.At(time.Now())
	if r.For == 0 || now < r.Due {
		return nil
	}
	scope := store.Scope{Until: now.Add(-r.For.Duration())}
	if r.Copies != nil {
		f.sweepCopies(tx, r, scope)
		return nil
	}
	p := &pass{
		feature: f, scope: scope, why: "Erased, as it was past the retention.",
		next: r.Next, firstKept: r.Kept, envelope: r.Envelope,
	}
	// An entry from the future says nothing about the age of those after it.
	p.over = func(_ uint64, e transcripts.Entry) bool {
		return e.Time >= scope.Until && e.Time <= now && e.Evidence == nil
	}
	if p.step(tx) {
		f.schedule(tx, retention{For: r.For, Next: p.next, Kept: p.firstKept, Envelope: p.envelope}, 0)
	} else {
		f.schedule(tx, retention{For: r.For, Next: *cmp.Or(p.firstKept, &p.next), Copies: new(journal.Place)}, 0)
	}
	return nil
}

func (f *feature) sweepCopies(tx *store.Tx, r retention, scope store.Scope) {
	_, r.Copies = f.journal.EraseCopies(tx, scope, *r.Copies)
	if r.Copies != nil {
		f.schedule(tx, r, 0)
		return
	}
	f.schedule(tx, r, time.Hour)
}
