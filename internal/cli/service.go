package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/child"
	"agentd/internal/service"
	"agentd/protocol"
)

type serviceOptions struct {
	hub, printOnly bool
	user           string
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
		command.Flags().StringVar(&o.user, "system-user", "", "a service of the whole system, which runs as this `user`; it takes root and --home")
		return command
	}
	change := func(command *cobra.Command, plan func(managed) service.Plan, apply func(context.Context, managed) (serviceState, error)) *cobra.Command {
		command.Flags().BoolVar(&o.printOnly, "print", false, "show the files and commands, and change nothing")
		return member(command, func(ctx context.Context, m managed) error {
			if o.printOnly {
				return a.out.result(plan(m), func() { a.printPlan(plan(m)) })
			}
			state, err := apply(ctx, m)
			if err != nil {
				return err
			}
			return a.out.result(state, func() { a.printService(state) })
		})
	}
	return family("service", "Keep the daemon or a hub running, also after a restart",
		change(&cobra.Command{
			Use: "install [-- RUN-FLAG...]", Short: "Start it now and with the computer, under systemd, launchd or Windows",
			Example: examples("service install", "service install --print", "service install --hub --home ~/hub -- --listen :4652"), Args: a.runFlags(&o),
		}, managed.Install, installService),
		change(&cobra.Command{
			Use: "uninstall", Short: "Stop the service and remove it; the workspace stays", Example: examples("service uninstall"), Args: cobra.NoArgs,
		}, managed.Uninstall, uninstallService),
		member(&cobra.Command{
			Use: "status", Short: "Say whether it is installed and running, and where its log is", Example: examples("service status"), Args: cobra.NoArgs,
		}, func(ctx context.Context, m managed) error {
			state := m.state(ctx)
			return a.out.result(state, func() { a.printService(state) })
		}),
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
			if w.IsShared() {
				return protocol.Refused.Errorf("%s is only the directory that the daemon shares; its own user can shut it down", w)
			}
			if _, err = a.dialAs(ctx, client.Principal); protocol.CodeOf(err) == protocol.NotRunning && w.Check() == nil {
				return a.out.result(client.None{}, func() { a.out.line("The daemon is not running.") })
			} else if err != nil {
				return err
			}
			if err := service.ShutDown(ctx, w); err != nil {
				return err
			}
			return a.out.result(client.None{}, func() {
				a.out.line("The daemon has shut down. Start it again with `agentd setup` or `agentd run`.")
				if m, err := a.findService(serviceOptions{}, nil); err == nil && m.Installed(ctx) {
					a.out.line("Its service is still installed, and starts it again at the next boot or login, or on Windows at once. `agentd service uninstall` removes that.")
				}
			})
		}),
	}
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
		a.out.line("The service %s is not installed. agentd is running without it, until the computer restarts.", s.Name)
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
		default:
			a.out.line("Run %s", child.ShellLine(step.Run...))
		}
	}
}
