package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/protocol"
)

func (a *app) consult() *cobra.Command {
	var r client.ConsultRequest
	command := &cobra.Command{
		Use:   "consult ACTION [--wanted] [--now] [--this-way] [--sure] | --id ID",
		Short: "Before acting alone, answer four questions, or else ask the principal",
		Long:  "Before acting alone, answer four questions. Each flag is a yes, and anything but four becomes a ticket.\nIt exits with 0 only if the agent may go ahead.",
		Example: examples(
			`consult "Move the dentist to Friday" --wanted --now --this-way`,
			"consult --id 3f9c1a7e --wait 1h",
		),
		Args: cobra.MaximumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Action = strings.Join(args, "")
			return showOutcome(ctx, a, client.Consult, r, a.printConsulted, consultOutcome)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&r.Wanted, "wanted", false, "my principal would want this")
	flags.BoolVar(&r.Now, "now", false, "they would want it now")
	flags.BoolVar(&r.ThisWay, "this-way", false, "they would want it done this way")
	flags.BoolVar(&r.Sure, "sure", false, "I am sure")
	flags.StringVar(&r.ID, "id", "", "get the answer to an earlier one, by its `ticket`")
	flags.Var(durationFlag(&r.Wait), "wait", "wait this long for the principal")
	return command
}

func (a *app) printConsulted(c client.Consulted) {
	if c.Authored {
		a.out.line("%s, under the principal's signature", c.State)
	} else {
		a.out.line("%s", c.State)
	}
}

func consultOutcome(c client.Consulted) error {
	switch c.State {
	case "proceed", "approved":
		return nil
	case string(protocol.Held):
		return protocol.Pending.Errorf(
			"the principal has been asked; wait with `agentd consult --id %s --wait 1h`",
			short(c.ID),
		)
	default:
		return protocol.Refused.Errorf("do not go ahead")
	}
}

func (a *app) assess() *cobra.Command {
	var r client.AssessRequest
	command := &cobra.Command{
		Use:   "assess --with PEER... TOOL=RISK... | --id ID RISK...",
		Short: "Have several agents rate the risk of some tools, unseen by each other",
		Long:  "Have several agents rate the risk of some tools as low, medium, high or critical. Nobody sees\nanother's ratings before committing. `agentd conflict show ID --document` prints the signed table.",
		Example: examples(
			"assess --with bob,home-server shell=high browser=medium",
			"assess --id 3f9c1a7e critical low",
		),
		Args: cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			for _, arg := range args {
				if at := strings.LastIndexByte(arg, '='); at >= 0 && r.ID == "" {
					r.Tools, arg = append(r.Tools, arg[:at]), arg[at+1:]
				}
				r.Ratings = append(r.Ratings, arg)
			}
			return showOutcome(ctx, a, client.Assess, r, a.printCase, heldCase)
		}),
	}
	command.Flags().StringSliceVar(&r.Peers, "with", nil, "the `peers` to ask")
	command.Flags().StringVar(&r.ID, "id", "", "answer a peer's assessment, with a risk for each tool in order")
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for the table")
	command.MarkFlagsOneRequired("with", "id")
	return command
}

func (a *app) calibration() *cobra.Command {
	return &cobra.Command{
		Use:     "calibration",
		Short:   "Show each peer's and role's record beside the trust that it has",
		Example: examples("calibration"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Calibrate, client.None{}, func(records []client.Record) {
				rows := [][]string{
					{"NAME", "TRUST", "GIVEN", "KEPT", "FAILED", "REFUSED", "STOPPED", "STOPPED US", "USE", ""},
				}
				for _, r := range records {
					numbers := strings.Fields(
						fmt.Sprint(r.Delegated, r.Kept, r.Failed, r.Refusals, r.Stopped, r.Stops, r.Use),
					)
					rows = append(
						rows,
						slices.Concat([]string{r.Kind + " " + r.Name, r.Trust}, numbers, []string{r.Suggestion}),
					)
				}
				a.out.table(rows...)
			})
		}),
	}
}
