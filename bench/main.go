// Bench measures agentd, and compares it with a2a-go and NATS JetStream.
//
//	go -C bench run .                  # the default suites
//	go -C bench run . -suites scale    # a million stored messages
//	go -C bench run . -h               # every suite and flag
//
// Every daemon and server is a process of its own on loopback, and this process
// generates the load. The three systems do not promise the same when a call
// returns:
//
//   - agentd has synced the message to the sender's disk and to the receiver's,
//     and the receiver's signed receipt is back.
//   - JetStream, with sync always, has synced it to the broker's disk.
//   - a2a-go has answered it, and stored nothing.
//
// A suite is a function of a [harness], in a file of its own and listed in
// [suites]. This is a separate module so that agentd does not depend on the
// systems that it is compared with.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
)

// A suite takes some measurements and prints them.
type suite struct {
	name, summary string
	byDefault     bool
	run           func(context.Context, *harness) error
}

var suites = []suite{
	{"throughput", "messages a second and latency, beside a2a-go and JetStream", true, throughputSuite},
	{"floor", "a lone message, beside two bare commits, two signatures and a round trip", true, floorSuite},
	{"idle", "the memory of a paired, connected daemon with nothing to do", true, idleSuite},
	{"catchup", "from starting a stopped daemon to the receipt of a message queued for it", true, catchupSuite},
	{"screen", "what a vault of 1,000 facts costs in throughput, and in time for the largest text", false, screenSuite},
	{"import", "importing and exporting 5,000 facts, and how long that keeps the writer", false, importSuite},
	{"stop", "a halt behind a backlog, the gate hook as a process, and a send over MCP", false, stopSuite},
	{
		"hub",
		"throughput over a hub against direct, 200 agents on one hub, and idling on both transports",
		false,
		hubSuite,
	},
	{"calendar", "loading a ten-year calendar, and finding a time across three daemons", false, calendarSuite},
	{
		"discord",
		"what mirroring a burst to a stand-in for Discord costs, in posts and in throughput",
		false,
		discordSuite,
	},
	{"tasks", "claiming a task with 10,000 open", false, tasksSuite},
	{"scale", "restart, commands, memory and disk with many messages stored", false, scaleSuite},
	{
		"operations",
		"every operation through each interface, by the size of the store and of the text",
		false,
		operationsSuite,
	},
	{"bundle", "exporting and verifying the bundle of a long log", false, bundleSuite},
	{"console", "the time of each page of the web console, with 100,000 messages stored", false, consoleSuite},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if name := os.Getenv(serveVariable); name != "" {
		return serve(name)
	}
	o, err := parseOptions()
	if err != nil {
		return err
	}
	// The load generator shares the cores with what it measures, and with its
	// small heap it would collect garbage constantly. Servers keep their defaults.
	debug.SetGCPercent(400)

	ctx, stop := signal.NotifyContext(
		context.Background(),
		os.Interrupt,
		syscall.SIGTERM,
		syscall.SIGHUP,
		syscall.SIGPIPE,
	)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, errors.New("out of time; raise -timeout"))
	defer cancel()
	if err = runSuites(ctx, o); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func runSuites(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp(o.parent, "agentd-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	h, err := newHarness(ctx, o, dir)
	if err != nil {
		return err
	}
	fmt.Printf(
		"%s/%s, %d cores, %s, texts of %d bytes\n",
		runtime.GOOS,
		runtime.GOARCH,
		runtime.NumCPU(),
		runtime.Version(),
		o.size,
	)
	for _, s := range suites {
		if !slices.Contains(o.suites, s.name) {
			continue
		}
		fmt.Printf("\n== %s: %s\n\n", s.name, s.summary)
		if err := s.run(ctx, h); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}
