package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/tiers"
)

func (a *app) emergency() *cobra.Command {
	return family("emergency", "Get or give the facts that are marked for an emergency",
		a.emergencyCommand("claim", "Get the facts that a peer has marked for a condition", replyWait, a.claim),
		a.emergencyCommand("declare", "Send a peer the facts that you have marked for a condition", 0, a.declare),
		&cobra.Command{
			Use:     "reports",
			Short:   "List the reports of emergencies",
			Example: examples("emergency reports"),
			Args:    cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(ctx, a, client.Reports, client.None{}, a.printReports)
			}),
		},
	)
}

func (a *app) emergencyCommand(
	name, short string,
	wait client.Seconds,
	run func(context.Context, client.EmergencyRequest) error,
) *cobra.Command {
	r := client.EmergencyRequest{Wait: wait}
	command := &cobra.Command{
		Use:   name + " PEER --condition CONDITION --reason TEXT",
		Short: short,
		Long:  short + ".\nIt works only with an emergency contact. Both principals are alerted, and get a signed report.",
		Example: examples(
			"emergency " + name + ` bob --condition medical --reason "At the hospital after a fall"`,
		),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Peer = args[0]
			return run(ctx, r)
		}),
	}
	command.Flags().StringVar(&r.Condition, "condition", "", "one of "+conditionsHelp)
	command.Flags().StringVar(&r.Reason, "reason", "", "what has happened, for both principals to read")
	command.Flags().Var(
		durationFlag(&r.Wait),
		"wait",
		fmt.Sprintf("wait this long for the peer (default %v)", wait.Duration()),
	)
	required(command, "condition", "reason")
	return command
}

func (a *app) claim(ctx context.Context, r client.EmergencyRequest) error {
	claimed, err := call(ctx, a, client.Claim, r)
	if err != nil {
		return err
	}
	if claimed.State != client.Released {
		return errors.Join(a.out.result(claimed, func() {}), replyOutcome(claimed.Sent))
	}
	return a.out.result(claimed, func() {
		for _, name := range slices.Sorted(maps.Keys(claimed.Facts)) {
			a.out.line("%s:\n%s", inert(name), inertLines(claimed.Facts[name], "  | "))
		}
		a.out.line(
			"The peer released %s. Both principals have been alerted.",
			numeral.Count(len(claimed.Facts), "fact"),
		)
	})
}

func (a *app) declare(ctx context.Context, r client.EmergencyRequest) error {
	declared, err := call(ctx, a, client.Declare, r)
	if err != nil {
		return err
	}
	return errors.Join(a.out.result(declared, func() {
		a.printState(declared.Sent)
		if !declared.ID.IsZero() {
			a.out.line(
				"It holds %s: %s",
				numeral.Count(len(declared.Names), "marked fact"),
				tiers.FormatList(declared.Names),
			)
		}
	}), outcome(declared.Sent, r.Wait > 0))
}

func (a *app) printReports(reports []client.Report) {
	if len(reports) == 0 {
		a.out.line("There has been no emergency.")
	}
	for _, r := range reports {
		state := "closed"
		if r.Open && !r.Acknowledged {
			state = "open: acknowledge it with `agentd approve " + short(r.Ticket) + "`"
		} else if r.Open {
			state = "open until the other principal has acknowledged it"
		}
		a.out.line("%s  %s\n%s", when(r.Time), state, inert(r.Summary))
		facts := tiers.FormatList(r.Names)
		if r.Why != "" {
			facts = "none given"
		}
		a.out.line("%s\n", inertLines(fmt.Sprintf("Facts: %s\nReason given: %s", facts, r.Reason), "  | "))
	}
}
