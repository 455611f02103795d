package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/hub"
	"agentd/internal/transport/mailbox"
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
			Use: "remove NAME", Short: "Cut a member off, and delete its mailbox", Example: examples("hub remove bob-agent"), Args: cobra.ExactArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				return showHub(ctx, a, hub.MethodRemove, client.NameRequest{Name: args[0]}, func(m hub.Member) { a.out.line("Removed %s.", m.Name) })
			}),
		},
		&cobra.Command{
			Use: "join CODE", Short: "Make this agent a member of a hub", Example: examples("hub join agenthub-aeag…"), Args: cobra.MinimumNArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				r := client.HubRequest{Code: pasted(args)}
				if _, err := mailbox.ParseCode(r.Code); err != nil {
					return err
				}
				return show(ctx, a, client.JoinHub, r, func(n client.NATS) { a.out.line("Joined the hub: %s.", describeNATS(n)) })
			}),
		},
		&cobra.Command{
			Use: "leave", Short: "Stop using the hub", Example: examples("hub leave"), Args: cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(ctx, a, client.LeaveHub, client.None{}, func(client.None) { a.out.line("This agent no longer uses the hub.") })
			}),
		},
	)
}

func showHub[Out any](ctx context.Context, a *app, method string, in any, forPeople func(Out)) error {
	home, err := a.workspace()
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
			home, err := a.workspace()
			if err != nil {
				return err
			}
			log := a.logger(false)
			return hub.Run(ctx, hub.Home(home), listen, log)
		}),
	}
	command.Flags().StringVar(&listen, "listen", "", "listen on this `HOST:PORT` (default as last time, or "+hub.DefaultListen+")")
	return command
}

func (a *app) inviteToHub() *cobra.Command {
	var r hub.InviteRequest
	command := &cobra.Command{
		Use: "invite", Short: "Make a code with which one agent can join the hub",
		Example: examples("hub invite", "hub invite --address hub.example.org:4652"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return showHub(ctx, a, hub.MethodInvite, r, func(i client.Invitation) {
				say("This code works once, until %s. The member runs: agentd hub join CODE", when(i.Expires))
				if i.LocalOnly {
					say("It can work only on this local network. For another house, forward the port and name it with --address.")
				}
				a.out.line("%s", i.Code)
			})
		}),
	}
	command.Flags().StringArrayVar(&r.Addresses, "address", nil, "the `HOST:PORT` at which members reach the hub; may be repeated (default its own addresses)")
	command.Flags().Var(positiveFlag(&r.TTL), "ttl", "how long the code works (default 1d)")
	return command
}

func (a *app) printMembers(members []hub.Member) {
	rows := [][]string{{"NAME", "ID", "JOINED", "ONLINE", "WAITING"}}
	for _, m := range members {
		rows = append(rows, []string{m.Name, m.AgentID.Short(), when(m.Joined), fmt.Sprint(m.Online), fmt.Sprintf("%d KiB", (m.Waiting+1023)>>10)})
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

func (a *app) registry() *cobra.Command {
	return &cobra.Command{
		Use: "registry", Short: "List the agents on your hub or NATS server that you could pair with", Example: examples("registry"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Registry, client.None{}, func(list []client.Listing) {
				for _, l := range list {
					asking := map[bool]string{true: ", asks to pair"}[l.Asking]
					a.out.line("%s, which says that it acts for %s%s:\n    %s\n", l.Name, l.Principal, asking, l.SafetyNumber)
				}
				if len(list) == 0 {
					a.out.line("Nobody is there who is not a peer already.")
					return
				}
				a.out.line("Anyone can choose any name. Check with the person that they see the same number,\nthen both run: agentd pair NUMBER --as TEMPLATE")
			})
		}),
	}
}

func (a *app) pair() *cobra.Command {
	r := client.PairRequest{Wait: acknowledgementWait}
	command := &cobra.Command{
		Use: "pair SAFETY-NUMBER --as TEMPLATE", Short: "Pair with an agent in the registry, once both of you have run this",
		Example: examples("pair 40211 93377 … --as housemate"), Args: cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.SafetyNumber = strings.Join(args, " ")
			return show(ctx, a, client.Pair, r, func(p client.Peer) {
				a.out.line("Paired with %s, the agent of %s, as %s at level %d.", p.Name, p.Principal, p.Template, p.Level)
			})
		}),
	}
	a.templateFlag(command, &r.Template)
	command.Flags().Var(durationFlag(&r.Wait), "wait", "how long to wait for the other principal (default 5s)")
	return command
}
