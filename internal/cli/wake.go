package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/wake"
	"agentd/internal/face/mcp"
	"agentd/protocol"
)

func (a *app) wake() *cobra.Command {
	command := &cobra.Command{
		Use:     "wake",
		Short:   "Show or choose how your agent is told that it has mail",
		Example: examples("wake"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.GetWakes, client.None{}, a.printWakes)
		}),
	}
	command.AddCommand(a.addWake(), &cobra.Command{
		Use: "rm NAME", Short: "Remove a wake", Example: examples("wake rm openclaw"), Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, client.RemoveWake, client.NameRequest{Name: args[0]}, a.printWakes)
		}),
	}, &cobra.Command{
		Use: "quiet FROM-TO|off", Short: "Set the hours in which only an emergency wakes your agent",
		Example: examples("wake quiet 22:00-07:00"), Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			var r client.QuietRequest
			if err := r.Quiet.UnmarshalText([]byte(args[0])); err != nil {
				return err
			}
			return show(ctx, a, client.SetQuiet, r, a.printWakes)
		}),
	}, &cobra.Command{
		Use: "watch -- COMMAND...", Short: "Run a command for each wake, here and as this user, until Ctrl-C",
		Example: examples("wake watch -- gemini -r latest -p {text}"), Args: cobra.MinimumNArgs(1),
		RunE: a.do(a.watchWakes),
	})
	return command
}

func (a *app) addWake() *cobra.Command {
	var w client.Wake
	token := secretSource{what: "the token"}
	command := &cobra.Command{
		Use:   "add NAME --url URL | add NAME -- COMMAND...",
		Short: "Have the daemon call a webhook or run a command",
		Long: "Have the daemon call a webhook or run a command when something is unread. A command runs in this\n" +
			"directory and as you, with {text} replaced by a sentence that holds only a count.",
		Example: examples(
			"wake add openclaw --url http://127.0.0.1:18789/hooks/wake --token-file token",
			"wake add gemini -- gemini -r latest -p {text}",
		),
		Args: cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			if w.Name, w.Command = args[0], args[1:]; len(w.Command) > 0 {
				var pinned wake.Wake
				pinned, err = wake.Here(wake.Wake(w))
				w = client.Wake(pinned)
			} else if token.file != "" {
				w.Token, err = token.read("")
			}
			if err != nil {
				return err
			}
			return show(ctx, a, client.SetWake, w, a.printWakes)
		}),
	}
	command.Flags().StringVar(&w.URL, "url", "", "the webhook's `address`")
	command.Flags().StringVar(&token.file, "token-file", "", "the `file` with the webhook's bearer token")
	return command
}

func (a *app) watchWakes(ctx context.Context, args []string) error {
	w, err := wake.Here(wake.Wake{Command: args})
	if err != nil {
		return err
	}
	waker, err := wake.New(w, child.Run)
	if err != nil {
		return err
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	daemon := client.NewRedialer(a.home)
	defer daemon.Close()
	wake.Follow(ctx, mcp.WakeSource(daemon), waker, func(err error) { say("agentd: the command failed: %v", err) })
	return nil
}

func (a *app) printWakes(w client.Wakes) {
	rows := [][]string{{"NAME", "WAKE"}}
	for _, w := range w.Wakes {
		rows = append(rows, []string{w.Name, w.URL + strings.Join(w.Command, " ")})
	}
	a.out.list(rows, "The daemon has no webhook to call and no command to run.")
	if w.Quiet == (protocol.Daily{}) {
		a.out.line("Quiet hours: off.")
		return
	}
	a.out.line("Quiet hours: %s, that is %s.", w.Quiet, w.Quiet.Describe())
}
