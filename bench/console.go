package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	consoleMessages = 100_000
	// pageTarget is the time that a page aims to stay under.
	pageTarget = 100 * time.Millisecond
	pageLoads  = 21
)

// consoleSuite times whole pages over HTTP, at the receiver of many messages.
func consoleSuite(ctx context.Context, h *harness) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	if err := fill(ctx, h, p, consoleMessages); err != nil {
		return err
	}
	web, err := openConsole(ctx, h, p.receiver)
	if err != nil {
		return err
	}

	rows := [][]string{{grouped(consoleMessages) + " messages stored", "median", "worst"}}
	for _, page := range []string{
		"conversations", "conversations?peer=sender", "conversations?before=50000", "tickets", "peers", "peer?id=sender", "vault", "calendar",
		"emergencies", "safety", "resume", "log?search=" + absentWord, "log", "log?before=50000",
	} {
		times := make([]time.Duration, pageLoads)
		for i := 0; i < len(times) && err == nil; i++ {
			times[i], err = timed(func() error { return web.load(page) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", page, err)
		}
		rows = append(
			rows,
			[]string{
				page,
				milliseconds(median(times)),
				milliseconds(slices.Max(times)),
				verdict("target "+pageTarget.String(), median(times) < pageTarget),
			},
		)
	}
	printTable(rows...)
	return nil
}
