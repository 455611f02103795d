// Package chores hands the companion what an isolated daemon needs to have done as the person.
package chores

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/child"
	"agentd/internal/edge/socket"
	"agentd/protocol"
)

const (
	// patience is how long a chore waits for a companion, which may be starting.
	patience = 10 * time.Second
	// maxFailure bounds the companion's words, which go into alerts.
	maxFailure = 600
)

var errNoCompanion = errors.New("the companion, which does this as you, is not running")

// A Queue is the chores that have been asked for, and are not finished.
type Queue struct {
	isolated bool
	offered  chan *chore

	mu         sync.Mutex
	wanted     map[uint64]*chore
	companions map[*api.Caller]bool
}

type chore struct {
	client.Chore
	wanted context.Context
	result chan client.ChoreResult
}

// Register adds the companion's operations. Unless the daemon is isolated it
// does its own chores, and they are refused.
func Register(table *api.Table, isolated bool) *Queue {
	q := &Queue{
		isolated: isolated, offered: make(chan *chore), wanted: map[uint64]*chore{}, companions: map[*api.Caller]bool{},
	}
	api.Handle(table, client.TakeChore, q.take)
	api.Handle(table, client.WatchChore, q.watch)
	api.Handle(table, client.FinishChore, q.finish)
	return q
}

// Run is the [child.Runner] for the person's OS user.
func (q *Queue) Run(ctx context.Context, p child.Program) (string, error) {
	result, err := q.do(ctx, client.Chore{Run: new(client.Program(p))})
	return result.Output, err
}

// Copy has a backup put in the person's folder.
func (q *Queue) Copy(ctx context.Context, c client.BackupCopy) error {
	_, err := q.do(ctx, client.Chore{Copy: &c})
	return err
}

// Inspect has the runtimes' settings read. It does not wait for a companion to start.
func (q *Queue) Inspect(ctx context.Context) (client.Inspection, error) {
	q.mu.Lock()
	alone := len(q.companions) == 0
	q.mu.Unlock()
	if alone {
		return client.Inspection{}, errNoCompanion
	}
	result, err := q.do(ctx, client.Chore{Inspect: true})
	return result.Inspection, err
}

func (q *Queue) do(ctx context.Context, what client.Chore) (client.ChoreResult, error) {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	what.ID = rand.Uint64() >> 11 // which a JSON number holds exactly
	c := &chore{Chore: what, wanted: ctx, result: make(chan client.ChoreResult, 1)}
	q.track(c)
	select {
	case q.offered <- c:
	case <-time.After(patience):
		return client.ChoreResult{}, errNoCompanion
	case <-ctx.Done():
		return client.ChoreResult{}, ctx.Err()
	}
	select {
	case result := <-c.result:
		if result.Failure != "" {
			return result, fmt.Errorf("%.*s", maxFailure, result.Failure)
		}
		return result, nil
	case <-ctx.Done():
		return client.ChoreResult{}, ctx.Err()
	}
}

// track lets c be found by its id for as long as it is wanted.
func (q *Queue) track(c *chore) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wanted[c.ID] = c
	context.AfterFunc(c.wanted, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.wanted, c.ID)
	})
}

func (q *Queue) find(id uint64) *chore {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.wanted[id]
}

// end gives c its result, unless it has one.
func (c *chore) end(result client.ChoreResult) {
	select {
	case c.result <- result:
	default:
	}
}

// take fails the chore that it hands out if the companion hangs up.
func (q *Queue) take(ctx context.Context, caller *api.Caller, _ client.None) (client.Chore, error) {
	if !q.isolated {
		return client.Chore{}, protocol.Refused.Errorf("this daemon is not isolated, so it needs no companion")
	}
	connection := socket.Connection(ctx)
	q.greet(connection, caller)
	select {
	case c := <-q.offered:
		stop := context.AfterFunc(connection, func() { c.end(client.ChoreResult{Failure: "the companion stopped"}) })
		context.AfterFunc(c.wanted, func() { stop() })
		return c.Chore, nil
	case <-ctx.Done():
		return client.Chore{}, ctx.Err()
	}
}

// greet counts caller as a companion until its connection ends.
func (q *Queue) greet(connection context.Context, caller *api.Caller) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.companions[caller] {
		return
	}
	q.companions[caller] = true
	context.AfterFunc(connection, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.companions, caller)
	})
}

func (q *Queue) watch(ctx context.Context, _ *api.Caller, r client.ChoreResult) (client.None, error) {
	if c := q.find(r.ID); c != nil {
		select {
		case <-c.wanted.Done():
		case <-ctx.Done():
		}
	}
	return client.None{}, nil
}

func (q *Queue) finish(_ context.Context, _ *api.Caller, r client.ChoreResult) (client.None, error) {
	if c := q.find(r.ID); c != nil {
		c.end(r)
	}
	return client.None{}, nil
}
