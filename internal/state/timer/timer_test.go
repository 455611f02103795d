package timer_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"agentd/internal/edge/store"
	. "agentd/internal/testkit/statetest"
	"agentd/protocol"
)

func pass(d time.Duration) {
	time.Sleep(d) // on the fake clock
	synctest.Wait()
}

func TestATimerFiresOnceAndNotEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t, "alice")
		fired := make(chan string, 10)
		set := s.Timers.Register("test", func(_ *store.Tx, subject []byte) error {
			fired <- string(subject)
			return nil
		})
		s.Go(s.Timers.Run)
		s.Write(func(tx *store.Tx) { set(tx, protocol.At(time.Now().Add(time.Hour)), []byte("tea")) })

		pass(59 * time.Minute)
		Equal(t, "fired early", len(fired), 0)
		pass(time.Hour)
		Equal(t, "fired", len(fired), 1)
		Equal(t, "subject", <-fired, "tea")
	})
}

func TestAJobHoldsUpNoWriteAndRunsAgainForOneThatItMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t, "alice")
		started, release := make(chan struct{}, 10), make(chan struct{})
		ask := s.Timers.RegisterJob("test", func([]byte) error {
			started <- struct{}{}
			<-release
			return nil
		})
		s.Go(s.Timers.Run)
		s.Undo(func(tx *store.Tx) { ask(tx, []byte("undone")) })
		s.Write(func(tx *store.Tx) { ask(tx, []byte("file")) })
		synctest.Wait()
		Equal(t, "runs so far", len(started), 1)

		s.Write(func(tx *store.Tx) { ask(tx, []byte("file")) })
		close(release)
		pass(time.Hour)
		Equal(t, "runs", len(started), 2)
	})
}

func TestAJobThatFailedIsRunAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t, "alice")
		ask := s.Timers.RegisterJob("test", func([]byte) error { return errors.New("the disk is full") })
		s.Go(s.Timers.Run)
		s.Write(func(tx *store.Tx) { ask(tx, []byte("file")) })
		pass(time.Minute)

		s.Restart()
		done := make(chan string, 10)
		s.Timers.RegisterJob("test", func(subject []byte) error {
			done <- string(subject)
			return nil
		})
		s.Go(s.Timers.Run)
		pass(time.Hour)
		Equal(t, "runs", len(done), 1)
		Equal(t, "subject", <-done, "file")
	})
}
