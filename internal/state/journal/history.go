package journal

import (
	"bytes"

	"golang.org/x/mod/sumdb/tlog"

	"agentd/internal/edge/store"
	"agentd/transcripts"
)

// Durable returns the log as far as it is on disk.
func (j *Journal) Durable() transcripts.Tree { return *j.durable.Load() }

// Extends reports whether the log once had that size and root.
func Extends(tx *store.Tx, size uint64, root tlog.Hash) bool {
	// The subtrees of a size are its set bits, and each is the last hash stored with its last entry.
	var hashes []tlog.Hash
	for end := size; end > 0; end &= end - 1 {
		key := store.Number(end - 1)
		_, stored := row(key, tx.Get(entries, key))
		if len(stored) < tlog.HashSize {
			return false
		}
		hashes = append(hashes, tlog.Hash(stored[len(stored)-tlog.HashSize:]))
	}
	if size == 0 {
		return true
	}
	sum := hashes[0]
	for _, left := range hashes[1:] {
		sum = tlog.NodeHash(left, sum)
	}
	return sum == root
}

// Evidence returns the signed envelope that is kept with the entry at index, if any.
func Evidence(tx *store.Tx, index uint64) []byte { return tx.Get(evidence, store.Number(index)) }

// Erased reports whether the content at index is.
func Erased(tx *store.Tx, index uint64) bool {
	_, erased := erasure(tx, index)
	return erased
}

// Salted returns a copy of what the digest of the entry at index covers.
func Salted(tx *store.Tx, index uint64) []byte {
	return bytes.Clone(tx.Get(contents, store.Number(index)))
}
