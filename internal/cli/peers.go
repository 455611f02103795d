package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/handshake"
	"agentd/tiers"
)

func templateFlag(command *cobra.Command, target *string) {
	names := tiers.TemplateNames()
	command.Flags().StringVar(target, "as", "", "what the other side is to you, as a `template`: "+strings.Join(names, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("as", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
	required(command, "as")
}

// completePeer offers the peers' names for a command's first argument.
func (a *app) completePeer(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		peers, _ := call(command.Context(), a, client.Peers, client.None{}) // with no daemon there is nothing to offer
		for _, peer := range peers {
			names = append(names, peer.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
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
				fmt.Fprintf(os.Stderr, "Send this code over a channel you trust. It works once, until %s.\n"+
					"The other person runs: agentd join CODE --as TEMPLATE\n\n", when(i.Expires))
				a.out.line("%s", i.Code)
			})
		}),
	}
	templateFlag(command, &r.Template)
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
			r.Code = strings.ToValidUTF8(strings.Join(args, " "), "")
			if _, err := handshake.ParseInvite(r.Code); err != nil {
				return err // before anyone has typed a passphrase for nothing
			}
			return show(ctx, a, client.Join, r, func(p client.Peer) {
				a.out.line("Paired with %s, the agent of %s, as %s at level %d.\n", p.Name, p.Principal, p.Template, p.Level)
				a.out.line("Your safety number is\n\n    %s\n", p.SafetyNumber)
				a.out.line("%s sees it with `agentd peer show`. Read it to each other: if it differs, remove the peer.", p.Principal)
			})
		}),
	}
	templateFlag(command, &r.Template)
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
				if len(peers) == 0 {
					a.out.line("No peers yet. Pair with `agentd invite` here and `agentd join` there.")
					return
				}
				rows := [][]string{{"NAME", "PRINCIPAL", "ID", "TEMPLATE", "LEVEL", "DAEMON"}}
				for _, p := range peers {
					rows = append(rows, []string{p.Name, p.Principal, p.AgentID.Short(), p.Template, fmt.Sprint(p.Level), presence(p)})
				}
				a.out.table(rows...)
			})
		}),
	}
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
	return family("peer", "Look at, or end, one relationship",
		peerCommand(a, "show", "Show a peer, with the safety number", client.ShowPeer, a.printPeer),
		peerCommand(a, "renew", "Shake hands with a peer again, for a new link key", client.RenewLink, func(client.None) {
			a.out.line("The link key will be replaced as soon as the peer answers.")
		}),
		peerCommand(a, "remove", "End a relationship, and withdraw what is queued for it", client.RemovePeer, func(r client.Removed) {
			a.out.line("Removed %s, and withdrew %s.", r.Name, count(r.Withdrawn, "queued message"))
		}),
	)
}

func peerCommand[Out any](a *app, name, short string, op client.Op[client.PeerRequest, Out], forPeople func(Out)) *cobra.Command {
	return &cobra.Command{
		Use: name + " PEER", Short: short, Example: examples("peer " + name + " bob"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completePeer,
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
		{"Level", fmt.Sprintf("%d; it declares layers %v", p.Level, p.Layers)},
		{"Paired", when(p.Paired)},
		{"Daemon", presence(p)},
		{"Unread", fmt.Sprint(p.Unread)},
		{"Undelivered", fmt.Sprint(p.Undelivered)},
	}, listed("Addresses", p.Addresses)...)...)
}
