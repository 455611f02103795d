package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentd/client"
)

func (a *app) invites() *cobra.Command {
	command := &cobra.Command{
		Use: "invites", Short: "List the invites that can still be used", Example: examples("invites"),
		Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Invites, client.None{}, a.printInvites)
		}),
	}
	command.AddCommand(&cobra.Command{
		Use: "cancel ID", Short: "Make an invite's code useless", Example: examples("invites cancel 3f9c1a7e"),
		Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(
				ctx,
				a,
				client.CancelInvite,
				client.CancelInviteRequest{ID: args[0]},
				func(i client.OpenInvite) {
					a.out.line("Cancelled the invite %s, as %s. Its code no longer works.", i.ID, i.Template)
				},
			)
		}),
	})
	return command
}

func (a *app) printInvites(invites []client.OpenInvite) {
	rows := [][]string{{"ID", "AS", "WORKS UNTIL"}}
	for _, i := range invites {
		rows = append(rows, []string{i.ID, i.Template, when(i.Expires)})
	}
	a.out.list(rows, "No invite is open. Make one with `agentd invite`.")
}
