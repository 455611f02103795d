package cli

import (
	"github.com/spf13/cobra"

	"agentd/client"
)

// suggest performs op for completion: always as the agent, and with nothing to
// offer if there is no daemon.
func suggest[In, Out any](command *cobra.Command, a *app, op client.Op[In, Out], in In) (out Out) {
	if conn, err := a.dial(command.Context()); err == nil {
		out, _ = op.Call(command.Context(), conn, in)
	}
	return out
}

// completeFirst offers a name for each item of a list, as a command's first argument.
func completeFirst[In, Item any](a *app, op client.Op[In, []Item], name func(Item) string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			for _, item := range suggest(command, a, op, *new(In)) {
				names = append(names, name(item))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completePeer() cobra.CompletionFunc {
	return completeFirst(a, client.Peers, func(p client.Peer) string { return p.Name })
}

func (a *app) completeFact() cobra.CompletionFunc {
	return completeFirst(a, client.Facts, func(f client.Fact) string { return f.Name })
}

func (a *app) completeTicket() cobra.CompletionFunc {
	return completeFirst(a, client.Tickets, func(t client.Ticket) string { return cobra.CompletionWithDesc(short(t.ID), t.Summary) })
}
