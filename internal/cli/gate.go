package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/child"
	"agentd/internal/face/hook"
	"agentd/internal/task"
	"agentd/protocol"
)

func (a *app) gate() *cobra.Command {
	return &cobra.Command{
		Use: "gate", Short: "Decide on a tool call, as a runtime's pre-tool hook",
		Long: "Decide on the tool call on standard input, as a runtime's pre-tool hook. It exits with 2 and a reason\n" +
			"while the agent is stopped, if the call names a key or the store, and if it cannot tell.",
		Example: examples("gate < call.json"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			w, err := a.workspace()
			if err == nil {
				err = hook.Check(ctx, w, os.Stdin)
			}
			if err != nil {
				return protocol.Invalid.Errorf("%w", err) // any other status would let the tool run
			}
			return nil
		}),
	}
}

func (a *app) exec() *cobra.Command {
	command := &cobra.Command{
		Use: "exec -- COMMAND...", Short: "Run an agent so that a pause freezes it and a halt ends it",
		Example: examples("exec -- python my_agent.py"), Args: cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			w, err := a.workspace()
			if err != nil {
				return err
			}
			standing, err := hook.Standing(ctx, w, client.GateRequest{})
			if err = cmp.Or(err, standing.Err()); err != nil {
				return err
			}
			a.exit, err = child.Supervise(ctx, args, []string{"AGENTD_HOME=" + string(w)}, hook.Follow(ctx, w, standing.State))
			if client.IsWorker() { // so that its parent need not wait out the silence; it fails if no task was left
				_, _ = call(ctx, a, client.ReportWork, client.ReportRequest{Event: string(task.Fail), Cause: string(task.Transient), Note: "The worker ended with no result."})
				if _, ended := call(ctx, a, client.OwnMandate, client.None{}); err != nil && protocol.CodeOf(ended) == protocol.Refused {
					return ended // and not that the agent is halted
				}
			}
			return err
		}),
	}
	command.Flags().SetInterspersed(false)
	mandateFlag(command)
	return command
}
