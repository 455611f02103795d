package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/internal/edge/service"
	"agentd/protocol"
)

type serviceOptions struct {
	hub, printOnly bool
	user           string
}

// A serviceChange is installing or uninstalling: what it would do, doing it, and doing it behind a wall.
type serviceChange struct {
	plan     func(managed) service.Plan
	apply    func(context.Context, managed) (serviceState, error)
	isolated func(context.Context, managed) error
}

func (a *app) service() *cobra.Command {
	var o serviceOptions
	member := func(command *cobra.Command, body func(context.Context, managed) error) *cobra.Command {
		command.RunE = a.do(func(ctx context.Context, args []string) error {
			m, err := a.findService(o, args)
			if err != nil {
				return err
			}
			return body(ctx, m)
		})
		command.Flags().BoolVar(&o.hub, "hub", false, "the service of a hub, not of an agent's daemon")
		command.Flags().StringVar(
			&o.user,
			"system-user",
			"",
			"a service of the whole system, which runs as this `user`; it takes root and --home",
		)
		return command
	}
	change := func(command *cobra.Command, c serviceChange) *cobra.Command {
		command.Flags().BoolVar(&o.printOnly, "print", false, "show the files and commands, and change nothing")
		return member(command, func(ctx context.Context, m managed) error {
			if o.printOnly {
				return a.out.result(c.plan(m), func() { a.printPlan(c.plan(m)) })
			}
			if m.wall != "" {
				return c.isolated(ctx, m)
			}
			state, err := c.apply(ctx, m)
			if err != nil {
				return err
			}
			return a.out.result(state, func() { a.printService(state) })
		})
	}
	return family("service", "Keep the daemon or a hub running, also after a restart",
		change(&cobra.Command{
			Use:   "install [-- RUN-FLAG...]",
			Short: "Start it now and with the computer, under systemd, launchd or Windows",
			Example: examples(
				"service install",
				"service install --print",
				"service install --hub --home ~/hub -- --listen :4652",
			),
			Args: a.runFlags(&o),
		}, serviceChange{managed.Install, installService, a.reinstallIsolated}),
		change(&cobra.Command{
			Use:     "uninstall",
			Short:   "Stop the service and remove it; the workspace stays",
			Example: examples("service uninstall"),
			Args:    cobra.NoArgs,
		}, serviceChange{managed.Uninstall, uninstallService, a.uninstallIsolated}),
		member(&cobra.Command{
			Use:     "status",
			Short:   "Say whether it is installed and running, and where its log is",
			Example: examples("service status"),
			Args:    cobra.NoArgs,
		}, func(ctx context.Context, m managed) error {
			state := m.state(ctx)
			return a.out.result(state, func() { a.printService(state) })
		}),
		a.companion(), a.runner(), a.raiseWall(), a.lowerWall(),
	)
}

func (a *app) shutdown() *cobra.Command {
	return &cobra.Command{
		Use: "shutdown", Short: "End the daemon, such as one that setup started in the background",
		Long: "End the daemon. It takes your passphrase, because while the daemon is down no peer's stop can reach\n" +
			"your agent, nor yours from Discord. To stop the agent itself, use `agentd halt`.",
		Example: examples("shutdown"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			w, err := a.workspace()
			if err != nil {
				return err
			}
			conn, err := a.dialAs(ctx, client.Principal)
			if protocol.CodeOf(err) == protocol.NotRunning && (w.Check() == nil || w.IsShared()) {
				return a.out.result(client.None{}, func() { a.out.line("The daemon is not running.") })
			} else if err != nil {
				return err
			}
			if w.IsShared() {
				err = a.dismiss(ctx, conn, w)
			} else {
				err = service.ShutDown(ctx, w)
			}
			if err != nil {
				return err
			}
			return a.out.result(client.None{}, func() {
				a.out.line("The daemon has shut down. To go on, %s.", clause(w.HowToStart()))
				if m, err := a.findService(serviceOptions{}, nil); err == nil && m.Installed(ctx) {
					a.out.line(
						"Its service is still installed, and starts it again at the next boot or login, or on Windows at once. `agentd service uninstall` removes that.",
					)
				}
			})
		}),
	}
}

// dismiss asks a daemon to end that we may not signal, being another OS user's, and waits for that.
func (a *app) dismiss(ctx context.Context, conn *client.Conn, w config.Workspace) error {
	if _, err := client.ShutDown.Call(ctx, conn, client.None{}); err != nil {
		return err
	}
	if err := a.hangUp(); err != nil { // which the daemon waits for
		return err
	}
	gone := func(ctx context.Context) bool {
		_, err := statusOf(ctx, w)
		return protocol.CodeOf(err) == protocol.NotRunning
	}
	if !await(ctx, nil, gone) {
		return errors.New("the daemon has not ended; its log may say why")
	}
	return nil
}

// runFlags refuses now what the service would refuse at every start.
func (a *app) runFlags(o *serviceOptions) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		run := a.run()
		if o.hub {
			run = a.runHub()
		}
		if err := run.ParseFlags(args); err != nil {
			return err
		}
		return cmp.Or(run.ValidateArgs(run.Flags().Args()), run.ValidateFlagGroups())
	}
}

func (a *app) printService(s serviceState) {
	switch {
	case s.Installed && s.Running:
		a.out.line("The service %s is installed and running. Its log: %s", s.Name, s.Logs)
	case s.Installed:
		a.out.line("The service %s is installed, but not running. Its log says why: %s", s.Name, s.Logs)
	case s.Running:
		a.out.line(
			"The service %s is not installed. agentd is running without it, until the computer restarts.",
			s.Name,
		)
	default:
		a.out.line("The service %s is not installed.", s.Name)
	}
	for _, warning := range s.Warnings {
		a.out.line("%s", warning)
	}
}

func (a *app) printPlan(plan service.Plan) {
	for _, step := range plan {
		switch {
		case step.Write != "":
			a.out.line("Write %s:\n\n%s", step.Write, step.Content)
		case step.Remove != "":
			a.out.line("Remove %s", step.Remove)
		case step.Run != nil:
			a.out.line("Run %s", child.ShellLine(step.Run...))
		}
	}
}
