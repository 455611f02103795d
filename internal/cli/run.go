package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"agentd/internal/daemon"
	"agentd/internal/demo"
	"agentd/internal/edge/config"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// untilStopped returns a context that the first Ctrl-C or SIGTERM ends. A
// second one ends the process.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

type runOptions struct {
	listen  []string
	share   string
	nats    string
	metrics string
	noP2P   bool
	verbose bool
}

func (a *app) run() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:     "run",
		Short:   "Run the daemon in the foreground",
		Example: examples("run", "run --listen /ip4/0.0.0.0/tcp/4650"),
		Args:    cobra.NoArgs,
		RunE:    a.hosted(func(ctx context.Context) error { return a.serve(ctx, o) }),
	}
	command.Flags().StringArrayVar(
		&o.listen,
		"listen",
		nil,
		"listen for peers on this `multiaddr`; may be repeated (default TCP and QUIC on every interface)",
	)
	command.Flags().StringVar(
		&o.share,
		"share",
		"",
		"also put a socket in this `directory`, for an agent under another OS user",
	)
	command.Flags().StringVar(&o.nats, "nats", "", "also use the NATS server at this `URL`")
	command.Flags().StringVar(
		&o.metrics,
		"metrics",
		"",
		"serve /metrics and /healthz on this `address`, like 127.0.0.1:9464",
	)
	command.Flags().BoolVar(&o.noP2P, "no-p2p", false, "make and take no direct connections")
	command.Flags().BoolVar(&o.verbose, "verbose", false, "also log each failed attempt to reach a peer")
	command.MarkFlagsMutuallyExclusive("listen", "no-p2p")
	return command
}

func (a *app) serve(ctx context.Context, o runOptions) error {
	ctx, stop := untilStopped(ctx)
	defer stop()
	w, err := a.workspace()
	if err != nil {
		return err
	}
	if own, walled := w.Wall(); walled && w == own.Shared() {
		return protocol.Failed.Errorf(
			"your daemon is isolated, and runs as a service; if it is down, %s",
			clause(w.HowToStart()),
		)
	}
	settings, err := w.Load()
	if err != nil {
		return err
	}
	if len(o.listen) > 0 {
		settings.Listen = o.listen
	}
	if o.share != "" {
		if settings.Share, err = filepath.Abs(o.share); err != nil {
			return err
		}
	}
	options := daemon.Options{
		Log:     a.logger(o.verbose),
		Share:   config.Workspace(settings.Share),
		Console: settings.Console,
	}
	if own, walled := w.Wall(); walled {
		options.Share, options.Isolated = own.Shared(), true
		if runtime.GOOS != "windows" {
			options.Runner = own.Runner()
		}
	} else {
		options.Inspect = inspector(w)
	}
	options.NATS = settings.NATS
	options.NATS.URL = cmp.Or(o.nats, settings.NATS.URL)
	if !o.noP2P {
		options.Network = daemon.Direct(settings.Listen)
	}
	stopMetrics, err := serveMetrics(ctx, w, cmp.Or(o.metrics, settings.Metrics), options.Log)
	if err != nil {
		return err
	}
	defer stopMetrics()
	for again := true; again && err == nil; {
		again, err = serveOnce(ctx, w, options)
	}
	if protocol.CodeOf(err) == protocol.Invalid && len(o.listen) == 0 {
		return fmt.Errorf("%s: %w", w.Settings(), err)
	}
	return err
}

// serveOnce runs a daemon until ctx ends, or until it must be started again.
func serveOnce(ctx context.Context, w config.Workspace, options daemon.Options) (again bool, err error) {
	d, err := daemon.Start(w, options)
	if err != nil {
		return false, err
	}
	if err := d.Listen(); err != nil {
		return false, errors.Join(err, d.Close())
	}
	options.Log.Info("ready", "agent", d.Card.AgentName, "agent_id", d.Card.Agent, "home", string(w))
	defer options.Log.Info("stopped")
	tending, stop := context.WithCancel(ctx)
	defer stop()
	go d.TendMemory(tending)
	select {
	case <-ctx.Done():
	case <-d.Dismissed():
	case <-d.Stale():
		again = true
	}
	return again, d.Close()
}

func (a *app) logger(verbose bool) *slog.Logger {
	options := &slog.HandlerOptions{}
	if verbose {
		options.Level = slog.LevelDebug
	}
	if a.out.json {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func (a *app) demo() *cobra.Command {
	var keep bool
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Watch a household of three agents on this machine",
		Example: examples("demo", "demo --keep"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			if a.out.json {
				return protocol.Invalid.Errorf("the demo is for people, and has no JSON form")
			}
			ctx, stop := untilStopped(ctx)
			defer stop()
			return demo.Run(ctx, os.Stdout, keep)
		}),
	}
	command.Flags().BoolVar(&keep, "keep", false, "leave the daemons running, to play with, until Ctrl-C")
	return command
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version of agentd, its protocol and its store format",
		Example: examples("version"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(context.Context, []string) error {
			version := config.Version()
			return a.out.result(struct {
				Version  string `json:"version"`
				Protocol string `json:"protocol"`
				Format   int    `json:"format"`
			}{version, protocol.Version, store.Format}, func() {
				a.out.line("agentd %s, protocol %s, store format %d", version, protocol.Version, store.Format)
			})
		}),
	}
}
