package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"agentd/internal/edge/config"
)

// Copy calls write with a snapshot of the whole file, and its size.
func (s *Store) Copy(write func(size int64, snapshot io.WriterTo) error) error {
	return s.View(func(tx *Tx) error { return write(tx.bolt.Size(), tx.bolt) })
}

// Check reads every page, and returns the first fault in the file's structure.
func (s *Store) Check() error {
	return s.View(func(tx *Tx) error {
		return tx.bolt.ForEach(
			func(_ []byte, b *bbolt.Bucket) error { return b.ForEach(func(_, _ []byte) error { return nil }) },
		)
	})
}

var scrubKey = []byte("scrub")

// ScrubLater has the file rewritten when it is next opened. Until then, what was deleted lingers in its free pages.
func (tx *Tx) ScrubLater() { tx.Put(meta, scrubKey, []byte{1}) }

// scrub rewrites the file at path if that is due, and reports whether it did.
// If it cannot, as on a full disk, it is still due the next time.
func (s *Store) scrub(path string) bool {
	if due, _ := Read(s, func(tx *Tx) (bool, error) { return tx.Get(meta, scrubKey) != nil, nil }); !due {
		return false
	}
	fresh := path + ".new"
	_ = os.Remove(fresh)
	defer os.Remove(fresh)
	db, err := bbolt.Open(fresh, 0o600, &bbolt.Options{NoSync: true})
	if err != nil {
		return false
	}
	err = guard(func() error { return bbolt.Compact(db, s.db, 16<<20) })
	if err == nil {
		err = db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte(meta.Name)).Delete(scrubKey) })
	}
	if errors.Join(err, db.Sync(), db.Close()) != nil || os.Rename(fresh, path) != nil {
		return false
	}
	_ = config.SyncDir(filepath.Dir(path)) // the old file is no longer ours to use either way
	return true
}
