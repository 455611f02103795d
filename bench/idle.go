package main

import (
	"context"
	"time"
)

const (
	// idleTime is how long after pairing the memory is read.
	idleTime = 5 * time.Second
	// idleTarget is the anonymous bytes that an idle daemon aims to stay under.
	idleTarget = 12_000_000
)

// idleSuite reads the memory of both daemons of a new pair. It takes one round.
func idleSuite(ctx context.Context, h *harness) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	if err := pause(ctx, idleTime); err != nil {
		return err
	}
	if err := p.awaitConnected(ctx); err != nil {
		return err
	}
	row := func(name string, d *daemon) []string {
		m := d.process.memory()
		cells := []string{name, megabytes(m.resident), megabytes(m.anonymous)}
		if m.resident == 0 {
			return cells
		}
		return append(cells, verdict("target "+megabytes(idleTarget)+" anonymous", m.anonymous < idleTarget))
	}
	printTable(
		[]string{idleTime.String() + " after pairing", "resident", "anonymous"},
		row("inviter", p.sender),
		row("joiner", p.receiver),
	)
	return nil
}
