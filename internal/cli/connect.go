package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/face/runtimes"
	"agentd/internal/state/keyring"
	"agentd/protocol"
)

func (a *app) connect() *cobra.Command {
	var o runtimes.Options
	var printOnly bool
	names := strings.Join(runtimes.Names(), ", ")
	command := &cobra.Command{
		Use:   "connect RUNTIME",
		Short: "Give a runtime the tools, the safety stop, a wake and the skills",
		Long: "Give a runtime the MCP tools, the pre-tool hook, a wake, the roles and the skills of this agent's layers.\n" +
			"Unless the daemon is isolated, it also has the runtime hide the workspace, and exits with 3 if it cannot.\n" +
			"Your other settings are kept, and it is safe to repeat. Only the wake takes the passphrase.\n\nRuntimes: " + names + ".",
		Example: examples(
			"connect claude-code",
			"connect openclaw --print",
			"connect gemini --remove",
		),
		ValidArgs: runtimes.Names(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("connect needs one of: %s", names)
			}
			return nil
		},
		RunE: a.do(func(ctx context.Context, args []string) error {
			return a.connectRuntime(ctx, strings.Join(args, " "), o, printOnly)
		}),
	}
	command.Flags().BoolVar(&printOnly, "print", false, "show what would change, and change nothing")
	command.Flags().BoolVar(&o.Remove, "remove", false, "take agentd out of the runtime")
	command.Flags().BoolVar(&o.NoWake, "no-wake", false, "leave the wake as it is")
	command.Flags().BoolVar(
		&o.Unprotected,
		"unprotected",
		false,
		"do not hide the workspace, so that the agent can read the keys",
	)
	command.Flags().StringVar(
		&o.Thread,
		"thread",
		"",
		"the `name` of a Codex thread for wakes to continue (default the one named before, or else a new one each time)",
	)
	return command
}

func (a *app) connectRuntime(ctx context.Context, name string, o runtimes.Options, printOnly bool) error {
	r, err := runtimes.Find(name)
	if err != nil {
		return err
	}
	if err := a.describeAgent(ctx, &o); err != nil {
		return err
	}
	plan, err := r.Plan(o)
	if err != nil {
		return err
	}
	if !a.out.json {
		a.printChanges(plan, runtimes.Planned, "Changes to "+r.Title)
		if err := a.out.flush(); err != nil {
			return err
		}
	}
	if !printOnly {
		err = plan.Apply(ctx)
	}
	return errors.Join(err, a.out.result(plan, func() { a.printConnection(r, plan, o.Remove, printOnly) }))
}

// describeAgent fills in o from the daemon or, when that is down, from the workspace.
func (a *app) describeAgent(ctx context.Context, o *runtimes.Options) error {
	w, err := a.workspace()
	if err != nil {
		return err
	}
	if o.Binary, err = runtimes.Executable(); err != nil {
		return err
	}
	o.Home = string(w)
	conn, err := a.dial(ctx)
	switch {
	case err == nil:
		status, statusErr := client.GetStatus.Call(ctx, conn, client.None{})
		wakes, wakesErr := client.GetWakes.Call(ctx, conn, client.None{})
		o.Layers, o.Wakes, o.Principal = status.Layers, &wakes, a.unlocker(conn)
		return errors.Join(statusErr, wakesErr)
	case protocol.CodeOf(err) != protocol.NotRunning:
		return err
	case w.IsShared() || o.Remove: // a hook must be removable once its workspace is gone
		o.NoWake = o.NoWake || (!w.IsShared() && w.Check() != nil)
		return nil
	}
	keys, err := keyring.Open(w)
	if err == nil {
		o.Layers = keys.Agent.Card.Layers
	}
	return err
}

// unlocker tells having nobody to ask from being given a wrong passphrase.
func (a *app) unlocker(conn *client.Conn) func(context.Context) (*client.Conn, error) {
	return func(ctx context.Context) (*client.Conn, error) {
		passphrase, err := a.readPassphrase("Passphrase, for the wake: ")
		if err != nil && protocol.CodeOf(err) == protocol.Refused {
			return nil, runtimes.ErrNoPassphrase
		} else if err == nil {
			_, err = client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: passphrase})
		}
		return conn, err
	}
}

func (a *app) printChanges(plan *runtimes.Plan, state runtimes.State, heading string) {
	changes := slices.DeleteFunc(slices.Clone(plan.Changes), func(c runtimes.Change) bool { return c.State != state })
	if len(changes) == 0 {
		return
	}
	a.out.line("%s:", heading)
	for _, c := range changes {
		a.out.line("  %-7s %-6s %s", c.Part, c.Action, inert(c.Target))
		if more := strings.TrimSpace(c.Detail + "\n" + c.Reason); more != "" {
			a.out.line("%s", inertLines(more, strings.Repeat(" ", 17)))
		}
	}
	a.out.line("")
}

func (a *app) printConnection(r runtimes.Runtime, plan *runtimes.Plan, removed, printOnly bool) {
	a.printChanges(plan, runtimes.Failed, "Failed")
	a.printChanges(plan, runtimes.Left, "Left to do")
	outcome := "connected"
	if removed {
		outcome = "disconnected"
	}
	unfinished := slices.ContainsFunc(plan.Changes, func(c runtimes.Change) bool { return c.State != runtimes.Done })
	switch {
	case len(plan.Changes) == 0:
		a.out.line("Nothing to change: %s is %s.", r.Title, outcome)
	case printOnly:
		a.out.line("Nothing was changed.")
		return
	case unfinished:
		a.out.line("%s is only partly %s.", r.Title, outcome)
	default:
		a.out.line("%s is %s.", r.Title, outcome)
	}
	if plan.Advice != "" {
		a.out.line("%s", inert(plan.Advice))
	}
	a.printOpenWays("But it is not fully held", plan.Faults)
	a.printOpenWays("What remains open", plan.Holes)
}

func (a *app) printOpenWays(heading string, gaps []client.Gap) {
	if len(gaps) == 0 {
		return
	}
	a.out.line("\n%s:", heading)
	for _, gap := range gaps {
		a.out.line("  %s", inert(describeGap(gap)))
	}
}
