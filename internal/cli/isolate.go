package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/internal/edge/service"
	"agentd/internal/edge/wall"
	"agentd/internal/state/keyring"
	"agentd/protocol"
)

func (a *app) isolate() *cobra.Command {
	return &cobra.Command{
		Use:   "isolate [-- RUN-FLAG...]",
		Short: "Move the daemon under an OS user of its own, where your agent cannot read its keys",
		Long: "Move this workspace under an OS user of its own, as a service, and replace the keys that speak for your\n" +
			"agent. It takes your passphrase and an administrator's rights. Commands then find the daemon with no flag.\n" +
			"Run it again to finish after an interruption, to start a daemon that is down, or after upgrading agentd.",
		Example: examples("isolate", "isolate -- --no-p2p"),
		Args:    a.runFlags(new(serviceOptions)),
		RunE: a.do(func(ctx context.Context, args []string) error {
			status, err := a.isolateWorkspace(ctx, args)
			if err != nil {
				return err
			}
			return a.out.result(status.Protection, func() {
				a.out.line("The daemon runs under an OS user of its own, and starts with this computer.")
				a.printProtection(status.Protection)
			})
		}),
	}
}

// canIsolate returns why this user's daemon cannot have a wall here, or nil.
func canIsolate(ctx context.Context) error {
	if err := wall.CanElevate(); err != nil {
		return err
	}
	own, _ := config.OwnWall()
	m, err := wall.Manager(own)
	if err != nil {
		return err
	}
	return m.Check(ctx)
}

// isolateWorkspace looks at how far an earlier try has come before each step, so it may be repeated.
func (a *app) isolateWorkspace(ctx context.Context, flags []string) (status client.Status, err error) {
	if err := canIsolate(ctx); err != nil {
		return status, protocol.Refused.Errorf("the daemon cannot be isolated: %w", err)
	}
	w, err := a.workspace()
	if err != nil {
		return status, err
	}
	own, stands := config.OwnWall()
	order := wall.Order{Wall: own}
	if len(flags) > 0 {
		order.Flags = flags
	}
	switch {
	case stands && w != order.Wall.Shared():
		err = protocol.Refused.Errorf(
			"you have an isolated workspace already, and each OS user can have one; %s is another",
			w,
		)
	case stands && order.Flags == nil && isCurrent(ctx, order.Wall):
	case stands, w.Check() != nil && wall.Kept(order.Wall).Stands():
		err = raise(ctx, order)
	default:
		err = a.moveBehind(ctx, w, order)
	}
	if err != nil {
		return status, err
	}
	wall.ForgetPassword()
	if status, err = a.finishIsolating(ctx, order.Wall); err != nil {
		return status, fmt.Errorf("%w\nNothing is lost. To finish, run `agentd isolate` again", err)
	}
	return status, nil
}

// isCurrent reports whether an administrator has nothing left to do for w.
func isCurrent(ctx context.Context, w config.Wall) bool {
	status, err := statusOf(ctx, w.Shared())
	return err == nil && status.Version == config.Version() && wall.IsFinished(w) && machineHookIsCurrent(w)
}

func statusOf(ctx context.Context, home config.Workspace) (client.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := client.Dial(ctx, string(home))
	if err != nil {
		return client.Status{}, err
	}
	defer conn.Close()
	return client.GetStatus.Call(ctx, conn, client.None{})
}

// moveBehind ends w's daemon, and has w copied behind the wall. If that fails, w's service runs again.
func (a *app) moveBehind(ctx context.Context, w config.Workspace, order wall.Order) (err error) {
	if err := w.Check(); err != nil {
		return err
	}
	settings, err := w.Load()
	if err != nil {
		return err
	}
	if order.Files, err = wall.Files(w); err != nil {
		return err
	}
	old, err := serviceAt(w, serviceOptions{}, nil)
	if err != nil {
		return err
	}
	installed := old.Installed(ctx)
	if installed && runtime.GOOS == "windows" { // which would start it again at once
		return protocol.Refused.Errorf("first run `agentd service uninstall`, in a terminal opened as administrator")
	}
	oldFlags := old.InstalledArgs(ctx)
	order.From = w
	if order.Flags == nil && len(oldFlags) > 0 {
		order.Flags = oldFlags
		say("The daemon keeps the flags of its service: %s", inert(child.ShellLine(oldFlags...)))
	}
	if err := a.checkIsolatedFlags(order.Flags); err != nil {
		return err
	}
	if settings.NATS.URL != "" { // which the agent may have written
		say("The daemon keeps the NATS server in %s.", w.Settings())
	}
	if err := a.checkBeforeMoving(ctx); err != nil {
		return err
	}
	ctx, stop := untilStopped(ctx) // so that Ctrl-C at the system's prompt does not leave the daemon down
	defer stop()
	running := old.answers(ctx)
	if running {
		if err := service.ShutDown(ctx, w); err != nil {
			return err
		}
	}
	err = raise(ctx, order)
	switch {
	case err == nil:
		return nil
	case order.Wall.Stands():
		return fmt.Errorf(
			"%w\nThe workspace has moved, and nothing is lost. To finish, run `agentd isolate` again",
			err,
		)
	case running && installed:
		_, failed := old.Start().Apply(context.WithoutCancel(ctx))
		return errors.Join(fmt.Errorf("%w\nThe workspace is where it was", err), failed)
	case running:
		return fmt.Errorf(
			"%w\nThe workspace is where it was, but its daemon has ended; `agentd setup` or `agentd run` starts it",
			err,
		)
	default:
		return fmt.Errorf("%w\nThe workspace is where it was", err)
	}
}

