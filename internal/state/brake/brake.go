// Package brake keeps what can stop the agent: its stops and its trust budget.
//
// A stop holds from the moment that it is in memory. It then goes to the stop
// marks, which need no free space, and to the store.
package brake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"agentd/internal/edge/config"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/store"
	"agentd/internal/state/alerts"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

var key = []byte("own")

// A Brake is the safety stop of one daemon.
type Brake struct {
	db      *store.Store
	journal *journal.Journal
	alerts  *alerts.Alerts
	peers   *peers.Table
	log     *slog.Logger
	homes   []config.Workspace

	stops   *store.Records[safetystop.Stops]
	budgets *store.Records[safetystop.Budget]
	changed notify.Signal
	all     atomic.Pointer[safetystop.Stops] // stored and unsaved
	read    atomic.Uint64

	mu      sync.Mutex
	stored  safetystop.Stops
	unsaved safetystop.Stops
}

// Open returns the brake kept in db, with a mark in each of homes. A stop that
// reached only the first mark, as on a full disk, holds again.
func Open(
	db *store.Store,
	j *journal.Journal,
	a *alerts.Alerts,
	peerTable *peers.Table,
	log *slog.Logger,
	homes ...config.Workspace,
) (*Brake, error) {
	b := &Brake{
		db: db, journal: j, alerts: a, peers: peerTable, log: log, homes: homes,
		stops: store.NewRecords[safetystop.Stops]("stops"), budgets: store.NewRecords[safetystop.Budget]("budget"),
	}
	if err := db.View(func(tx *store.Tx) error { b.stored, _ = b.stops.Get(tx, key); return nil }); err != nil {
		return nil, err
	}
	stored := b.stored.At(now())
	marked, err := homes[0].ReadStopMark()
	if !errors.Is(err, fs.ErrNotExist) && stored.Stricter(marked) != stored {
		b.unsaved = safetystop.Stops{Local(marked, safetystop.Requested, "It was in force when the daemon last ran.")}
	}
	a.ShowOnDiscord(alerts.Budget)
	j.KeepsCopies("stops", b.countNotes)
	b.update(true, func() {})
	return b, nil
}

// countNotes is the stops' eraser, and only counts the notes as kept. A stop is stored only while it
// holds, and whoever resumes needs its note.
func (b *Brake) countNotes(_ *store.Tx, scope store.Scope, _ []byte) (p store.Progress) {
	for _, s := range b.Stops() {
		if s.Note != "" && scope.Covers(s.Since, s.By) {
			p.Kept++
		}
	}
	return p
}

func now() protocol.Time { return protocol.At(time.Now()) }

// Local returns a new stop from this machine.
func Local(s safetystop.Standing, why safetystop.Why, note string) safetystop.Stop {
	return safetystop.Stop{
		ID:    protocol.MessageID(uuid.New()),
		State: s.State,
		Until: s.Until,
		Why:   why,
		Note:  note,
		Since: now(),
	}
}

// Standing returns how the agent stands. It never waits.
func (b *Brake) Standing() safetystop.Standing {
	if all := *b.all.Load(); len(all) > 0 {
		return all.At(now())
	}
	return safetystop.Standing{State: safetystop.Running}
}

// Stops returns those that hold.
func (b *Brake) Stops() safetystop.Stops {
	_, holding := b.all.Load().Split(over)
	return holding
}

func over(s safetystop.Stop) bool { return s.Over(now()) }

// Changed returns a channel that is closed when the standing may have changed.
func (b *Brake) Changed() <-chan struct{} { return b.changed.Next() }

// update runs change, and then publishes the standing and writes the stop marks. With remark set, it also
// overwrites a mark that somebody else has made stricter.
func (b *Brake) update(remark bool, change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	asked := b.takeRequests()
	all := b.stored
	for _, s := range b.unsaved {
		all = all.Add(s)
	}
	before := b.all.Swap(&all)
	defer b.changed.Fire()
	if before != nil && before.At(now()) == all.At(now()) && !remark && asked == nil {
		return
	}
	for _, home := range b.homes {
		if err := home.WriteStopMark(all.At(now())); err != nil {
			b.log.Error("cannot write the stop mark", "error", err)
			asked = nil // so that a request stays where the gate sees it
		}
	}
	for _, home := range asked {
		if err := home.SettleStopRequest(); err != nil {
			b.log.Error("cannot settle a request for a stop", "error", err)
		}
	}
}

