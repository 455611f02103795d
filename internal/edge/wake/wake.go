// Package wake tells an agent that it has mail.
//
// A wake is only a hint, and runtimes do lose them. So it carries a count and
// never a peer's text, and is repeated for as long as anything is unread.
package wake

import (
	"context"
	"fmt"
	"sync"
	"time"

	"agentd/internal/rule/backoff"
)

// A Source asks the daemon whether the agent is to be woken, and waits for that.
type Source func(context.Context, Request) (Due, error)

// A Request says what a [Source] waits for, and how long.
type Request struct {
	// After has it wait for an unread item that is newer than this one.
	After uint64
	// UntilStopped has it wait for a stop instead.
	UntilStopped bool
	Wait         time.Duration
}

// Due counts the unread items. It is zero while the agent must not be woken.
type Due struct {
	Unread  int
	Newest  uint64
	Stopped bool
}

// A Waker delivers one wake.
type Waker func(ctx context.Context, unread int) error

const (
	// gap lets a burst of messages share one wake.
	gap = time.Second
	// idle bounds a wait, since quiet hours end with no commit to say so.
	idle = time.Minute
)

var (
	ignored = backoff.Schedule{First: time.Minute, Longest: time.Hour}
	failed  = backoff.Schedule{First: 2 * time.Second, Longest: 5 * time.Minute}
)

// Text returns all that a wake says.
func Text(unread int) string {
	return fmt.Sprintf(
		"agentd: unread items in your inbox: %d. Read them with the agentd inbox tool, and acknowledge each once it is dealt with.",
		unread,
	)
}

// Follow wakes the agent whenever that is due, until ctx ends. Report is told of failures.
func Follow(ctx context.Context, source Source, wake Waker, report func(error)) {
	r := Request{Wait: idle}
	for repeats, failures := 0, 0; ctx.Err() == nil; {
		due, err := source(ctx, r)
		if due.Newest > r.After {
			repeats = 0
		}
		pause := gap
		switch {
		case err != nil: // the daemon is away, and what it said before still stands
		case due.Unread == 0:
			r, pause = Request{Wait: idle}, 0
		default:
			if err := untilStopped(ctx, source, wake, due.Unread); err != nil && ctx.Err() == nil {
				report(err)
				r, pause, failures = Request{Wait: idle}, failed.Delay(failures), failures+1
				break
			}
			r, repeats, failures = Request{After: due.Newest, Wait: ignored.Delay(repeats)}, repeats+1, 0
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// untilStopped cuts a wake short at a stop, since a command may be the agent itself.
func untilStopped(ctx context.Context, source Source, wake Waker, unread int) error {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		for ctx.Err() == nil {
			if due, err := source(ctx, Request{UntilStopped: true, Wait: gap}); due.Stopped {
				cancel()
			} else if err != nil && ctx.Err() == nil {
				time.Sleep(gap / 10)
			}
		}
	})
	if err := wake(ctx, unread); ctx.Err() == nil {
		return err
	}
	return nil
}