// checkIsolatedFlags admits only run's own flags. Those of a person's service were the agent's
// to write, and --home would have the daemon's OS user run a workspace of the agent's making.
func (a *app) checkIsolatedFlags(flags []string) error {
	if err := a.runFlags(new(serviceOptions))(nil, flags); err != nil {
		return protocol.Invalid.Errorf("an isolated daemon cannot run with these flags (%w); give others after --", err)
	}
	return nil
}

// checkBeforeMoving verifies the log, and learns the passphrase so that the keys can be replaced as soon as they have moved.
func (a *app) checkBeforeMoving(ctx context.Context) error {
	conn, err := a.dialAnyhow(ctx)
	if err != nil {
		return err
	}
	if err := a.unlock(ctx, conn); err != nil {
		return err
	}
	if _, err := client.Verify.Call(ctx, conn, client.None{}); err != nil {
		return fmt.Errorf("the log does not verify, so nothing was moved: %w", err)
	}
	return a.hangUp()
}

// finishIsolating does the part that is the person's own, once the wall stands.
func (a *app) finishIsolating(ctx context.Context, w config.Wall) (client.Status, error) {
	status, err := awaitStatus(ctx, w, func(s client.Status) bool { return s.Protection.Isolated })
	if err != nil {
		return status, err
	}
	var notLeft error // which must not keep the keys from being replaced
	if status.Protection.OldKeys || wall.LeftBehind(w) {
		notLeft = a.leaveOrigin(ctx, w, status.AgentID)
	}
	if status.Protection.OldKeys {
		if _, err := restarting(ctx, a, "Replacing the keys", client.Rotate, client.None{}); err != nil {
			return status, err
		}
	}
	companion, err := companionService(w)
	if err != nil {
		return status, err
	}
	if _, err := companion.Install().Apply(ctx); err != nil {
		return status, err
	}
	status, err = awaitStatus(ctx, w, func(s client.Status) bool { return s.Protection.Unseen == "" })
	if err != nil {
		return status, fmt.Errorf("the companion has not started; its log says why: %s", companion.Logs())
	}
	return status, notLeft
}

// leaveOrigin removes the workspace that was copied, and its service, once the copy has proved whole.
func (a *app) leaveOrigin(ctx context.Context, w config.Wall, agent protocol.ID) error {
	if keys, err := keyring.Open(w.Origin()); err == nil && keys.Agent.ID() != agent {
		return fmt.Errorf(
			"%s now holds another agent's workspace, which commands cannot reach there; move it",
			w.Origin(),
		)
	}
	if _, err := call(ctx, a, client.Verify, client.None{}); err != nil {
		return fmt.Errorf("the log does not verify, so %s is left as it is: %w", w.Origin(), err)
	}
	old, err := serviceAt(w.Origin(), serviceOptions{}, nil)
	if err != nil {
		return err
	}
	// This is tried even if we installed none, since the package has a unit that people enable themselves.
	installed := old.Installed(ctx)
	if _, err := old.Uninstall().Apply(ctx); err != nil && installed {
		return err
	}
	return wall.Clear(w)
}

// awaitStatus returns the status of w's daemon once that is as wanted.
func awaitStatus(ctx context.Context, w config.Wall, wanted func(client.Status) bool) (status client.Status, _ error) {
	came := await(ctx, nil, func(ctx context.Context) bool {
		var err error
		status, err = statusOf(ctx, w.Shared())
		return err == nil && wanted(status)
	})
	if came || ctx.Err() != nil {
		return status, ctx.Err()
	}
	m, err := wall.Manager(w)
	if err != nil {
		return status, err
	}
	return status, fmt.Errorf("the daemon does not answer; its log says why: %s", m.Logs())
}

func (a *app) reinstallIsolated(ctx context.Context, m managed) error {
	if _, err := a.isolateWorkspace(ctx, m.Args); err != nil {
		return err
	}
	state := m.state(ctx)
	return a.out.result(state, func() { a.printService(state) })
}

// uninstallIsolated removes the services of m's wall. Its workspace stays where the agent cannot read it.
func (a *app) uninstallIsolated(ctx context.Context, m managed) error {
	w := m.wall
	if err := wall.CanElevate(); err != nil {
		return err
	}
	companion, err := companionService(w)
	if err != nil {
		return err
	}
	if err := elevate(ctx, "lower", w.User()); err != nil {
		return err
	}
	if _, err := uninstallService(ctx, companion); err != nil {
		return err
	}
	state := m.state(ctx)
	state.Warnings = []string{
		fmt.Sprintf("The workspace is kept in %s, and `agentd isolate` starts it again.", wall.Kept(w)),
		"Take agentd out of each runtime with `agentd connect RUNTIME --remove`.",
	}
	return a.out.result(state, func() { a.printService(state) })
}
