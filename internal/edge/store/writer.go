package store

import (
	"errors"
	"runtime"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// commitBytes ends a commit early, so that an urgent job never waits behind
	// a large one.
	commitBytes = 1 << 20

	// lazyDelay is how long a job from [Store.Later] waits for company.
	lazyDelay = 20 * time.Millisecond
)

type job struct {
	fn   func(*Tx) error
	err  error
	done func(error)
}

// Update runs fn in the next commit, and returns once that is on disk.
func (s *Store) Update(fn func(*Tx) error) error { return s.wait(&s.ordinary, fn) }

// UpdateUrgent is [Store.Update], ahead of every ordinary job.
func (s *Store) UpdateUrgent(fn func(*Tx) error) error { return s.wait(&s.urgent, fn) }

// Later queues fn in order with other updates, but does not hurry a commit for
// it. It is for what a crash may lose because it will be learnt again.
func (s *Store) Later(fn func(*Tx) error, failed func(error)) {
	queued, err := s.enqueue(&s.ordinary, &job{fn: fn, done: func(err error) {
		if err != nil {
			failed(err)
		}
	}})
	if err == nil && queued == 1 {
		time.AfterFunc(lazyDelay, s.bell.Ring)
	}
}

// ViewLatest is [Store.View] once everything queued so far has had its turn.
// Reading goes on working when writing does not, as on a full disk.
func (s *Store) ViewLatest(fn func(*Tx) error) error {
	_ = s.Update(func(*Tx) error { return nil })
	return s.View(fn)
}

// BeforeCommit has fn run last in every commit that writes. Call it before the
// first update.
func (s *Store) BeforeCommit(fn func(*Tx) error) { s.beforeCommit = append(s.beforeCommit, fn) }

func (s *Store) wait(queue *[]*job, fn func(*Tx) error) error {
	result := make(chan error, 1)
	if _, err := s.enqueue(queue, &job{fn: fn, done: func(err error) { result <- err }}); err != nil {
		return err
	}
	s.bell.Ring()
	return <-result
}

func (s *Store) enqueue(queue *[]*job, j *job) (queued int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, ErrClosed
	}
	*queue = append(*queue, j)
	return len(*queue), nil
}

func (s *Store) dequeue() (j *job, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, queue := range [...]*[]*job{&s.urgent, &s.ordinary} {
		if len(*queue) > 0 {
			j, (*queue)[0] = (*queue)[0], nil
			*queue = (*queue)[1:]
			return j, false
		}
	}
	return nil, s.closed
}

// next returns another job for the open commit. Callers that are ready to run
// get one chance to join it, which on a busy machine spares many a sync.
func (s *Store) next() *job {
	j, _ := s.dequeue()
	if j == nil {
		runtime.Gosched()
		j, _ = s.dequeue()
	}
	return j
}

// write is the single writer.
func (s *Store) write() {
	defer close(s.done)
	for {
		first, closed := s.dequeue()
		switch {
		case closed:
			return
		case first == nil:
			<-s.bell
		default:
			s.commit(first)
		}
	}
}

// commit runs first, and whatever else is queued by the time it has run.
func (s *Store) commit(first *job) {
	jobs := []*job{first}
	tx := new(Tx)
	err := guard(func() error {
		return s.db.Update(func(bolt *bbolt.Tx) error {
			tx = newTx(bolt)
			for j := first; j != nil; {
				j.err = tx.isolate(j.fn)
				if tx.written >= commitBytes {
					break
				}
				if j = s.next(); j != nil {
					jobs = append(jobs, j)
				}
			}
			return s.finish(tx)
		})
	})
	switch {
	case err == nil:
		defer s.changed.Fire()
	case errors.Is(err, errNothingWritten):
		err = nil
	}
	tx.end(err == nil)
	for _, j := range jobs {
		if err != nil {
			j.err = err
		}
		j.done(j.err)
	}
}

// errNothingWritten rolls a transaction back, to spare it two syncs.
var errNothingWritten = errors.New("nothing was written")

func (s *Store) finish(tx *Tx) error {
	if !tx.dirty {
		return errNothingWritten
	}
	for _, fn := range s.beforeCommit {
		if err := tx.run(fn); err != nil {
			return err
		}
	}
	return nil
}

// Write is [Store.Update] for a function with a result.
func Write[T any](s *Store, fn func(*Tx) (T, error)) (T, error) { return returning(s.Update, fn) }

// Read is [Store.View] for a function with a result.
func Read[T any](s *Store, fn func(*Tx) (T, error)) (T, error) { return returning(s.View, fn) }

func returning[T any](run func(func(*Tx) error) error, fn func(*Tx) (T, error)) (result T, err error) {
	err = run(func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}
