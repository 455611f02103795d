package audit

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

// scanPage bounds the rows read in one snapshot.
const scanPage = 8192

// A search is one call's progress through the log.
type search struct {
	*feature
	audience     client.Role
	since, until protocol.Time
	peer         protocol.ID
	peerText     []byte // as it stands in a leaf
	grep         string // in lower case
	sieve        sieve
	messages     bool
	reading      bool
	limit        int

	found []client.LogEntry
	size  int
}

func (s *search) full() bool { return len(s.found) >= s.limit || s.size > client.MaxPageBytes }

func (f *feature) log(ctx context.Context, caller *api.Caller, r client.LogRequest) (page client.LogPage, err error) {
	s := &search{
		feature:  f,
		audience: caller.Role(),
		since:    r.Since,
		until:    r.Until,
		grep:     strings.ToLower(r.Grep),
		messages: r.Messages,
	}
	s.sieve, s.reading = newSieve(s.grep), r.Reading && caller.Role() == client.Agent
	if s.limit, err = api.Limit(r.Limit); err != nil {
		return page, err
	}
	err = f.db.ViewLatest(func(tx *store.Tx) error {
		if newest, ok := journal.Last(tx); ok {
			page.Next = newest.Index + 1
		}
		if !r.ID.IsZero() {
			return s.byID(tx, r.ID)
		}
		if r.Peer == "" {
			return nil
		}
		peer, err := f.peers.FindEver(tx, r.Peer)
		s.peer, s.peerText = peer.ID(), []byte(peer.ID().String())
		return err
	})
	switch {
	case err != nil, !r.ID.IsZero():
	case r.From == nil:
		err = s.backwards(ctx, min(cmp.Or(r.Before, page.Next), page.Next))
	default:
		page.Next, err = s.forwards(ctx, *r.From, r.Wait)
	}
	page.Entries = s.found
	return page, err
}

// byID finds the entry of one message, sent or received.
func (s *search) byID(tx *store.Tx, id protocol.MessageID) error {
	if item, ok := s.courier.Received(tx, id); ok {
		s.add(s.project(tx, journal.At(tx, item.Index)))
		return nil
	}
	if ref, ok := s.courier.Locate(tx, id); ok {
		s.add(s.project(tx, journal.At(tx, ref.Index(tx))))
		return nil
	}
	return protocol.Invalid.Errorf("this agent has neither sent nor received a message %s", id)
}

func (s *search) add(entry client.LogEntry) {
	s.found, s.size = append(s.found, entry), s.size+len(entry.Text)
	if s.reading && entry.Untrusted {
		s.brake.NoteRead(entry.Index)
	}
}

func (s *search) backwards(ctx context.Context, before uint64) (err error) {
	for more := true; more && err == nil; err = ctx.Err() {
		err := s.db.View(func(tx *store.Tx) error {
			before, more = s.scan(tx, journal.BeforeNear(tx, s.peer, before), true)
			return nil
		})
		if err != nil {
			return err
		}
	}
	slices.Reverse(s.found)
	return err
}

func (s *search) forwards(ctx context.Context, from uint64, wait client.Seconds) (next uint64, err error) {
	for more := true; more && err == nil; {
		err = api.Poll(ctx, s.db, wait, func(tx *store.Tx) (bool, error) {
			var last uint64
			if last, more = s.scan(tx, journal.FromNear(tx, s.peer, from), false); last != math.MaxUint64 {
				from = last + 1
			}
			return more || len(s.found) > 0, nil
		})
	}
	return from, err
}

// scan looks at one page of rows. It returns the index of the last that it
// looked at, or [math.MaxUint64], and whether to go on with another page.
func (s *search) scan(tx *store.Tx, rows iter.Seq[journal.Row], backwards bool) (last uint64, more bool) {
	last, seen := uint64(math.MaxUint64), 0
	for row := range rows {
		last = row.Index
		seen++
		if seen == scanPage || s.mayMatch(tx, row) {
			entry := s.project(tx, row)
			if entry.Time < s.since && backwards && entry.Event != "" {
				return last, false
			}
			if s.matches(row, entry) {
				s.add(entry)
			}
		}
		if s.full() || seen == scanPage {
			return last, !s.full()
		}
	}
	return last, false
}

// Only a plain message that is not sealed is shown as it is stored.
var plainMessage, sealed = []byte(`"kind":"message"`), []byte(`"sealed":`)

var sentEvent, receivedEvent = []byte(`"event":"sent"`), []byte(`"event":"received"`)

// concerns reports whether row has the peer and the event that were asked for.
func (s *search) concerns(row journal.Row) bool {
	return bytes.Contains(row.Leaf, s.peerText) &&
		(!s.messages || bytes.Contains(row.Leaf, sentEvent) || bytes.Contains(row.Leaf, receivedEvent))
}

// mayMatch rules out most rows without decoding them.
func (s *search) mayMatch(tx *store.Tx, row journal.Row) bool {
	if !s.concerns(row) {
		return false
	}
	if s.grep == "" || !bytes.Contains(row.Leaf, plainMessage) || bytes.Contains(row.Leaf, sealed) {
		return true
	}
	content := journal.Content(tx, row.Index)
	// An escape sequence could hide a match.
	return bytes.IndexByte(content, '\\') >= 0 || s.sieve.passes(content)
}

func (s *search) matches(row journal.Row, entry client.LogEntry) bool {
	return entry.Time >= s.since && (s.until == 0 || entry.Time < s.until) && s.concerns(row) &&
		(s.grep == "" || strings.Contains(strings.ToLower(entry.Text), s.grep))
}

// project returns a row as the caller may see it. A damaged row says so, and
// does not hide the others.
func (s *search) project(tx *store.Tx, row journal.Row) client.LogEntry {
	entry, err := row.Entry()
	if err != nil {
		return client.LogEntry{Index: row.Index, Text: err.Error()}
	}
	shown := client.LogEntry{
		Index:       row.Index,
		Time:        entry.Time,
		Event:       entry.Event,
		AgentID:     entry.Peer,
		ID:          entry.Message,
		Kind:        entry.Kind,
		Tier:        entry.Tier,
		Reason:      entry.Reason,
		Redelivered: entry.Redelivered,
		Ticket:      entry.Ticket,
		Authored:    entry.Authored,
		Untrusted:   entry.Event == transcripts.Received,
	}
	if !entry.Peer.IsZero() {
		shown.Peer = s.peers.Name(tx, entry.Peer)
	}
	switch content := journal.Content(tx, row.Index); entry.Event {
	case transcripts.Sent, transcripts.Received:
		shown.Text = s.courier.Show(tx, row.Index, s.audience).Text
		if (shown.Untrusted || entry.Sealed) && s.audience == client.Agent &&
			s.brake.Standing().State != safetystop.Running {
			shown.Text = "(The agent is stopped, so only the principal can read this: add --as-principal.)"
		}
	case transcripts.Act, transcripts.Report, transcripts.Mandate:
		shown.Text = journal.Summary(content)
	default:
		shown.Text = strings.ToValidUTF8(string(content), "?")
	}
	if shown.Text == "" && journal.Erased(tx, row.Index) {
		shown.Text = journal.ErasedText
	}
	if ref, ok := s.courier.Locate(tx, entry.Message); ok && entry.Event == transcripts.Sent {
		status := s.courier.Status(tx, ref)
		shown.State, shown.Reason = status.State, status.Reason
	}
	return shown
}
