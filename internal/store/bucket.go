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
	}
	tx.buckets[t.Name] = b
	return b
}
