package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/protocol"
)

func (a *app) tickets() *cobra.Command {
	command := &cobra.Command{
		Use: "tickets", Short: "List what is waiting for you to decide", Example: examples("tickets"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Tickets, client.None{}, func(tickets []client.Ticket) {
				rows := [][]string{{"ID", "SINCE", "WHAT"}}
				for _, t := range tickets {
					rows = append(rows, []string{short(t.ID), when(t.Opened), t.Summary})
				}
				if a.out.list(rows, "Nothing is waiting for you."); len(tickets) > 0 {
					a.out.line("\nRead one with `agentd tickets show ID`, then `agentd approve ID` or `agentd deny ID`.")
				}
			})
		}),
	}
	command.AddCommand(a.ticketCommand("show", "Show exactly what a ticket is about", "tickets show", func(ctx context.Context, id string) error {
		return show(ctx, a, client.ShowTicket, client.TicketRequest{ID: id}, a.printTicket)
	}))
	return command
}

func (a *app) ticketCommand(name, short, example string, run func(ctx context.Context, id string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Example: examples(example + " 3f9c1a7e"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeTicket(),
		RunE: a.do(func(ctx context.Context, args []string) error { return run(ctx, args[0]) }),
	}
}

func (a *app) printTicket(t client.Explained) {
	a.out.line("%s", inert(t.Summary))
	if t.Purpose != "" {
		a.out.line("\nWhy, in that agent's words, which nobody has checked:\n%s", inertLines(t.Purpose, "  | "))
	}
	a.out.line("\nWhat it is:\n%s\n", inertLines(t.Content, "  | "))
	for _, reason := range t.Reasons {
		a.out.line("%s", inert(reason))
	}
	a.out.line("\nIf you approve: %s\nIf you deny: %s\n", inert(t.Approving), inert(t.Denying))
	if t.Expires != 0 {
		a.out.line("It expires on %s.", when(t.Expires))
	}
	a.out.line("Decide with `agentd approve %s` or `agentd deny %[1]s`.", short(t.ID))
}

func (a *app) approve() *cobra.Command {
	var r client.ApproveRequest
	command := a.ticketCommand("approve", "Approve a ticket, once, and carry it out", "approve", func(ctx context.Context, id string) error {
		r.ID = id
		return show(ctx, a, client.Approve, r, func(d client.Decided) {
			if a.printDecided(d); r.LowerTo != 0 {
				a.out.line("The facts that held it are now Tier %d or lower.", r.LowerTo)
			}
		})
	})
	command.Flags().Var(tierFlag(&r.LowerTo), "lower-to", "first move the facts that hold it down to this tier, for good")
	return command
}

func (a *app) deny() *cobra.Command {
	return a.ticketCommand("deny", "Close a ticket without carrying it out", "deny", func(ctx context.Context, id string) error {
		return show(ctx, a, client.Deny, client.TicketRequest{ID: id}, a.printDecided)
	})
}

func (a *app) printDecided(d client.Decided) {
	a.out.line("You %s this: %s", d.State, inert(d.Summary))
	if d.Message.State == protocol.Held {
		a.out.line("It also holds something that became private since, so it needs you again: agentd tickets show %.8s", d.Message.ID)
	}
}
