package store

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/go-json-experiment/json"

	"agentd/protocol"
)

// Encrypted is a table of JSON values that no file may hold in the clear. Each
// row is bound to its key, so one that was changed or moved cannot be read.
type Encrypted[T any] struct {
	table  Table
	secret protocol.Keys
	// what names a row, in errors and in the context of its encryption, which bound ends.
	what  string
	bound []byte
}

// NewEncrypted returns the table with that name. What is the word for one
// row. Stored rows are bound to it, so it can never change.
func NewEncrypted[T any](name, what string, secret protocol.Keys) Encrypted[T] {
	return Encrypted[T]{table: Table{Name: name}, secret: secret, what: what}
}

// BoundTo returns the same table, for a row that may be read only while parts stay the same.
func (e Encrypted[T]) BoundTo(parts ...[]byte) Encrypted[T] {
	e.bound = slices.Concat(parts...)
	return e
}

// Table returns the table that holds the rows.
func (e Encrypted[T]) Table() Table { return e.table }

func (e Encrypted[T]) context(key []byte) []byte {
	return slices.Concat([]byte("agentd/1 "+e.what), key, e.bound)
}

// Get returns the row at key, or the zero T. A damaged row fails tx.
func (e Encrypted[T]) Get(tx *Tx, key []byte) (value T, ok bool) {
	if tx.Get(e.table, key) == nil {
		return value, false
	}
	value, err := e.Read(tx, key)
	tx.Fail(err)
	return value, err == nil
}

// Read returns a row that should be there, and leaves it to the caller what to do if it is not.
func (e Encrypted[T]) Read(tx *Tx, key []byte) (value T, _ error) {
	plain, err := e.secret.Decrypt(tx.Get(e.table, key), e.context(key))
	if err != nil || json.Unmarshal(plain, &value) != nil {
		return *new(T), fmt.Errorf("the store is damaged: %s %s cannot be read", e.what, spell(key))
	}
	return value, nil
}

// spell writes a key as people know it, if it is an id.
func spell(key []byte) string {
	if len(key) == len(protocol.MessageID{}) {
		return protocol.MessageID(key).String()
	}
	return fmt.Sprintf("%x", key)
}

// Put stores value at key.
func (e Encrypted[T]) Put(tx *Tx, key []byte, value T) {
	plain, err := json.Marshal(&value)
	tx.Fail(err)
	tx.Put(e.table, slices.Clone(key), e.secret.Encrypt(plain, e.context(key)))
}

// Reencrypt stores the row at key again, under the newest key.
func (e Encrypted[T]) Reencrypt(tx *Tx, key []byte) {
	if row := tx.Get(e.table, key); row != nil {
		tx.Put(e.table, slices.Clone(key), e.secret.Reencrypt(row, e.context(key)))
	}
}

// Delete removes the row at key.
func (e Encrypted[T]) Delete(tx *Tx, key []byte) { tx.Delete(e.table, key) }

// Scan yields the rows whose keys start with prefix.
func (e Encrypted[T]) Scan(tx *Tx, prefix []byte) iter.Seq2[[]byte, T] {
	return func(yield func([]byte, T) bool) {
		for key := range tx.Scan(e.table, prefix, nil) {
			if value, ok := e.Get(tx, key); !ok || !yield(key, value) {
				return
			}
		}
	}
}

// Ordered is an [Encrypted] table that also knows the order in which its rows came.
type Ordered[T any] struct {
	Encrypted[T]
	// order maps a rising number to a key.
	order Table
}

// OrderedBy returns e with its order kept in the table of that name.
func (e Encrypted[T]) OrderedBy(name string) Ordered[T] {
	return Ordered[T]{e, Table{Name: name, Sequential: true}}
}

// Enter makes key the newest, and returns its number, counted from 1.
func (o Ordered[T]) Enter(tx *Tx, key []byte) uint64 {
	number := uint64(1)
	for last := range tx.ScanBack(o.order, Number(math.MaxUint64)) {
		number += ParseNumber(last)
		break
	}
	tx.Put(o.order, Number(number), slices.Clone(key))
	return number
}

// Newest yields each row after its stored size, newest first, and ends at one that cannot be read.
func (o Ordered[T]) Newest(tx *Tx) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for _, key := range tx.ScanBack(o.order, Number(math.MaxUint64)) {
			if value, ok := o.Get(tx, key); !ok || !yield(len(tx.Get(o.table, key)), value) {
				return
			}
		}
	}
}
