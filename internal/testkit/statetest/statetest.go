// Package statetest gives a test a real store with a log, and no daemon, so
// that one state machine can be tested alone.
package statetest

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"

	"agentd/identity"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/timer"
	"agentd/internal/testkit/ruletest"
	"agentd/protocol"
	"agentd/transcripts"
)

// Main is [ruletest.Main] with fewer cases, since each has a store on the disk.
// Ask for more with -rapid.checks.
func Main(m *testing.M) {
	if err := flag.Set("rapid.checks", "15"); err != nil {
		panic(err)
	}
	ruletest.Main(m)
}

// T is a test of package testing or of package rapid.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// A State is what a daemon has before it builds the package under test.
type State struct {
	T
	Principal *identity.Principal
	Self      *identity.Agent
	Home      config.Workspace
	Log       *slog.Logger

	// These are new after [State.Restart].
	DB      *store.Store
	Journal *journal.Journal
	Alerts  *alerts.Alerts
	Peers   *peers.Table
	Timers  *timer.Timers

	stops []func()
}

// New returns the empty state of an agent with that name.
func New(t T, name string) *State {
	s := &State{T: t, Principal: identity.NewPrincipal(name, identity.NewSeed()), Log: slog.New(slog.DiscardHandler)}
	s.Self = ruletest.Must(s.Principal.Appoint(name, protocol.Layers{0, 1, 2, 3}, identity.NewSeed(), Now()))
	s.Home = config.Workspace(ruletest.Must(os.MkdirTemp("", "statetest")))
	t.Cleanup(func() {
		s.close()
		s.Check(os.RemoveAll(string(s.Home)))
	})
	s.Check(store.Create(s.Home.Store()))
	s.DB = ruletest.Must(store.Open(s.Home.Store()))
	s.Check(journal.Create(s.DB, s.Self))
	s.build()
	return s
}

func (s *State) build() {
	s.Journal = ruletest.Must(journal.Open(s.DB, s.Self))
	s.Alerts, s.Peers, s.Timers = alerts.New(s.Journal), peers.New(s.Self.Card), timer.New(s.DB, s.Log)
	s.Peers.OnChange(func(*store.Tx, peers.Peer) {}) // in a daemon, the courier listens
}

func (s *State) close() {
	for _, stop := range s.stops {
		stop()
	}
	s.stops = nil
	s.Check(s.DB.Close())
}

// Restart ends what [State.Go] began, and keeps only what is on the disk.
func (s *State) Restart() {
	s.close()
	s.DB = ruletest.Must(store.Open(s.Home.Store()))
	s.build()
}

// Go runs a loop until the next restart, or the end of the test.
func (s *State) Go(loop func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	s.stops = append(s.stops, cancel, running.Wait)
}

// Write commits what fn does. Fn runs in the store's writer, so it must not end the test.
func (s *State) Write(fn func(*store.Tx)) {
	s.Helper()
	s.Check(s.DB.Update(func(tx *store.Tx) error {
		fn(tx)
		return nil
	}))
}

// Undo runs fn in a transaction that then fails, as on a full disk.
func (s *State) Undo(fn func(*store.Tx)) {
	s.Helper()
	undone := errors.New("undone")
	err := s.DB.Update(func(tx *store.Tx) error {
		fn(tx)
		return undone
	})
	if !errors.Is(err, undone) {
		s.Fatalf("the transaction ended with %v", err)
	}
}

// Read runs fn on a snapshot.
func (s *State) Read(fn func(*store.Tx)) {
	s.Helper()
	s.Check(s.DB.View(func(tx *store.Tx) error {
		fn(tx)
		return nil
	}))
}

// Logged returns the log's entries of one event, oldest first.
func (s *State) Logged(event transcripts.Event) (entries []transcripts.Entry) {
	s.Read(func(tx *store.Tx) {
		for row := range journal.From(tx, 0) {
			if entry := ruletest.Must(row.Entry()); entry.Event == event {
				entries = append(entries, entry)
			}
		}
	})
	return entries
}

// InTheClear reports whether the store's file holds text.
func (s *State) InTheClear(text string) bool {
	return bytes.Contains(ruletest.Must(os.ReadFile(s.Home.Store())), []byte(text))
}

// Check ends the test at an error.
func (s *State) Check(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%v", err)
	}
}

// Equal ends the test unless got is want.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Now returns the time, which in a synctest bubble is the fake one.
func Now() protocol.Time { return protocol.At(time.Now()) }