// takeRequests engages the stops that were requested while the daemon was not answering, and returns where
// it found the requests. The caller holds b.mu.
func (b *Brake) takeRequests() (asked []config.Workspace) {
	for _, home := range b.homes {
		if s := home.RequestedStop(); s.State != safetystop.Running {
			b.unsaved = b.unsaved.Add(
				Local(s, safetystop.Requested, "It was asked for while the daemon did not answer."),
			)
			asked = append(asked, home)
		}
	}
	return asked
}

// Refresh takes up any stop that was asked for before the daemon began to answer.
func (b *Brake) Refresh() { b.update(false, func() {}) }

// Engage makes stop hold at once, whatever then becomes of [Brake.Save].
func (b *Brake) Engage(stop safetystop.Stop) {
	b.update(false, func() { b.unsaved = b.unsaved.Add(stop) })
}

// Save stores and logs the stops that have begun, and the pauses that have ended.
func (b *Brake) Save(tx *store.Tx) { b.Resume(tx, nil) }

// Resume clears the stops with those ids once tx has committed, and returns
// them and the rest.
func (b *Brake) Resume(tx *store.Tx, ids []protocol.MessageID) (cleared, rest safetystop.Stops) {
	b.mu.Lock()
	unsaved := b.unsaved
	b.mu.Unlock()
	stops, _ := b.stops.Get(tx, key)
	for _, s := range unsaved {
		if !slices.Contains(stops.IDs(), s.ID) {
			stops = stops.Add(s)
			s.Until = stops[len(stops)-1].Until
			b.note(tx, s) // with its own reason, which a repeat has only in the log
		}
	}
	ended, stops := stops.Split(over)
	cleared, rest = stops.Resume(ids)
	for _, s := range slices.Concat(ended, cleared) {
		b.alerts.Clear(tx, s.By, string(s.State))
		b.journal.Note(tx, transcripts.Entry{Event: transcripts.Resumed, Kind: string(s.State), Peer: s.By},
			"This stop has ended: %s", b.Describe(tx, s))
	}
	if budget := b.Budget(tx); cleared != nil && budget.Mode == safetystop.Strict && budget.Refused > 0 {
		b.SetBudget(tx, safetystop.Strict)
	}
	b.stops.Put(tx, key, rest)
	tx.OnCommit(func() {
		b.update(ids != nil, func() {
			b.stored = rest
			_, b.unsaved = b.unsaved.Resume(unsaved.IDs())
		})
	})
	return cleared, rest
}

func (b *Brake) note(tx *store.Tx, s safetystop.Stop) {
	b.journal.Note(tx,
		transcripts.Entry{Event: transcripts.Stopped, Kind: string(s.State), Peer: s.By, Until: s.Until}, "%s",
		b.Describe(tx, s))
}

// Describe puts a stop in words.
func (b *Brake) Describe(tx *store.Tx, s safetystop.Stop) string {
	text := "The agent was " + string(s.State)
	if s.State == safetystop.Paused {
		text += " until " + s.Until.Local().Format(time.DateTime)
	}
	by := "on this machine"
	if !s.By.IsZero() {
		by = "by " + b.peers.Name(tx, s.By)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s (%s). %s", text, by, s.Why, s.Note))
}

// Run ends pauses, and saves what could not be saved, until ctx ends.
func (b *Brake) Run(ctx context.Context) {
	const retry = 5 * time.Second // also because timers stand still while the machine sleeps
	for {
		changed := b.Changed()
		var wake <-chan time.Time
		if wait, ok := b.due(); ok {
			wake = time.After(min(wait, retry))
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-wake:
			b.catchUp(ctx, retry)
		}
	}
}

// due returns how long it is until something must be saved, and whether anything will have to be.
func (b *Brake) due() (wait time.Duration, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wait, ok = time.Second, len(b.unsaved) > 0 // whoever engaged it is saving it already
	for _, s := range b.stored {
		if left := time.Until(s.Until.Local()); s.State == safetystop.Paused && (!ok || left < wait) {
			wait, ok = left, true
		}
	}
	return wait, ok
}

func (b *Brake) catchUp(ctx context.Context, retry time.Duration) {
	if wait, ok := b.due(); !ok || wait > time.Second {
		return
	}
	if err := b.db.UpdateUrgent(func(tx *store.Tx) error { b.Save(tx); return nil }); err != nil {
		b.log.Error("cannot store the stops, which hold all the same", "error", err)
		b.changed.Fire()
		select {
		case <-ctx.Done():
		case <-time.After(retry):
		}
	}
}
