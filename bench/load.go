package main

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A load is a closed loop: each caller makes its next call when its last returns.
type load struct {
	callers, batch int
	// No call begins after duration, or if it would exceed limit messages.
	duration time.Duration
	limit    int
}

// A sample is the outcome of one load.
type sample struct {
	messages int
	elapsed  time.Duration // until the last call returned
	p50, p99 time.Duration // of a call
	cutShort bool          // the limit ended it, not the duration
}

func (s sample) rate() float64 { return float64(s.messages) / s.elapsed.Seconds() }

// apply generates the load, and stops at the first call that fails.
func (l load) apply(ctx context.Context, texts *corpus, send func(context.Context, []string) error) (sample, error) {
	var claimed atomic.Int64
	latencies := make([][]time.Duration, l.callers)
	callers, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for caller := range l.callers {
		callers.Go(func() error {
			// With a context each, callers do not contend for one channel's lock.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for time.Since(began) < l.duration && claimed.Add(int64(l.batch)) <= int64(l.limit) {
				called := time.Now()
				if err := send(ctx, texts.take(l.batch)); err != nil {
					return err
				}
				latencies[caller] = append(latencies[caller], time.Since(called))
			}
			return nil
		})
	}
	err := callers.Wait()
	elapsed, calls := time.Since(began), slices.Concat(latencies...)
	return sample{
		messages: len(calls) * l.batch, elapsed: elapsed,
		p50: percentile(calls, 50), p99: percentile(calls, 99),
		cutShort: claimed.Load() > int64(l.limit),
	}, err
}
