package store

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
)

// Records is a table of JSON values. Decoded values are remembered for as long
// as the stored bytes stay the same, so reading is cheap and never stale. They
// are shared: change a copy of a slice or map, never the one you were given.
type Records[T any] struct {
	table Table

	mu      sync.Mutex
	decoded map[string]decoded[T]
}

type decoded[T any] struct {
	stored []byte
	value  T
}

const maxDecoded = 512

// NewRecords returns the table with that name.
func NewRecords[T any](name string) *Records[T] {
	return &Records[T]{table: Table{Name: name}, decoded: map[string]decoded[T]{}}
}

// Table returns the table that holds the records.
func (r *Records[T]) Table() Table { return r.table }

// Get returns the record at key, or the zero T.
func (r *Records[T]) Get(tx *Tx, key []byte) (value T, ok bool) {
	if d := r.deferred(tx, key); d != nil {
		return *d.value.(*T), true
	}
	stored := tx.Get(r.table, key)
	if stored == nil {
		return value, false
	}
	return r.decode(tx, key, stored)
}

// Read returns a record that should be there, and leaves it to the caller what to do if it is not.
func (r *Records[T]) Read(tx *Tx, key []byte) (value T, _ error) {
	if json.Unmarshal(tx.Get(r.table, key), &value) != nil {
		return *new(T), r.damaged()
	}
	return value, nil
}

func (r *Records[T]) damaged() error {
	return fmt.Errorf("the store is damaged: a row of %s cannot be read", r.table.Name)
}

// Put stores value at key. A job that keeps putting one row, as a batch does
// its counters, has it encoded only once.
func (r *Records[T]) Put(tx *Tx, key []byte, value T) {
	if d := r.deferred(tx, key); d != nil {
		*d.value.(*T) = value
		return
	}
	tx.flush(r.table.Name)
	latest := new(value)
	tx.deferred = append(tx.deferred, deferred{r.table.Name, key, latest, func() { r.write(tx, key, *latest) }})
}

func (r *Records[T]) deferred(tx *Tx, key []byte) *deferred {
	if i := tx.deferredIn(r.table.Name); i >= 0 && bytes.Equal(tx.deferred[i].key, key) {
		return &tx.deferred[i]
	}
	return nil
}

func (r *Records[T]) write(tx *Tx, key []byte, value T) {
	stored, err := json.Marshal(&value)
	if err != nil {
		tx.Fail(fmt.Errorf("encoding a row of %s: %w", r.table.Name, err))
		return
	}
	tx.Put(r.table, key, stored)
	r.remember(key, decoded[T]{stored, value})
}

// Delete removes the record at key.
func (r *Records[T]) Delete(tx *Tx, key []byte) { tx.Delete(r.table, key) }

// Scan is [Tx.Scan] for records.
func (r *Records[T]) Scan(tx *Tx, prefix, from []byte) iter.Seq2[[]byte, T] {
	return func(yield func([]byte, T) bool) {
		for key, stored := range tx.Scan(r.table, prefix, from) {
			if value, ok := r.decode(tx, key, stored); !ok || !yield(key, value) {
				return
			}
		}
	}
}

// All yields every record.
func (r *Records[T]) All(tx *Tx) iter.Seq2[[]byte, T] { return r.Scan(tx, nil, nil) }

func (r *Records[T]) decode(tx *Tx, key, stored []byte) (T, bool) {
	r.mu.Lock()
	known := r.decoded[string(key)]
	r.mu.Unlock()
	if known.stored != nil && bytes.Equal(known.stored, stored) {
		return known.value, true
	}
	fresh := decoded[T]{stored: bytes.Clone(stored)}
	if err := json.Unmarshal(stored, &fresh.value); err != nil {
		tx.Fail(r.damaged())
		return *new(T), false
	}
	r.remember(key, fresh)
	return fresh.value, true
}

func (r *Records[T]) remember(key []byte, d decoded[T]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.decoded) >= maxDecoded {
		clear(r.decoded)
	}
	r.decoded[string(key)] = d
}

// A deferred row has been put but not yet encoded, in case its job puts it again.
type deferred struct {
	table string
	key   []byte
	value any
	write func()
}

// deferredIn returns the one deferred row of a table, or -1.
func (tx *Tx) deferredIn(table string) int {
	return slices.IndexFunc(tx.deferred, func(d deferred) bool { return d.table == table })
}

func (tx *Tx) flush(table string) {
	if i := tx.deferredIn(table); i >= 0 {
		write := tx.deferred[i].write
		tx.deferred = slices.Delete(tx.deferred, i, i+1)
		write()
	}
}

func (tx *Tx) flushAll() {
	for len(tx.deferred) > 0 {
		tx.flush(tx.deferred[0].table)
	}
}
