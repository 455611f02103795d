package store

import "bytes"

// Rows is a table of records, encrypted or not.
type Rows[T any] interface {
	Table() Table
	Read(tx *Tx, key []byte) (T, error)
	Put(tx *Tx, key []byte, value T)
	Delete(tx *Tx, key []byte)
}

// Each is [Page] for the whole of a table that is known to be small.
func Each[T any](tx *Tx, rows Rows[T], visit func(key []byte, row T)) {
	next, _ := Page(tx, rows, nil, visit)
	for next != nil {
		next, _ = Page(tx, rows, next, visit)
	}
}

// pageRows keeps each transaction of a long job short.
const pageRows = 128

// Page calls visit, which may write, for some rows from a key on. It returns the key to go on from, or nil
// at the end. It passes over damaged rows and counts them, so that one cannot hold up the work on the rest.
func Page[T any](tx *Tx, rows Rows[T], from []byte, visit func(key []byte, row T)) (next []byte, damaged int) {
	var keys [][]byte
	for key := range tx.Scan(rows.Table(), nil, from) {
		if len(keys) == pageRows {
			next = bytes.Clone(key)
			break
		}
		keys = append(keys, bytes.Clone(key))
	}
	for _, key := range keys {
		row, err := rows.Read(tx, key)
		if err != nil {
			damaged++
			continue
		}
		visit(key, row)
	}
	return next, damaged
}
