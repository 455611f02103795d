// Package store is the workspace's one database, with group commit.
//
// [Store.Update] hands a function to the single writer, which runs whatever is
// queued in one synced transaction. A function runs once and must not block;
// if it fails, only its own writes are undone.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"agentd/internal/edge/notify"
)

// Format is the version of everything that is stored.
const Format = 2

// The errors that callers tell apart.
var (
	ErrLocked = errors.New("another process has the store open")
	ErrClosed = errors.New("the daemon is shutting down")
)

var (
	meta      = Table{Name: "meta"}
	formatKey = []byte("format")
)

// A Store is an open database.
type Store struct {
	db      *bbolt.DB
	changed notify.Signal
	bell    notify.Bell
	done    chan struct{}

	// beforeCommit is set before the first update, and then only read.
	beforeCommit []func(*Tx) error

	mu       sync.Mutex
	urgent   []*job
	ordinary []*job
	closed   bool
}

// Create makes an empty store at path, where there must be none.
func Create(path string) error {
	db, err := bbolt.Open(
		path,
		0o600,
		&bbolt.Options{OpenFile: func(name string, flag int, mode fs.FileMode) (*os.File, error) {
			return os.OpenFile(name, flag|os.O_EXCL, mode)
		}},
	)
	if err != nil {
		return err
	}
	err = db.Update(func(bolt *bbolt.Tx) error {
		tx := newTx(bolt)
		tx.Put(meta, formatKey, []byte(strconv.Itoa(Format)))
		return tx.err
	})
	return errors.Join(err, db.Close())
}

// Open opens the store at path, and keeps every other process out of it.
func Open(path string) (*Store, error) { return open(path, false) }

// OpenReadOnly opens the store at path without ever changing the file.
func OpenReadOnly(path string) (*Store, error) { return open(path, true) }

func open(path string, readOnly bool) (*Store, error) {
	// Left to itself, bbolt would quietly make a new store out of a missing or
	// emptied file.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, fmt.Errorf("the store %s is damaged: the file is empty", path)
	}
	options := &bbolt.Options{Timeout: 500 * time.Millisecond, ReadOnly: readOnly, NoStatistics: true}
	if strconv.IntSize == 64 && runtime.GOOS != "windows" {
		options.InitialMmapSize = 1 << 30 // remapping waits for every reader
	}
	s := &Store{bell: notify.NewBell(), done: make(chan struct{})}
	err = guard(func() (err error) {
		s.db, err = bbolt.Open(path, 0o600, options)
		return err
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, fmt.Errorf("opening the store %s: %w", path, err)
	}
	s.db.AllocSize = 4 << 20

	err = s.View(func(tx *Tx) error { return checkWhole(tx, path) })
	if err == nil && !readOnly {
		// A killed daemon may have left its last commit visible but unsynced,
		// and we are about to vouch for it in receipts.
		err = s.db.Sync()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the store %s: %w", path, err), s.db.Close())
	}
	if !readOnly && s.scrub(path) {
		_ = s.db.Close()
		return open(path, false)
	}
	go s.write()
	return s, nil
}

// Claim marks an older store as of this format, so that no version which would misread what is added opens it again.
func (s *Store) Claim() error {
	current := []byte(strconv.Itoa(Format))
	claimed, err := Read(s, func(tx *Tx) (bool, error) { return bytes.Equal(tx.Get(meta, formatKey), current), nil })
	if claimed || err != nil {
		return err
	}
	return s.Update(func(tx *Tx) error {
		tx.Put(meta, formatKey, current)
		return nil
	})
}

// checkWhole finds a file that was cut, even if what is left happens to be readable.
func checkWhole(tx *Tx, path string) error {
	info, err := os.Stat(path) // only now is the file ours, and no longer growing
	if err != nil {
		return err
	}
	if info.Size() < tx.bolt.Size() {
		return errors.New("the store is cut short; restore a backup, or put back a copy of it")
	}
	return checkFormat(tx)
}

func checkFormat(tx *Tx) error {
	format, err := strconv.Atoi(string(tx.Get(meta, formatKey)))
	switch {
	case err != nil:
		return errors.New("it is not an agentd store")
	case format > Format:
		return fmt.Errorf("it has format %d, and this agentd reads up to format %d; upgrade agentd", format, Format)
	default:
		return nil
	}
}

// Close commits what is queued and closes the file.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.bell.Ring()
	<-s.done
	return s.db.Close()
}

// View runs fn on a snapshot. Keep it short, and copy out what you keep. A
// snapshot can include a commit that is still being synced, so whatever a peer
// is told must come from [Store.Update] or [Tx.OnCommit].
func (s *Store) View(fn func(*Tx) error) error {
	return guard(func() error {
		return s.db.View(func(bolt *bbolt.Tx) error { return newTx(bolt).run(fn) })
	})
}

// Changed returns a channel that the next commit closes.
func (s *Store) Changed() <-chan struct{} { return s.changed.Next() }

// Watch runs fn on a snapshot now and after each commit, until it reports that
// it is done or ctx ends.
func (s *Store) Watch(ctx context.Context, fn func(*Tx) (done bool, err error)) error {
	for {
		changed := s.Changed()
		var done bool
		err := s.View(func(tx *Tx) (err error) {
			done, err = fn(tx)
			return err
		})
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// guard turns a panic into an error, since that is how bbolt reports a damaged page.
func guard(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		p := recover()
		if fault, ok := p.(interface{ Addr() uintptr }); ok && fault.Addr() >= uintptr(os.Getpagesize()) {
			p = "it names a page that is not in the file" // where Go would speak of a nil pointer
		}
		if p != nil {
			err = fmt.Errorf(
				"the store may be damaged or cut short; restore a backup, or put back a copy of it (%v)",
				p,
			)
		}
	}()
	return fn()
}
