// Package timer does what must happen by itself at a given time, across
// restarts and sleep. What can be worked out on reading needs no timer.
package timer

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"time"

	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// A row's key is its time, kind and subject, and its value the kind again.
var rows = store.Table{Name: "timers"}

// poll bounds a wait, because the runtime's timers stand still while the
// machine sleeps. It is also when a handler that failed is tried again.
const poll = 30 * time.Second

// Timers is the table of timers.
type Timers struct {
	db       *store.Store
	log      *slog.Logger
	bell     notify.Bell
	handlers map[string]Handler
}

// A Handler acts on a timer that is due, in the transaction that removes it. A
// timer cannot be cancelled, so the handler checks that there is still a need.
type Handler func(tx *store.Tx, subject []byte) error

// A Timer sets a timer of one kind, for a subject of the caller's choosing.
type Timer func(tx *store.Tx, at protocol.Time, subject []byte)

// New returns the timers kept in db.
func New(db *store.Store, log *slog.Logger) *Timers {
	return &Timers{db, log, notify.NewBell(), map[string]Handler{}}
}

// Register declares a kind of timer. Call it before [Timers.Run]. It panics on a second of one name.
func (t *Timers) Register(kind string, handler Handler) Timer {
	if t.handlers[kind] != nil {
		panic("the kind of timer " + kind + " is registered twice")
	}
	t.handlers[kind] = handler
	return func(tx *store.Tx, at protocol.Time, subject []byte) {
		tx.Put(rows, slices.Concat(store.Number(uint64(at)), []byte(kind), subject), []byte(kind))
		tx.OnCommit(t.bell.Ring)
	}
}

// Run fires timers as they fall due, until ctx ends.
func (t *Timers) Run(ctx context.Context) {
	var failed []byte // the last key that did, so that it holds up no other
	for ctx.Err() == nil {
		key, err := t.after(failed)
		var wake <-chan time.Time
		switch {
		case err == nil && key != nil && until(key) <= 0:
			if err := t.db.Update(func(tx *store.Tx) error { return t.fire(tx, key) }); err != nil {
				t.log.Error("a timer failed, and will be tried again", "error", err)
				failed = key
			}
			continue
		case key != nil:
			wake = time.After(min(until(key), poll))
		case err != nil || failed != nil:
			wake = time.After(poll)
		}
		select {
		case <-ctx.Done():
		case <-t.bell:
		case <-wake:
		}
		failed = nil
	}
}

func until(key []byte) time.Duration {
	return time.Until(protocol.Time(store.ParseNumber(key[:8])).Local())
}

// after returns the first key past another, or nil.
func (t *Timers) after(other []byte) (next []byte, err error) {
	err = t.db.View(func(tx *store.Tx) error {
		for key := range tx.Scan(rows, nil, append(other, 0)) {
			next = bytes.Clone(key)
			break
		}
		return nil
	})
	return next, err
}

func (t *Timers) fire(tx *store.Tx, key []byte) error {
	kind := string(tx.Get(rows, key))
	tx.Delete(rows, key)
	return t.handlers[kind](tx, key[8+len(kind):])
}
