package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/hub"
	"agentd/internal/edge/transport/mailbox"
)

func (a *app) hub() *cobra.Command {
	return family("hub", "Run or join a mailbox, for laptops that sleep and for other houses",
		a.runHub(), a.inviteToHub(),
		&cobra.Command{
			Use: "members", Short: "List the hub's members", Example: examples("hub members"), Args: cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return showHub(ctx, a, hub.MethodMembers, client.None{}, a.printMembers)
			}),
		},
		&cobra.Command{
			Use:     "remove NAME",
			Short:   "Cut a member off, and delete its mailbox",
			Example: examples("hub remove bob-agent"),
			Args:    cobra.ExactArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				return showHub(
					ctx,
					a,
					hub.MethodRemove,
					hub.RemoveRequest{Name: args[0]},
					func(m hub.Member) { a.out.line("Removed %s.", m.Name) },
				)
			}),
		},
		&cobra.Command{
			Use:     "join CODE",
			Short:   "Make this agent a member of a hub",
			Example: examples("hub join agenthub-aeag…"),
			Args:    cobra.MinimumNArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				r := client.HubRequest{Code: pasted(args)}
				if _, err := mailbox.ParseCode(r.Code); err != nil {
					return err
				}
				return show(
					ctx,
					a,
					client.JoinHub,
					r,
					func(n client.NATS) { a.out.line("Joined the hub: %s.", describeNATS(n)) },
				)
			}),
		},
		&cobra.Command{
			Use: "leave", Short: "Stop using the hub", Example: examples("hub leave"), Args: cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(
					ctx,
					a,
					client.LeaveHub,
					client.None{},
					func(client.None) { a.out.line("This agent no longer uses the hub.") },
				)
			}),
		},
	)
}

func showHub[Out any](ctx context.Context, a *app, method string, in any, forPeople func(Out)) error {
	home, err := config.Named(a.home)
	if err != nil {
		return err
	}
	out, err := hub.Call[Out](ctx, hub.Home(home), method, in)
	if err != nil {
		return err
	}
	return a.out.result(out, func() { forPeople(out) })
}

func (a *app) runHub() *cobra.Command {
	var listen string
	command := &cobra.Command{
		Use: "run", Short: "Run a hub in the foreground, on a machine that stays on",
		Example: examples("hub run --home /var/lib/agentd-hub"), Args: cobra.NoArgs,
		RunE: a.hosted(func(ctx context.Context) error {
			ctx, stop := untilStopped(ctx)
			defer stop()
			home, err := config.Named(a.home)
			if err != nil {
				return err
			}
			log := a.logger(false)
			return hub.Run(ctx, hub.Home(home), listen, log)
		}),
	}
	command.Flags().StringVar(
		&listen,
		"listen",
		"",
		"listen on this `HOST:PORT` (default as last time, or "+hub.DefaultListen+")",
	)
	return command
}

func (a *app) inviteToHub() *cobra.Command {
	var r hub.InviteRequest
	command := &cobra.Command{
		Use: "invite", Short: "Make a code with which one agent can join the hub",
		Example: examples("hub invite", "hub invite --address hub.example.org:4652"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return showHub(ctx, a, hub.MethodInvite, r, func(i hub.Invitation) {
				say("This code works once, until %s. The member runs: agentd hub join CODE", when(i.Expires))
				if i.LocalOnly {
					say(
						"It can work only on this local network. For another house, forward the port and name it with --address.",
					)
				}
				a.out.line("%s", i.Code)
			})
		}),
	}
	command.Flags().StringArrayVar(
		&r.Addresses,
		"address",
		nil,
		"the `HOST:PORT` at which members reach the hub; may be repeated (default its own addresses)",
	)
	command.Flags().Var(positiveFlag((*client.Seconds)(&r.TTL)), "ttl", "how long the code works (default 1d)")
	return command
}

func (a *app) printMembers(members []hub.Member) {
	rows := [][]string{{"NAME", "ID", "JOINED", "ONLINE", "WAITING"}}
	for _, m := range members {
		rows = append(
			rows,
			[]string{
				m.Name,
				m.AgentID.Short(),
				when(m.Joined),
				fmt.Sprint(m.Online),
				fmt.Sprintf("%d KiB", (m.Waiting+1023)>>10),
			},
		)
	}
	a.out.list(rows, "The hub has no members, and lets nobody in. Make a code with `agentd hub invite`.")
}

func describeNATS(n client.NATS) string {
	state := "not connected"
	if n.Mailbox {
		state = "connected, with a mailbox"
	} else if n.Connected {
		state = "connected, with no mailbox"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s, %s: %s", n.URL, state, n.Problem), ": ")
}
