package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"agentd/protocol"
)

// The modes.
const (
	oneCall = "one-call"
	batched = "batched"
)

const (
	// A case ends early rather than fill agentd's inbox, which nobody reads. The
	// other systems get the same bounds.
	warmupLimit   = protocol.MaxBacklog / 10
	measuredLimit = protocol.MaxBacklog - warmupLimit

	// maxBatch is the largest atomic batch that JetStream takes.
	maxBatch = 1000
	// With these, every caller still gets a call in the warm-up.
	maxBatchCallers = warmupLimit / maxBatch
	maxCallers      = 4096

	// targetRatio is how many times faster than the others agentd aims to be.
	targetRatio = 2
)

// A throughputCase is one system under one load, with a sample from each round.
type throughputCase struct {
	system         system
	style          string // of batch, or empty for one call per message
	callers, batch int
	samples        []sample
}

func (c *throughputCase) String() string {
	if c.style == "" {
		return c.system.name + " " + oneCall
	}
	return fmt.Sprintf("%s %s of %d", c.system.name, c.style, c.batch)
}

func throughputSuite(ctx context.Context, h *harness) error {
	cases := throughputCases(h.options)
	if len(cases) == 0 {
		return errors.New("none of those systems has a batched mode")
	}
	if err := measureCases(ctx, h, cases); err != nil {
		return err
	}
	printCases(cases, h.options)
	printRatios(cases, h.callers)
	return nil
}

// measureCases runs every case once in each round, so that a slow spell of
// the machine falls on all systems alike.
func measureCases(ctx context.Context, h *harness, cases []*throughputCase) error {
	for round := range h.rounds {
		for _, c := range cases {
			s, err := c.measure(ctx, h)
			if err != nil {
				return fmt.Errorf("%v, %d callers: %w", c, c.callers, err)
			}
			c.samples = append(c.samples, s)
			progress("round %d of %d: %v, %d callers: %s a second", round+1, h.rounds, c, c.callers, grouped(s.rate()))
		}
	}
	return nil
}

// throughputCases puts the cases that are compared next to each other.
func throughputCases(o options) (cases []*throughputCase) {
	for _, callers := range o.callers {
		for _, s := range systems {
			cases = append(cases, &throughputCase{system: s, callers: callers, batch: 1})
		}
	}
	for _, batch := range o.batches {
		for _, s := range systems {
			for _, style := range s.batchStyles {
				cases = append(cases, &throughputCase{system: s, style: style, callers: o.batchCallers, batch: batch})
			}
		}
	}
	return slices.DeleteFunc(cases, func(c *throughputCase) bool {
		return !slices.Contains(o.systems, c.system.name) || !slices.Contains(o.modes, c.mode())
	})
}

func (c *throughputCase) mode() string {
	if c.style == "" {
		return oneCall
	}
	return batched
}

// measure warms up and loads a new instance, and checks the count at its far end.
func (c *throughputCase) measure(ctx context.Context, h *harness) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, h.warmup+h.duration+3*patience)
	defer cancel()
	target, err := c.system.start(ctx, h, c.style)
	if err != nil {
		return sample{}, err
	}
	defer target.close()
	warmup, err := load{c.callers, c.batch, h.warmup, warmupLimit}.apply(ctx, h.texts, target.send)
	if err != nil {
		return sample{}, err
	}
	measured, err := load{c.callers, c.batch, h.duration, measuredLimit}.apply(ctx, h.texts, target.send)
	if err != nil {
		return sample{}, err
	}
	received, err := target.received(ctx)
	if counted := warmup.messages + measured.messages; err == nil && received != counted {
		err = fmt.Errorf("%d messages were counted, but the receiver has %d", counted, received)
	}
	return measured, err
}

// each returns one figure from every round.
func each[T any](c *throughputCase, figure func(sample) T) []T {
	figures := make([]T, len(c.samples))
	for i, s := range c.samples {
		figures[i] = figure(s)
	}
	return figures
}

func printCases(cases []*throughputCase, o options) {
	rows := [][]string{{"case", "callers", "messages/s", "slowest", "fastest", "p50", "p99"}}
	var cutShort bool
	for _, c := range cases {
		name, rates := c.String(), each(c, sample.rate)
		if slices.ContainsFunc(c.samples, func(s sample) bool { return s.cutShort }) {
			name, cutShort = name+" *", true
		}
		rows = append(rows, []string{
			name, strconv.Itoa(c.callers),
			grouped(median(rates)), grouped(slices.Min(rates)), grouped(slices.Max(rates)),
			milliseconds(median(each(c, func(s sample) time.Duration { return s.p50 }))),
			milliseconds(median(each(c, func(s sample) time.Duration { return s.p99 }))),
		})
	}
	printTable(rows...)
	fmt.Printf("\nMedians of %d rounds of %v, each after a warm-up of up to %v.\n", o.rounds, o.duration, o.warmup)
	fmt.Println("Latency is that of a call, so of a whole batch. a2a-go has no batched mode.")
	if cutShort {
		fmt.Printf("* A round ended early, at the bound of %s messages.\n", grouped(measuredLimit))
	}
}

// printRatios leaves out each ratio whose cases were not run.
func printRatios(cases []*throughputCase, callers []int) {
	// best is the highest median rate, with that many callers or, given 0, any.
	best := func(system, mode string, callers int) (rate float64) {
		for _, c := range cases {
			if c.system.name == system && c.mode() == mode && (callers == 0 || c.callers == callers) {
				rate = max(rate, median(each(c, sample.rate)))
			}
		}
		return rate
	}
	var rows [][]string
	compare := func(what string, ours, theirs float64, hasTarget bool) {
		if ours == 0 || theirs == 0 {
			return
		}
		row := []string{what, fmt.Sprintf("%.2fx", ours/theirs)}
		if hasTarget {
			row = append(row, verdict(fmt.Sprintf("target %dx", targetRatio), ours >= targetRatio*theirs))
		}
		rows = append(rows, row)
	}
	compare("agentd batched / a2a-go's best", best(agentdName, batched, 0), best(a2aName, oneCall, 0), true)
	for _, n := range callers {
		compare(fmt.Sprintf("agentd one-call / jetstream one-call, at %d", n),
			best(agentdName, oneCall, n), best(jetStreamName, oneCall, n), n == 64 || n == 256)
	}
	compare("agentd's best one-call / a2a-go's best", best(agentdName, oneCall, 0), best(a2aName, oneCall, 0), false)
	compare(
		"agentd batched / jetstream's best batched",
		best(agentdName, batched, 0),
		best(jetStreamName, batched, 0),
		false,
	)
	if rows != nil {
		fmt.Println()
		printTable(rows...)
	}
}
