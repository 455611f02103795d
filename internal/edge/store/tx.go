package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"go.etcd.io/bbolt"
)

// A Table is a sorted map of bytes. It comes into being when first written.
type Table struct {
	Name string
	// Sequential packs pages full, for keys that are added in rising order.
	Sequential bool
}

// Number returns n as a key, or a value, that sorts by size.
func Number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// ParseNumber returns the number at the end of data, or 0 if there is none.
func ParseNumber(data []byte) uint64 {
	if len(data) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(data[len(data)-8:])
}

// A Tx is one function's access to the store. Like a [bufio.Writer] it keeps
// its first error, which then fails the function as a whole. Bytes read from it
// are valid until the function returns; bytes given to it must not change.
type Tx struct {
	bolt    *bbolt.Tx
	buckets map[string]*bucket
	err     error

	dirty    bool
	written  int
	grown    int
	changes  []change   // the current job's
	deferred []deferred // the current job's too
	onUndo   []func()
	onCommit []func()
	ifUndone []func(*Tx) // the current job's
}

type change struct {
	bucket   *bucket
	key, old []byte
}

func newTx(bolt *bbolt.Tx) *Tx { return &Tx{bolt: bolt, buckets: map[string]*bucket{}} }

// Fail makes the function that has tx fail with err, unless err is nil.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Err returns the error that the function will fail with, if there is one yet.
func (tx *Tx) Err() error { return tx.err }

// OnCommit has fn run once the writes are on disk, before any update returns.
// It runs on the writer, and must not block.
func (tx *Tx) OnCommit(fn func()) { tx.onCommit = append(tx.onCommit, fn) }

// OnUndo has fn run if the writes are undone, to put memory back in step.
func (tx *Tx) OnUndo(fn func()) { tx.onUndo = append(tx.onUndo, fn) }

// IfUndone has fn run after the writes are undone, if the function that has tx fails, and in the same
// commit. It is for what must be on record whether the function succeeds or not.
func (tx *Tx) IfUndone(fn func(*Tx)) { tx.ifUndone = append(tx.ifUndone, fn) }

// Grown returns a running total of the bytes added. Only differences mean anything.
func (tx *Tx) Grown() int {
	tx.flushAll()
	return tx.grown
}

// Get returns the value at key, or nil.
func (tx *Tx) Get(t Table, key []byte) []byte {
	if b := tx.bucket(t, false); b != nil {
		return b.get(key)
	}
	return nil
}

// Put sets key to a value, which must not be empty.
func (tx *Tx) Put(t Table, key, value []byte) {
	if b := tx.bucket(t, true); b != nil {
		tx.record(change{b, key, b.before(key)}, value)
		tx.Fail(b.Put(key, value))
	}
}

// Delete removes key, and reports whether it was there.
func (tx *Tx) Delete(t Table, key []byte) bool {
	old := tx.Get(t, key)
	if old != nil {
		b := tx.bucket(t, false)
		tx.record(change{b, key, old}, nil)
		tx.Fail(b.Delete(key))
	}
	return old != nil
}

// Add adds delta to the counter at key.
func (tx *Tx) Add(t Table, key []byte, delta int) {
	tx.Put(t, key, Number(uint64(max(0, tx.Count(t, key)+int64(delta)))))
}

// Count returns the counter at key.
func (tx *Tx) Count(t Table, key []byte) int64 { return int64(ParseNumber(tx.Get(t, key))) }

// Scan yields the rows whose keys start with prefix, from prefix+from upwards.
// The table must not be written meanwhile.
func (tx *Tx) Scan(t Table, prefix, from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		b := tx.bucket(t, false)
		if b == nil {
			return
		}
		c := b.Cursor()
		for k, v := c.Seek(slices.Concat(prefix, from)); k != nil && bytes.HasPrefix(k, prefix); k, v = c.Next() {
			if !yield(k, v) {
				return
			}
		}
	}
}

// ScanBack yields the rows whose keys are below before, downwards.
func (tx *Tx) ScanBack(t Table, before []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		b := tx.bucket(t, false)
		if b == nil {
			return
		}
		c := b.Cursor()
		first := c.Prev
		if k, _ := c.Seek(before); k == nil {
			first = c.Last
		}
		for k, v := first(); k != nil; k, v = c.Prev() {
			if !yield(k, v) {
				return
			}
		}
	}
}

func (tx *Tx) record(c change, value []byte) {
	const rowHeader = 16
	tx.changes = append(tx.changes, c)
	tx.dirty = true
	tx.written += len(c.key) + len(value)
	tx.grown += len(value) - len(c.old)
	if c.old == nil {
		tx.grown += rowHeader + len(c.key)
	}
}

func (tx *Tx) run(fn func(*Tx) error) error {
	tx.Fail(fn(tx))
	tx.flushAll()
	return tx.err
}

// isolate runs fn. If it fails, what it did is undone, and what it left for that case is done.
func (tx *Tx) isolate(fn func(*Tx) error) error {
	err := tx.attempt(fn)
	if err != nil {
		for _, instead := range tx.ifUndone {
			_ = tx.attempt(func(tx *Tx) error { // the caller hears of the first failure
				instead(tx)
				return nil
			})
		}
	}
	tx.ifUndone = nil
	return err
}

func (tx *Tx) attempt(fn func(*Tx) error) error {
	undos, commits, dirty := len(tx.onUndo), len(tx.onCommit), tx.dirty
	err := guard(func() error { return tx.run(fn) })
	if err != nil {
		for _, c := range slices.Backward(tx.changes) {
			c.undo()
		}
		tx.undoMemory(undos)
		tx.onCommit, tx.dirty = tx.onCommit[:commits], dirty
	}
	tx.changes, tx.deferred, tx.err = tx.changes[:0], tx.deferred[:0], nil
	return err
}

// undo panics if it cannot, which rolls back the whole commit.
func (c change) undo() {
	var err error
	switch {
	case c.old != nil:
		err = c.bucket.Put(c.key, c.old)
	case c.bucket.Get(c.key) != nil:
		err = c.bucket.Delete(c.key)
	}
	if err != nil {
		panic(fmt.Errorf("undoing a write: %w", err))
	}
}

func (tx *Tx) undoMemory(from int) {
	for _, fn := range slices.Backward(tx.onUndo[from:]) {
		fn()
	}
	tx.onUndo = tx.onUndo[:from]
}

func (tx *Tx) end(committed bool) {
	if !committed {
		tx.undoMemory(0)
		return
	}
	for _, fn := range tx.onCommit {
		fn()
	}
}
