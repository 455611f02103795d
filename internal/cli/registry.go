package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
)

func (a *app) registry() *cobra.Command {
	return &cobra.Command{
		Use:     "registry",
		Short:   "List the agents on your hub or NATS server that you could pair with",
		Example: examples("registry"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Registry, client.None{}, func(list []client.Listing) {
				for _, l := range list {
					asking := map[bool]string{true: ", asks to pair"}[l.Asking]
					a.out.line(
						"%s, which says that it acts for %s%s:\n    %s\n",
						l.Name,
						l.Principal,
						asking,
						l.SafetyNumber,
					)
				}
				if len(list) == 0 {
					a.out.line("Nobody is there who is not a peer already.")
					return
				}
				a.out.line(
					"Anyone can choose any name. Check with the person that they see the same number,\nthen both run: agentd pair NUMBER --as TEMPLATE",
				)
			})
		}),
	}
}

func (a *app) pair() *cobra.Command {
	r := client.PairRequest{Wait: acknowledgementWait}
	command := &cobra.Command{
		Use:     "pair SAFETY-NUMBER --as TEMPLATE",
		Short:   "Pair with an agent in the registry, once both of you have run this",
		Example: examples("pair 40211 93377 … --as housemate"),
		Args:    cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.SafetyNumber = strings.Join(args, " ")
			return show(ctx, a, client.Pair, r, func(p client.Peer) {
				a.out.line(
					"Paired with %s, the agent of %s, as %s at level %d.",
					p.Name,
					p.Principal,
					p.Template,
					p.Level,
				)
			})
		}),
	}
	a.templateFlag(command, &r.Template)
	command.Flags().Var(durationFlag(&r.Wait), "wait", "how long to wait for the other principal (default 5s)")
	return command
}
