// Package discord shows principals their agents at work, and takes their word.
//
// It decides nothing about what may be shown: the daemon hands it only what is
// fit to post. The channel, direct messages and the gateway each have a
// goroutine and a pace of their own, so trouble in one holds up no stop.
package discord

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"agentd/client"
	"agentd/internal/rule/backoff"
)

// A Dial makes a network connection. If it is nil, the system does.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// longPoll is also how often the daemon looks for what only time has changed.
var longPoll = client.FeedRequest{Wait: client.In(30 * time.Second)}

// Trouble that may pass is tried again soon. What needs a person is tried
// seldom, since Discord bans an address that keeps being refused.
var (
	passing = backoff.Schedule{First: 2 * time.Second, Longest: 5 * time.Minute}
	lasting = backoff.Schedule{First: 5 * time.Minute, Longest: time.Hour}
)

type face struct {
	daemon *client.Conn
	site   *site
	log    *slog.Logger
}

// Run serves until ctx ends. The connection must have the delegate's role.
func Run(ctx context.Context, daemon *client.Conn, access client.DiscordAccess, dial Dial, log *slog.Logger) {
	f := &face{daemon: daemon, log: log}
	var err error
	if f.site, err = newSite(access, dial); err != nil {
		f.report(ctx, client.PartChannel, client.DiscordDamaged)
		return
	}
	defer f.site.close()
	var parts sync.WaitGroup
	defer parts.Wait()
	parts.Go(func() { f.mirror(ctx) })
	if access.Mode == client.DiscordBot {
		parts.Go(func() { f.direct(ctx) })
		parts.Go(func() { f.listen(ctx) })
	}
}

func (f *face) report(ctx context.Context, part client.Part, problem client.DiscordProblem) {
	if ctx.Err() != nil {
		return
	}
	if problem != "" {
		f.log.Warn("Discord is not working", "part", part, "problem", problem)
	}
	// Fails only at shutdown.
	_, _ = client.MirrorHealth.Call(ctx, f.daemon, client.Health{Part: part, Problem: problem})
}

// persist runs try until it succeeds, and reports whether it did before ctx ended.
func (f *face) persist(ctx context.Context, part client.Part, try func() error) bool {
	for attempt := 0; ctx.Err() == nil; attempt++ {
		err := try()
		if err == nil && attempt > 0 {
			f.report(ctx, part, "")
		}
		if err == nil {
			return true
		}
		failed := &failure{problem: client.DiscordDamaged} // unless it is Discord's, it is the daemon's
		errors.As(err, &failed)
		f.report(ctx, part, failed.problem)
		sleep(ctx, failed.schedule().Delay(attempt))
	}
	return false
}

// call is persist for an operation of the daemon's.
func call[In, Out any](ctx context.Context, f *face, part client.Part, op client.Op[In, Out], in In) (out Out) {
	f.persist(ctx, part, func() (err error) {
		out, err = op.Call(ctx, f.daemon, in)
		return err
	})
	return out
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
