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
	db   *store.Store
	log  *slog.Logger
	bell notify.Bell
	// kinds says how a row that is due is acted on and removed.
	kinds map[string]func(key, subject []byte) error
}

// A Handler acts on a timer that is due, in the transaction that removes it. A
// timer cannot be cancelled, so the handler checks that there is still a need.
type Handler func(tx *store.Tx, subject []byte) error

// A Job is work that has to follow a commit and may wait, such as writing a file.
// It runs outside the store's writer, and again until it is known to have succeeded.
type Job func(subject []byte) error

// A Timer sets a timer of one kind, for a subject of the caller's choosing.
type Timer func(tx *store.Tx, at protocol.Time, subject []byte)

// New returns the timers kept in db.
func New(db *store.Store, log *slog.Logger) *Timers {
	return &Timers{db, log, notify.NewBell(), map[string]func(key, subject []byte) error{}}
}

// Register declares a kind of timer. Call it before [Timers.Run]. It panics on a second of one name.
func (t *Timers) Register(kind string, handler Handler) Timer {
	t.declare(kind, func(key, subject []byte) error {
		return t.db.Update(func(tx *store.Tx) error {
			tx.Delete(rows, key)
			return handler(tx, subject)
		})
	})
	return func(tx *store.Tx, at protocol.Time, subject []byte) {
		t.put(tx, kind, keyOf(at, kind, subject))
	}
}

// RegisterJob declares a kind of job, as [Timers.Register] does a timer. It
// returns what asks for one, to be run once the transaction has committed.
func (t *Timers) RegisterJob(kind string, job Job) func(tx *store.Tx, subject []byte) {
	t.declare(kind, func(key, subject []byte) error {
		if err := job(subject); err != nil {
			return err
		}
		return t.db.Update(func(tx *store.Tx) error {
			tx.Delete(rows, key)
			return nil
		})
	})
	return func(tx *store.Tx, subject []byte) {
		// A job that is already running will not see this transaction, so its row cannot be shared.
		at := protocol.At(time.Now())
		for tx.Get(rows, keyOf(at, kind, subject)) != nil {
			at--
		}
		t.put(tx, kind, keyOf(at, kind, subject))
	}
}

func (t *Timers) declare(kind string, fire func(key, subject []byte) error) {
	if t.kinds[kind] != nil {
		panic("the kind of timer " + kind + " is registered twice")
	}
	t.kinds[kind] = fire
}

func keyOf(at protocol.Time, kind string, subject []byte) []byte {
	return slices.Concat(store.Number(uint64(at)), []byte(kind), subject)
}

func (t *Timers) put(tx *store.Tx, kind string, key []byte) {
	tx.Put(rows, key, []byte(kind))
	tx.OnCommit(t.bell.Ring)
}

// Run fires timers as they fall due, until ctx ends.
func (t *Timers) Run(ctx context.Context) {
	var failed []byte // the last key that did, so that it holds up no other
	for ctx.Err() == nil {
		key, kind, err := t.after(failed)
		var wake <-chan time.Time
		switch {
		case err == nil && key != nil && until(key) <= 0:
			if err := t.kinds[kind](key, key[8+len(kind):]); err != nil {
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

// after returns the first key past another, or nil, and its kind.
func (t *Timers) after(other []byte) (next []byte, kind string, err error) {
	err = t.db.View(func(tx *store.Tx) error {
		for key, value := range tx.Scan(rows, nil, append(other, 0)) {
			next, kind = bytes.Clone(key), string(value)
			break
		}
		return nil
	})
	return next, kind, err
}
