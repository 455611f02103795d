package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
	return completeFirst(
		a,
		client.Tickets,
		func(t client.Ticket) string { return cobra.CompletionWithDesc(short(t.ID), t.Summary) },
	)
}

// inTurn completes the first argument with the first of each, and so on.
func inTurn(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return each[len(args)](command, nil, start)
	}
}

// repeated completes every argument as first would, less those already given.
func repeated(first cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		names, directive := first(command, nil, start)
		return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), directive
	}
}

// afterFirst offers nothing for the first argument, and leaves the others to rest.
func afterFirst(rest cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return rest(command, args[1:], start)
	}
}

// completeFlags gives each flag under command the completion for what its help calls its value.
func (a *app) completeFlags(command *cobra.Command) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		var first cobra.CompletionFunc
		switch value, _ := pflag.UnquoteUsage(flag); value {
		case "peer", "peers", "workers":
			first = a.completePeer()
		case "fact", "facts":
			first = a.completeFact()
		case "ticket":
			first = a.completeTicket()
		default:
			return
		}
		cobra.CheckErr(command.RegisterFlagCompletionFunc(flag.Name, inList(first)))
	})
	for _, member := range command.Commands() {
		a.completeFlags(member)
	}
}

// inList completes the last of a flag's values, which have commas between.
func inList(first cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
		given := start[:strings.LastIndex(start, ",")+1]
		names, directive := repeated(first)(command, strings.Split(given, ","), start)
		for i := range names {
			names[i] = given + names[i]
		}
		return names, directive
	}
}
