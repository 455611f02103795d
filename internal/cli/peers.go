package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/handshake"
	"agentd/tiers"
)

func (a *app) templateFlag(command *cobra.Command, target *string) {
	builtIn := strings.Join(tiers.Names(tiers.Templates), ", ")
	command.Flags().StringVar(
		target,
		"as",
		"",
		"what the other side is to you, as a `template`: "+builtIn+", or one of your own",
	)
	cobra.CheckErr(
		command.RegisterFlagCompletionFunc(
			"as",
			func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
				templates := suggest(command, a, client.GetPreferences, client.None{}).Templates
				if templates == nil {
					templates = tiers.Templates
				}
				return tiers.Names(templates), cobra.ShellCompDirectiveNoFileComp
			},
		),
	)
	required(command, "as")
}

func (a *app) invite() *cobra.Command {
	var r client.InviteRequest
	command := &cobra.Command{
		Use:     "invite --as TEMPLATE",
		Short:   "Make a code with which one other agent can pair",
		Example: examples("invite --as spouse", "invite --as friend --ttl 2d"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Invite, r, func(i client.Invitation) {
				// Only the code goes to standard output, so that a script can take it.
				say("Send this code over a channel you trust. It works once, until %s.\n"+
					"The other person runs: agentd join CODE --as TEMPLATE\n", when(i.Expires))
				if i.LocalOnly {
					say(
						"It can work only on this local network. To pair with another house, both of you join a hub first: see `agentd hub`.\n",
					)
				}
				a.out.line("%s", i.Code)
			})
		}),
	}
	a.templateFlag(command, &r.Template)
	command.Flags().Var(positiveFlag(&r.TTL), "ttl", "how long the code works (default 1h)")
	return command
}

func (a *app) join() *cobra.Command {
	var r client.JoinRequest
	command := &cobra.Command{
		Use:     "join CODE --as TEMPLATE",
		Short:   "Pair with the agent that made an invite",
		Example: examples("join agentd-aeag… --as spouse"),
		Args:    cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Code = pasted(args)
			if _, err := handshake.ParseInvite(r.Code); err != nil {
				return err // before anyone has typed a passphrase for nothing
			}
			return show(ctx, a, client.Join, r, func(p client.Peer) {
				a.out.line(
					"Paired with %s, the agent of %s, as %s at level %d.\n",
					p.Name,
					p.Principal,
					p.Template,
					p.Level,
				)
				a.out.line("Your safety number is\n\n    %s\n", p.SafetyNumber)
				a.out.line(
					"%s sees it with `agentd peer show`. Read it to each other: if it differs, remove the peer.",
					p.Principal,
				)
			})
		}),
	}
	a.templateFlag(command, &r.Template)
	command.Flags().Var(positiveFlag(&r.Wait), "wait", "how long to wait for the inviter (default 30s)")
	return command
}

func (a *app) peers() *cobra.Command {
	return &cobra.Command{
		Use:     "peers",
		Short:   "List the agents that yours is paired with",
		Example: examples("peers"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Peers, client.None{}, func(peers []client.Peer) {
				rows := [][]string{
					{"NAME", "PRINCIPAL", "ID", "TEMPLATE", "LEVEL", "DAEMON", "PATH", "AGENT LAST READ"},
				}
				for _, p := range peers {
					rows = append(
						rows,
						[]string{
							p.Name,
							p.Principal,
							p.AgentID.Short(),
							p.Template,
							fmt.Sprint(p.Level),
							presence(p),
							cmp.Or(p.Path, "none"),
							lastRead(p),
						},
					)
				}
				a.out.list(rows, "No peers yet. Pair with `agentd invite` here and `agentd join` there.")
			})
		}),
	}
}

func lastRead(p client.Peer) string {
	if p.LastRead == 0 {
		return "never"
	}
	return when(p.LastRead)
}

func presence(p client.Peer) string {
	switch {
	case p.Online:
		return "online"
	case p.LastHeard != 0:
		return "offline, last heard " + when(p.LastHeard)
	default:
		return "offline"
	}
}

func (a *app) peer() *cobra.Command {
	return family(
		"peer",
		"Look at, change or end one relationship",
		peerCommand(a, "show", "Show a peer, with the safety number", client.ShowPeer, a.printPeer),
		a.setPeer(),
		peerCommand(
			a,
			"renew",
			"Shake hands with a peer again, for a new link key",
			client.RenewLink,
			func(client.None) {
				a.out.line("The link key will be replaced as soon as the peer answers.")
			},
		),
		peerCommand(
			a,
			"remove",
			"End a relationship, and withdraw what is queued for it",
			client.RemovePeer,
			func(n client.Narrowed) {
				a.out.line("Removed %s.", n.Name)
				a.printConsequences(n.Withdrawn, n.Told)
			},
		),
	)
}

func (a *app) setPeer() *cobra.Command {
	return &cobra.Command{
		Use:   "set PEER KEY=VALUE...",
		Short: "Change what a peer may have and do",
		Long: "Change what a peer may have and do. What is queued and no longer allowed is withdrawn.\n\n" +
			"  template    start again from this template\n" + settingsHelp(),
		Example: examples("peer set bob topics=household,travel", "peer set bob template=friend free-text=allow"),
		Args:    cobra.MinimumNArgs(2), ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(
				ctx,
				a,
				client.SetPeer,
				client.SetPeerRequest{Peer: args[0], Settings: args[1:]},
				func(n client.Narrowed) {
					a.out.line("%s is now at level %d, with %s.", n.Name, n.Level, n.Settings.Describe())
					a.printRemark(n.Remark)
					a.printConsequences(n.Withdrawn, n.Told)
				},
			)
		}),
	}
}

func peerCommand[Out any](
	a *app,
	name, short string,
	op client.Op[client.PeerRequest, Out],
	forPeople func(Out),
) *cobra.Command {
	return &cobra.Command{
		Use: name + " PEER", Short: short, Example: examples("peer " + name + " bob"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, op, client.PeerRequest{Peer: args[0]}, forPeople)
		}),
	}
}

func (a *app) printPeer(p client.Peer) {
	a.out.line("%s is the agent of %s.\n", p.Name, p.Principal)
	a.out.table(append([][]string{
		{"Safety number", p.SafetyNumber},
		{"Agent id", p.AgentID.String()},
		{"Principal id", p.PrincipalID.String()},
		{"Template", p.Template},
		{"Settings", p.Settings.Describe()},
		{"Granted facts", grantedFacts(p.Grants)},
		{"Level", fmt.Sprintf("%d; it declares layers %v", p.Level, p.Layers)},
		{"Skills offered", tiers.FormatList(p.Skills)},
		{"Paired", when(p.Paired)},
		{"Daemon", presence(p)},
		{"Path", cmp.Or(p.Path, "none")},
		{"Agent last read", lastRead(p)},
		{"Unread", fmt.Sprint(p.Unread)},
		{"Undelivered", fmt.Sprint(p.Undelivered)},
	}, listed("Addresses", p.Addresses)...)...)
}
