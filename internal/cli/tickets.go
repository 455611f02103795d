package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/protocol"
)

func (a *app) tickets() *cobra.Command {
	command := &cobra.Command{
		Use:     "tickets",
		Short:   "List what is waiting for you to decide",
		Example: examples("tickets"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Tickets, client.None{}, func(tickets []client.Ticket) {
				rows := [][]string{{"ID", "SINCE", "WHAT"}}
				for _, t := range tickets {
					rows = append(rows, []string{short(t.ID), when(t.Opened), t.Summary})
				}
				a.out.list(rows, "Nothing is waiting for you.")
				if len(tickets) > 0 {
					a.out.line(
						"\nRead one with `agentd tickets show ID`, then `agentd approve ID` or `agentd deny ID`.",
					)
				}
			})
		}),
	}
	command.AddCommand(
		a.ticketCommand(
			"show",
			"Show exactly what a ticket is about",
			"tickets show",
			func(ctx context.Context, id string) error {
				return show(ctx, a, client.ShowTicket, client.TicketRequest{ID: id}, a.printTicket)
			},
		),
	)
	return command
}

func (a *app) ticketCommand(
	name, short, example string,
	run func(ctx context.Context, id string) error,
) *cobra.Command {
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
	if len(t.Marked) > 0 {
		a.out.line("What the screen marked in it:\n%s\n", inertLines(strings.Join(t.Marked, "\n"), "  > "))
	}
	for _, reason := range t.Reasons {
		a.out.line("%s", inert(reason))
	}
	if t.Warning != "" {
		a.out.line("%s", inert(t.Warning))
	}
	a.out.line(
		"\nIf you approve: %s\nIf you deny: %s\n",
		inert(strings.TrimSpace(t.Approving+" "+sentence(t.Next))),
		inert(t.Denying),
	)
	if t.Coincidence != "" {
		a.out.line("If the match is a coincidence, say so with `agentd approve %s --coincidence`. %s\n",
			short(t.ID), inert(t.Coincidence))
	}
	if t.Expires != 0 {
		a.out.line("It expires on %s.", when(t.Expires))
	}
	if t.LowerTo != 0 {
		a.out.line("Decide with `agentd approve %s --lower-to %d` or `agentd deny %[1]s`.", short(t.ID), t.LowerTo)
		return
	}
	a.out.line("Decide with `agentd approve %s` or `agentd deny %[1]s`.", short(t.ID))
}

// tierAllows says what becomes of a fact that is lowered to each tier. A ticket says
// it only of the tier that it offers, and --lower-to takes any.
var tierAllows = map[protocol.Tier]string{
	protocol.TierOpen:       "Every peer can then have them, without asking you.",
	protocol.TierFamily:     "Every peer that shares their topic can then have them, without asking you.",
	protocol.TierAuthorized: "Peers that may ask for Tier 3 can then see their names, and you decide each request.",
}

func (a *app) approve() *cobra.Command {
	r := client.ApproveRequest{Wait: client.In(time.Second)}
	var shown string
	run := func(ctx context.Context, id string) error {
		r.ID = id
		if allows, ok := tierAllows[r.LowerTo]; ok { // before the passphrase, so that they can still break off
			say("This moves the facts that the ticket names to Tier %d, for good. %s", r.LowerTo, allows)
		}
		return a.decideTicket(ctx, id, r.LowerTo, func(conn *client.Conn) (client.Decided, error) {
			return client.Approve.Decide(ctx, conn, client.Version(shown), r)
		})
	}
	command := a.ticketCommand("approve", "Approve a ticket, once, and carry it out", "approve", run)
	command.Long = "Approve a ticket, once, and carry it out. If it has changed since you last read it,\n" +
		"nothing is done, and it is shown again."
	command.Flags().Var(tierFlag(&r.LowerTo), "lower-to",
		"first move the facts that the ticket names down to this tier, for good")
	command.Flags().BoolVar(&r.Coincidence, "coincidence", false,
		"say that what the screen marked is not the private value, and send it with no fact changed")
	command.Flags().Var(durationFlag(&r.Wait), "wait",
		"wait this long to hear whether the peer took the message (default 1s)")
	command.Flags().StringVar(&shown, "shown", "", shownHelp)
	return command
}

const shownHelp = "do nothing unless the ticket still has this `version`, from tickets show --json"

func (a *app) deny() *cobra.Command {
	var shown string
	run := func(ctx context.Context, id string) error {
		return a.decideTicket(ctx, id, 0, func(conn *client.Conn) (client.Decided, error) {
			return client.Deny.Decide(ctx, conn, client.Version(shown), client.TicketRequest{ID: id})
		})
	}
	command := a.ticketCommand("deny", "Close a ticket without carrying it out", "deny", run)
	command.Flags().StringVar(&shown, "shown", "", shownHelp)
	return command
}

// decideTicket prints what came of decide or, if the ticket has changed since it was read, the ticket.
func (a *app) decideTicket(
	ctx context.Context, id string, lowerTo protocol.Tier, decide func(*client.Conn) (client.Decided, error),
) error {
	conn, err := a.dialAs(ctx, client.Principal)
	if err != nil {
		return err
	}
	decided, err := decide(conn)
	if err == nil {
		return a.out.result(decided, func() { a.printDecided(decided, lowerTo) })
	}
	if protocol.CodeOf(err) != protocol.Stale || a.out.json {
		return err
	}
	t, showErr := client.ShowTicket.Call(ctx, conn, client.TicketRequest{ID: id})
	if showErr != nil {
		return errors.Join(err, showErr)
	}
	a.printTicket(t)
	return err
}

func (a *app) printDecided(d client.Decided, lowerTo protocol.Tier) {
	a.out.line("You %s this: %s", d.State, inert(d.Summary))
	for _, name := range d.Lowered {
		a.out.line("%q is now Tier %d.", name, lowerTo)
	}
	if d.Warning != "" {
		a.out.line("%s", inert(d.Warning))
	}
	if d.Unsent() {
		a.out.line("It was not delivered, though, because %s.", d.Message.Detail)
	}
	if d.Message.State == protocol.Held {
		a.out.line(
			"The screen has now found something private in it, so it needs you again: agentd tickets show %.8s",
			d.Message.ID,
		)
	}
}
