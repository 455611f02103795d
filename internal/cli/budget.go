package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/safetystop"
	"agentd/tiers"
)

func (a *app) budget() *cobra.Command {
	forPeople := func(b client.Budget) { a.out.line("%s", describeBudget(b)) }
	set := a.do(func(ctx context.Context, args []string) error {
		return show(ctx, a, client.SetBudget, client.BudgetRequest{Mode: strings.Join(args, "")}, forPeople)
	})
	command := &cobra.Command{
		Use:     "budget",
		Short:   "Show the trust budget, which ends runaway loops",
		Example: examples("budget"),
		Args:    cobra.NoArgs,
		Long: "Show the trust budget, which ends runaway loops. A turn is the agent's first send after it has\n" +
			"read something new, and every 20th send in a row. It costs 1 credit, or 3 above Tier 1.",
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.GetBudget, client.None{}, forPeople)
		}),
	}
	command.AddCommand(&cobra.Command{
		Use:     "set default|strict|shadow|off",
		Short:   "Choose how the budget is kept",
		Example: examples("budget set strict"),
		Long: "  default  120 credits, refilled over a day; at zero, sends are refused\n" +
			"  strict   20 credits and no refill; at zero, the agent is halted until you resume it\n" +
			"  shadow   as default, but it only records what it would refuse\n  off      no budget",
		Args:      cobra.ExactArgs(1),
		ValidArgs: strings.Split(tiers.FormatList(safetystop.Modes), ","),
		RunE:      set,
	}, &cobra.Command{Use: "reset", Short: "Refill the budget", Example: examples("budget reset"), Args: cobra.NoArgs, RunE: set})
	return command
}

func describeBudget(b client.Budget) string {
	text := fmt.Sprintf("%d of %d credits (%s)", b.Credits, b.Size, b.Mode)
	switch {
	case b.Mode == safetystop.Off:
		return "off"
	case b.Refused > 0 && b.Mode == safetystop.Shadow:
		return text + "; it would have refused " + numeral.Count(b.Refused, "send")
	case b.Refused > 0:
		return text + "; it has refused " + numeral.Count(b.Refused, "send")
	default:
		return text
	}
}
