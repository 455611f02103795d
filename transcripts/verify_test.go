package transcripts_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/protocol"
	"agentd/transcripts"
)

// A storedLog is what a daemon would have on disk.
type storedLog struct {
	tree    transcripts.Tree
	records []transcripts.Record
}

func (l *storedLog) add(entry transcripts.Entry, content, evidence []byte) {
	r := transcripts.Record{Index: l.tree.Size(), Content: transcripts.Salt(content), Evidence: evidence}
	entry.Time, entry.Digest = now, transcripts.Digest(r.Content)
	r.Leaf = must(json.Marshal(entry))
	l.tree, r.Hashes = l.tree.Append(r.Leaf)
	l.records = append(l.records, r)
}

func (l *storedLog) head() transcripts.Head { return must(l.tree.Sign(ada, now)) }

// sampleLog has seven entries. Entries 2 and 3 came in one envelope, and 4 in another.
func sampleLog() *storedLog {
	l := new(storedLog)
	received := func(seq uint64, envelope string) transcripts.Entry {
		return transcripts.Entry{
			Event:    transcripts.Received,
			Message:  protocol.Stream{1}.Message(seq),
			Evidence: transcripts.Digest([]byte(envelope)),
		}
	}
	l.add(
		transcripts.Entry{Event: transcripts.Act},
		must(protocol.Canonical(must(alice.Sign("invite", now, "detail")))),
		nil,
	)
	l.add(transcripts.Entry{Event: transcripts.Linked}, []byte("Paired."), nil)
	l.add(received(1, "first"), []byte("one"), []byte("first"))
	l.add(received(2, "first"), []byte("two"), nil)
	l.add(received(3, "second"), []byte("three"), []byte("second"))
	l.add(transcripts.Entry{Event: transcripts.Sent}, []byte("four"), nil)
	l.add(transcripts.Entry{Event: transcripts.Alert}, nil, nil)
	return l
}

func verify(head transcripts.Head, records []transcripts.Record) error {
	v := must(transcripts.NewVerifier(ada.Card, head))
	for _, r := range records {
		if err := v.Add(r); err != nil {
			return err
		}
	}
	return v.Finish()
}

func wantError(t *testing.T, err error, start, end string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), start) || !strings.HasSuffix(err.Error(), end) {
		t.Errorf("got %v, want %q … %q", err, start, end)
	}
}

func TestUntouchedLogVerifies(t *testing.T) {
	for _, l := range []*storedLog{{}, sampleLog()} {
		if err := verify(l.head(), l.records); err != nil {
			t.Errorf("%d entries: %v", len(l.records), err)
		}
	}
}

func TestVerifierNamesTheDamagedEntry(t *testing.T) {
	every, withEvidence := []int{0, 1, 2, 3, 4, 5, 6}, []int{2, 4}
	for _, test := range []struct {
		name    string
		indexes []int
		damage  func(*transcripts.Record)
		want    string
	}{
		{"leaf", every, func(r *transcripts.Record) { r.Leaf = bytes.Replace(r.Leaf, []byte("2027-"), []byte("2026-"), 1) }, "was changed"},
		{"hashes", every, func(r *transcripts.Record) { r.Hashes[len(r.Hashes)-1]++ }, "was changed"},
		{"content", every, func(r *transcripts.Record) { r.Content = append(r.Content, '!') }, "its content was changed"},
		{"salt", every, func(r *transcripts.Record) { r.Content[0]++ }, "its content was changed"},
		{"no content", every, func(r *transcripts.Record) { r.Content = nil }, "its content was removed"},
		{"evidence", withEvidence, func(r *transcripts.Record) { r.Evidence[0]++ }, "its signed envelope was changed"},
		{"no evidence", withEvidence, func(r *transcripts.Record) { r.Evidence = nil }, "its signed envelope was removed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, i := range test.indexes {
				l := sampleLog()
				test.damage(&l.records[i])
				wantError(t, verify(l.head(), l.records), fmt.Sprintf("entry %d ", i), test.want)
			}
		})
	}
}

func TestVerifierNamesTheDamagedMessage(t *testing.T) {
	l := sampleLog()
	l.records[3].Content = nil
	wantError(
		t,
		verify(l.head(), l.records),
		"entry 3 (received message "+protocol.Stream{1}.Message(2).String(),
		"removed",
	)
}

func TestVerifierNamesTheRemovedEntry(t *testing.T) {
	l := sampleLog()
	for i := range l.records {
		want := fmt.Sprintf("entry %d was removed", i)
		wantError(t, verify(l.head(), slices.Concat(l.records[:i], l.records[i+1:])), want, "")
		wantError(t, verify(l.head(), l.records[:i]), want, "")
	}
}

func TestVerifierNamesTheAddedEntry(t *testing.T) {
	l := sampleLog()
	head := l.head()
	l.add(transcripts.Entry{Event: transcripts.Sent}, []byte("five"), nil)
	wantError(t, verify(head, l.records), "entry 7 was added", "")
}

func TestVerifierNoticesAConsistentRewrite(t *testing.T) {
	// Fresh salts make the second log another, though it says the same.
	wantError(t, verify(sampleLog().head(), sampleLog().records), "the log was rewritten", "")
}

// The daemon can sign any log, but not in its principal's name.
func TestActMustBeThePrincipals(t *testing.T) {
	l := sampleLog()
	l.add(
		transcripts.Entry{Event: transcripts.Act},
		must(protocol.Canonical(must(ada.Sign("invite", now, "detail")))),
		nil,
	)
	wantError(t, verify(l.head(), l.records), "entry 7 (act)", "not signed by "+alice.ID().Short())
}

// erase does to the record at index what a daemon would.
func (l *storedLog) erase(index uint64) {
	l.add(transcripts.Entry{Event: transcripts.Erased, Erases: &index}, []byte("Erased."), nil)
	r := &l.records[index]
	r.Content, r.Evidence, r.Erasure = nil, nil, l.records[len(l.records)-1].Leaf
}

// Taking a message can log something else, such as a ticket, before the next of the same envelope.
func TestAnErasedEntryMayStandInsideAnEnvelope(t *testing.T) {
	const first, between, second, next = 0, 1, 2, 3
	build := func(erased ...uint64) *storedLog {
		l := new(storedLog)
		received := func(envelope string) transcripts.Entry {
			return transcripts.Entry{Event: transcripts.Received, Evidence: transcripts.Digest([]byte(envelope))}
		}
		l.add(received("envelope"), []byte("one"), []byte("envelope"))
		l.add(transcripts.Entry{Event: transcripts.Ticket}, []byte("A ticket."), nil)
		l.add(received("envelope"), []byte("two"), nil)
		l.add(received("another"), []byte("three"), []byte("another"))
		for _, index := range erased {
			l.erase(index)
		}
		return l
	}
	for _, erased := range [][]uint64{{between}, {first}, {first, between}, {between, second}, {first, between, second}} {
		l := build(erased...)
		if err := verify(l.head(), l.records); err != nil {
			t.Errorf("with %v erased: %v", erased, err)
		}
		l.records[next].Evidence = nil
		wantError(t, verify(l.head(), l.records), "entry 3 ", "its signed envelope was removed")
	}
}
