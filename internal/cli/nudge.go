package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/nudge"
)

func (a *app) nudge() *cobra.Command {
	command := &cobra.Command{
		Use:   "nudge PEER WORD",
		Short: "Pass a peer's agent one kind suggestion, some hours from now",
		Example: examples(
			"nudge bob check-in",
			"nudge words",
		),
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, client.Nudge, client.NudgeRequest{Peer: args[0], Word: args[1]}, func(n client.Nudged) {
				a.out.line("It leaves at %s. You will never learn what comes of it.", when(n.Leaves))
			})
		}),
	}
	command.AddCommand(&cobra.Command{
		Use: "words", Short: "List what a nudge can say", Example: examples("nudge words"), Args: cobra.NoArgs,
		RunE: a.do(func(context.Context, []string) error {
			return a.out.result(nudge.Words, func() {
				var rows [][]string
				for _, w := range nudge.Words {
					rows = append(rows, []string{w.Word, w.Meaning})
				}
				a.out.table(rows...)
			})
		}),
	})
	return command
}
