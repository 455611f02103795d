package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentd/protocol"
)

// options are the command line.
type options struct {
	suites, systems, modes    []string
	callers, batches          []int
	agents                    int
	idle                      time.Duration
	batchCallers              int
	rounds, size, messages    int
	warmup, duration, timeout time.Duration
	binary, parent            string
}

func parseOptions() (options, error) {
	o := options{modes: []string{oneCall, batched}, callers: []int{1, 64, 256}, batches: []int{maxBatch}}
	var known []string
	for _, s := range suites {
		known = append(known, s.name)
		if s.byDefault {
			o.suites = append(o.suites, s.name)
		}
	}
	for _, s := range systems {
		o.systems = append(o.systems, s.name)
	}
	listFlag(&o.suites, "suites", "the suites to run", oneOf(known))
	listFlag(&o.systems, "systems", "throughput: the systems to measure", oneOf(o.systems))
	listFlag(&o.modes, "modes", "throughput: the ways to send", oneOf(o.modes))
	listFlag(&o.callers, "callers", "throughput: concurrent callers, with one call per message", upTo(maxCallers))
	listFlag(&o.batches, "batch", "throughput: messages in a batch", upTo(maxBatch))
	flag.IntVar(&o.batchCallers, "batch-callers", 4, "throughput: concurrent callers, with batches")
	flag.DurationVar(&o.warmup, "warmup", time.Second, "throughput: unmeasured load before each case")
	flag.DurationVar(&o.duration, "duration", 3*time.Second, "throughput: measured load in each case")
	flag.IntVar(&o.rounds, "rounds", 3, "how often to take each measurement; the median is reported")
	flag.IntVar(&o.size, "size", 256, "`bytes` in each text")
	flag.IntVar(&o.messages, "messages", 1_000_000, "scale, operations, bundle: how many messages to store")
	flag.IntVar(&o.agents, "agents", 200, "hub: how many agents share the hub; an even number")
	flag.DurationVar(&o.idle, "idle", time.Minute, "hub: how long to watch idle daemons")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "give up on the whole run after this long")
	flag.StringVar(&o.binary, "agentd", "", "measure this `binary` instead of building one")
	flag.StringVar(
		&o.parent,
		"dir",
		os.TempDir(),
		"keep the stores under this `directory`; on a tmpfs, syncs cost nothing",
	)
	flag.Usage = usage
	flag.Parse()
	return o, o.check()
}

func (o options) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; name suites with -suites", flag.Arg(0))
	case o.rounds < 1 || o.messages < 1 || o.duration <= 0 || o.timeout <= 0:
		return errors.New("-rounds, -messages, -duration and -timeout must be above zero")
	case o.size < 1 || o.size > protocol.MaxText:
		return fmt.Errorf("-size must be from 1 to %d", protocol.MaxText)
	case o.agents <= crowdPeers || o.agents%2 != 0:
		return fmt.Errorf("-agents must be even, and above %d", crowdPeers)
	case o.idle <= 0:
		return errors.New("-idle must be above zero")
	case o.batchCallers < 1 || o.batchCallers > maxBatchCallers:
		return fmt.Errorf("-batch-callers must be from 1 to %d", maxBatchCallers)
	}
	return nil
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: go -C bench run . [flags]\n\nSuites:\n")
	for _, s := range suites {
		fmt.Fprintf(os.Stderr, "  %-11s %s\n", s.name, s.summary)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}

// listFlag defines a comma-separated flag, whose default is what list holds now.
func listFlag[T any](list *[]T, name, help string, parse func(string) (T, error)) {
	defaults := strings.ReplaceAll(strings.Trim(fmt.Sprint(*list), "[]"), " ", ",")
	flag.Func(name, fmt.Sprintf("%s, as a `list` (default %s)", help, defaults), func(text string) error {
		*list = nil
		for field := range strings.SplitSeq(text, ",") {
			value, err := parse(field)
			if err != nil {
				return err
			}
			*list = append(*list, value)
		}
		return nil
	})
}

func oneOf(names []string) func(string) (string, error) {
	return func(name string) (string, error) {
		if !slices.Contains(names, name) {
			return "", fmt.Errorf("choose from %s", strings.Join(names, ", "))
		}
		return name, nil
	}
}

func upTo(limit int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > limit {
			return 0, fmt.Errorf("use numbers from 1 to %d", limit)
		}
		return n, nil
	}
}
