package cli

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/internal/face/hook"
	"agentd/internal/face/runtimes"
	"agentd/internal/rule/task"
	"agentd/protocol"
)

func (a *app) gate() *cobra.Command {
	var machine bool
	command := &cobra.Command{
		Use:   "gate",
		Short: "Decide on a tool call, as a runtime's pre-tool hook",
		Long: "Decide on the tool call on standard input, as a runtime's pre-tool hook. It exits with 2 and a reason\n" +
			"while the agent is stopped, if the call names a key, the store or a hook's settings, and if it cannot tell.",
		Example: examples("gate < call.json"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			if err := a.checkCall(ctx, machine); err != nil {
				return protocol.Invalid.Errorf("%w", err) // any other status would let the tool run
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&machine, "machine", false,
		"be every user's hook: find the daemon by user id alone, and pass users who have no isolated one")
	return command
}

func (a *app) checkCall(ctx context.Context, machine bool) error {
	settings := hook.Settings{ReadOnly: runtimes.Unsandboxed()}
	settings.Absolute, settings.InProject = runtimes.HookSettings()
	if machine {
		wall, stands := config.OwnWall()
		if !stands {
			_, err := io.Copy(io.Discard, os.Stdin) // a runtime may take a closed pipe for a failure
			return err
		}
		return hook.Check(ctx, wall.Shared(), settings, os.Stdin)
	}
	w, err := a.workspace()
	if err != nil {
		return err
	}
	return hook.Check(ctx, w, settings, os.Stdin)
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
			a.exit, err = child.Supervise(
				ctx,
				args,
				[]string{"AGENTD_HOME=" + string(w)},
				hook.Follow(ctx, w, standing.State),
			)
			if client.IsWorker() { // so that its parent need not wait out the silence; it fails if no task was left
				_, _ = call(
					ctx,
					a,
					client.ReportWork,
					client.ReportRequest{
						Event: string(task.Fail),
						Cause: string(task.Transient),
						Note:  "The worker ended with no result.",
					},
				)
				_, ended := call(ctx, a, client.OwnMandate, client.None{})
				if err != nil && protocol.CodeOf(ended) == protocol.Refused {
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
