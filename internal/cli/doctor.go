package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/config"
	"agentd/internal/daemon"
	"agentd/internal/face/doctor"
	"agentd/internal/face/runtimes"
	"agentd/internal/keyring"
	"agentd/protocol"
)

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check this workspace, and say how to mend what is wrong",
		Long:    "Check this workspace, and say how to mend what is wrong. It changes nothing, and needs no daemon.\nIt exits with 1 if something is wrong, and with 0 if it has only advice.",
		Example: examples("doctor", "doctor --json"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			findings, err := a.examine(ctx)
			if err != nil {
				return err
			}
			checks := doctor.Diagnose(findings)
			return errors.Join(a.out.result(checks, func() { a.printChecks(checks) }), doctor.Verdict(checks))
		}),
	}
}

// examine fails only if there is no workspace to look at.
func (a *app) examine(ctx context.Context) (f doctor.Findings, err error) {
	defer showProgress("Checking").end()
	if f.Home, err = a.workspace(); err != nil {
		return f, err
	}
	f.Shared, f.Daemon = f.Home.IsShared(), a.askDaemon(ctx, &f)
	if protocol.CodeOf(f.Daemon) == protocol.NotRunning && !f.Shared {
		if err := f.Home.Check(); err != nil {
			return f, err
		}
		if f.Examined, f.Store = daemon.Examine(f.Home); errors.Is(f.Store, daemon.ErrBusy) {
			f.Daemon, f.Store = f.Store, nil
		} else {
			f.Verified, f.Log = daemon.Verify(ctx, f.Home)
		}
	}
	if !f.Shared {
		f.Keys = checkKeys(f.Home)
	}
	if marked, err := f.Home.ReadStopMark(); err == nil {
		f.Marked = marked.State
	}
	f.Runtimes, f.Hooks = findRuntimes(f.Home)
	f.Now = time.Now()
	return f, nil
}

// askDaemon gives a daemon that is frozen only so long, though its checks may take longer.
func (a *app) askDaemon(ctx context.Context, f *doctor.Findings) error {
	soon, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := a.dial(soon)
	if err != nil {
		return err
	}
	status, err := client.GetStatus.Call(soon, conn, client.None{})
	if err != nil {
		return err
	}
	f.Status = &status
	f.Examined, f.Store = client.Examine.Call(ctx, conn, client.None{})
	f.Verified, f.Log = client.Verify.Call(ctx, conn, client.None{})
	return nil
}

func checkKeys(w config.Workspace) error {
	keys, err := keyring.Open(w)
	if err == nil {
		_, err = keys.Locked()
	}
	return err
}

func findRuntimes(w config.Workspace) (found []doctor.Runtime, err error) {
	binary, err := runtimes.Executable()
	if err != nil {
		return nil, err
	}
	present, err := runtimes.Inspect(runtimes.Target{Binary: binary, Home: string(w)})
	for _, p := range present {
		r := doctor.Runtime{Runtime: p.Name, Installed: p.Installed, Hooked: p.Gated, Current: p.Gated}
		if len(p.Faults) > 0 {
			r.Problem = p.Faults[0].Detail
		}
		found = append(found, r)
	}
	return found, err
}

func (a *app) printChecks(checks []doctor.Check) {
	var rows [][]string
	for _, c := range checks {
		if rows = append(rows, []string{string(c.State), c.Name, c.Detail}); c.Remedy != "" {
			rows = append(rows, []string{"", "", "→ " + c.Remedy})
		}
	}
	a.out.table(rows...)
}
