// Package journal stores the transcript. It is also the one place where a
// message is kept: the inbox and the outbox are indexes into it.
package journal

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/transcripts"
)

// These three are keyed by index. A row of entries is its hashes, then its leaf.
var (
	entries  = store.Table{Name: "entries", Sequential: true}
	contents = store.Table{Name: "contents", Sequential: true}
	evidence = store.Table{Name: "evidence", Sequential: true}
)

var (
	heads   = store.Table{Name: "head"}
	headKey = []byte("head")
)

// A Journal appends to the transcript, and signs it at the end of each commit.
type Journal struct {
	self   *identity.Agent
	copies map[string]store.Eraser

	durable atomic.Pointer[transcripts.Tree]
	decided atomic.Uint64

	// Only the store's writer touches these.
	tree   transcripts.Tree
	signed uint64
	marked mark
}

// Create signs the empty log of a new store, so that from then on a missing
// checkpoint can only mean damage.
func Create(db *store.Store, self *identity.Agent) error {
	return db.Update((&Journal{self: self}).sign)
}

// Open continues the log in db from its signed head.
func Open(db *store.Store, self *identity.Agent) (*Journal, error) {
	j := &Journal{self: self, copies: map[string]store.Eraser{}}
	head, err := store.Read(db, readHead)
	signer := signerOf(head, self)
	if err == nil {
		j.tree, err = head.Open(signer)
	}
	if err == nil && signer != self.Card.Signer() { // the keys have been replaced
		err = db.Update(j.sign)
	}
	if err != nil {
		return nil, fmt.Errorf("the log cannot be continued: %w", err)
	}
	j.signed = j.tree.Size()
	j.durable.Store(new(j.tree))
	db.BeforeCommit(func(tx *store.Tx) error {
		if j.signed == j.tree.Size() {
			return nil
		}
		return j.sign(tx)
	})
	return j, nil
}

func (j *Journal) sign(tx *store.Tx) error {
	head, err := j.tree.Sign(j.self, protocol.At(time.Now()))
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(head)
	tx.Put(heads, headKey, encoded)
	tx.OnCommit(func() {
		j.signed = j.tree.Size()
		j.durable.Store(new(j.tree))
	})
	return err
}

func readHead(tx *store.Tx) (head transcripts.Head, err error) {
	stored := tx.Get(heads, headKey)
	if stored == nil {
		return head, errors.New("the log's checkpoint was removed")
	}
	if json.Unmarshal(stored, &head) != nil {
		return head, errors.New("the log's checkpoint was changed")
	}
	return head, nil
}

// Append adds an entry, setting its time and digest, and returns its index.
func (j *Journal) Append(tx *store.Tx, entry transcripts.Entry, content []byte) uint64 {
	salted := transcripts.Salt(content)
	entry.Time, entry.Digest = protocol.At(time.Now()), transcripts.Digest(salted)
	leaf, err := json.Marshal(&entry)
	tx.Fail(err)

	before := j.tree
	tx.OnUndo(func() { j.tree = before })
	var hashes []byte
	j.tree, hashes = before.Append(leaf)

	key := store.Number(before.Size())
	tx.Put(entries, key, append(hashes, leaf...))
	tx.Put(contents, key, salted)
	j.markBlock(tx, entry.Peer, before.Size())
	if entry.Event == transcripts.Act || entry.Event == transcripts.Stopped {
		tx.OnCommit(func() { j.decided.Store(before.Size() + 1) })
	}
	return before.Size()
}

// Decided returns the size of the log just after its latest act or stop, counting only those since it was
// opened.
func (j *Journal) Decided() uint64 { return j.decided.Load() }

// Note adds an entry whose content is a sentence for people.
func (j *Journal) Note(tx *store.Tx, entry transcripts.Entry, format string, args ...any) {
	j.Append(tx, entry, fmt.Appendf(nil, format, args...))
}

// Attach keeps a signed envelope with the first entry that commits to it.
func Attach(tx *store.Tx, index uint64, envelope []byte) {
	tx.Put(evidence, store.Number(index), envelope)
}

// A Row is a stored entry, not yet decoded.
type Row struct {
	Index uint64
	Leaf  []byte
}

func row(key, value []byte) (r Row, hashes []byte) {
	index := store.ParseNumber(key)
	split := min(transcripts.HashesSize(index), len(value))
	return Row{index, value[split:]}, value[:split]
}

// Entry decodes r.
func (r Row) Entry() (entry transcripts.Entry, err error) {
	if json.Unmarshal(r.Leaf, &entry) != nil {
		return entry, damaged(r.Index)
	}
	return entry, nil
}

func damaged(index uint64) error {
	return protocol.VerifyLog.After(fmt.Errorf("entry %d of the log is damaged", index))
}

// Content returns the content at index, which is empty if it is gone.
func Content(tx *store.Tx, index uint64) []byte {
	return transcripts.Salted(tx.Get(contents, store.Number(index))).Content()
}

// Intact is [Content], but nil unless it is what its entry commits to. It is
// for content that we are about to vouch for.
func Intact(tx *store.Tx, index uint64) []byte {
	salted := transcripts.Salted(tx.Get(contents, store.Number(index)))
	digest, _ := transcripts.Digest(salted).AppendText([]byte(`"digest":"`))
	if !bytes.Contains(At(tx, index).Leaf, digest) {
		return nil
	}
	return salted.Content()
}

// At returns the row at index.
func At(tx *store.Tx, index uint64) Row {
	key := store.Number(index)
	r, _ := row(key, tx.Get(entries, key))
	return r
}

// From yields the rows from index onwards.
func From(tx *store.Tx, index uint64) iter.Seq[Row] {
	return rows(tx.Scan(entries, nil, store.Number(index)))
}

// Before yields the rows before index, newest first.
func Before(tx *store.Tx, index uint64) iter.Seq[Row] {
	return rows(tx.ScanBack(entries, store.Number(index)))
}

// Last returns the newest row, unless the log is empty.
func Last(tx *store.Tx) (Row, bool) {
	for r := range Before(tx, math.MaxUint64) {
		return r, true
	}
	return Row{}, false
}

func rows(stored iter.Seq2[[]byte, []byte]) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for key, value := range stored {
			if r, _ := row(key, value); !yield(r) {
				return
			}
		}
	}
}
