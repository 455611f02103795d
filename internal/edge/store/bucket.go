package store

import (
	"bytes"

	"go.etcd.io/bbolt"
)

// A bucket is an open table.
type bucket struct {
	*bbolt.Bucket
	sequential bool
	highest    []byte // if sequential, a key that none in the table exceeds

	// In a snapshot of a sequential table, cursor stays at the row last looked up.
	cursor     *bbolt.Cursor
	key, value []byte
}

// get tries the neighbour of the row last looked up, and searches only if that is not it.
func (b *bucket) get(key []byte) []byte {
	if b.cursor == nil {
		return b.Get(key)
	}
	switch order := bytes.Compare(key, b.key); {
	case b.key == nil:
	case order > 0:
		b.key, b.value = b.cursor.Next()
	case order < 0:
		b.key, b.value = b.cursor.Prev()
	}
	if !bytes.Equal(key, b.key) {
		b.key, b.value = b.cursor.Seek(key)
	}
	if !bytes.Equal(key, b.key) {
		return nil
	}
	return b.value
}

// before returns the value that a write to key replaces. Appending spares the search for it.
func (b *bucket) before(key []byte) []byte {
	if !b.sequential || bytes.Compare(key, b.highest) <= 0 {
		return b.Get(key)
	}
	b.highest = key
	return nil
}

// bucket opens t, with every write to it so far in place.
func (tx *Tx) bucket(t Table, create bool) *bucket {
	tx.flush(t.Name)
	if b := tx.buckets[t.Name]; b != nil {
		return b
	}
	opened := tx.bolt.Bucket([]byte(t.Name))
	if opened == nil && create {
		var err error
		opened, err = tx.bolt.CreateBucket([]byte(t.Name))
		tx.Fail(err)
	}
	if opened == nil {
		return nil
	}
	b := &bucket{Bucket: opened}
	if t.Sequential && opened.Writable() {
		b.sequential, b.FillPercent = true, 1
		b.highest, _ = b.Cursor().Last()
	} else if t.Sequential {
		b.cursor = b.Cursor()
	}
	tx.buckets[t.Name] = b
	return b
}
