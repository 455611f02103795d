package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/protocol"
	"agentd/tiers"
)

func (a *app) grantFact() *cobra.Command {
	var r client.GrantFactRequest
	command := &cobra.Command{
		Use:   "grant NAME PEER",
		Short: "Let one peer have one Tier 2 fact",
		Long: "Let one peer have one Tier 2 fact, whatever its topics, even at level 1. For that peer it is\n" +
			"Tier 1, though never posted to Discord. The grant also covers the fact's later values.",
		Example: examples("vault grant wifi-password home-server", "vault grant door-code carol --until 2d"),
		Args:    cobra.ExactArgs(2), ValidArgsFunction: inTurn(a.completeFact(), a.completePeer()),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Name, r.Peer = args[0], args[1]
			return show(ctx, a, client.GrantFact, r, func(c client.GrantChanged) {
				a.out.line("Granted %s to %s%s.", protocol.QuoteName(c.Fact), c.Peer, grantEnd(c.FactGrant))
				a.printRemark(c.Remark)
			})
		}),
	}
	command.Flags().Var(timeFlag(&r.Until, +1), "until", "end the grant then; a date means its start (default never)")
	return command
}

func (a *app) revokeFact() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME PEER",
		Short:   "End a grant, and withdraw what is queued of it",
		Example: examples("vault revoke wifi-password home-server"),
		Args:    cobra.ExactArgs(2), ValidArgsFunction: inTurn(a.completeFact(), a.completePeer()),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r := client.RevokeFactRequest{Name: args[0], Peer: args[1]}
			return show(ctx, a, client.RevokeFact, r, func(c client.GrantChanged) {
				a.out.line("%s is no longer granted to %s.", protocol.QuoteName(c.Fact), c.Peer)
				a.printRemark(c.Remark)
				a.printConsequences(c.Withdrawn, c.Told)
			})
		}),
	}
}

func grantEnd(g client.FactGrant) string {
	if g.Until == 0 {
		return ""
	}
	return " until " + when(g.Until)
}

// grantees lists the peers of a fact's grants.
func grantees(grants []client.FactGrant) string {
	return listGrants(grants, func(g client.FactGrant) string { return g.Peer })
}

// grantedFacts lists the facts of a peer's grants.
func grantedFacts(grants []client.FactGrant) string {
	return listGrants(grants, func(g client.FactGrant) string { return g.Fact })
}

func listGrants(grants []client.FactGrant, name func(client.FactGrant) string) string {
	if len(grants) == 0 {
		return "none"
	}
	items := make([]string, len(grants))
	for i, g := range grants {
		items[i] = name(g) + grantEnd(g)
	}
	return strings.Join(items, ", ")
}

func (a *app) printRemark(r client.Remark) {
	if r.Text != "" {
		a.out.line("%s", inert(strings.TrimSpace(r.Text+" "+sentence(r.Next))))
	}
}

// warnUnclaimable says so if a fact is marked for emergencies in which it would reach nobody.
func (a *app) warnUnclaimable(name string, conditions []tiers.Condition) {
	if len(conditions) == 0 {
		return
	}
	a.printRemark(client.Remark{
		Text: fmt.Sprintf("Warning: no peer is your emergency contact for %s, so nobody can claim %s then.",
			tiers.FormatList(conditions), protocol.QuoteName(name)),
		Next: protocol.Hint{Step: protocol.NameContact},
	})
}
