package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/face/doctor"
	"agentd/protocol"
)

func (a *app) doctor() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check this workspace, and say how to mend what is wrong",
		Long:    "Check this workspace, and say how to mend what is wrong. It changes nothing, and needs no daemon.\nIt exits with 1 if something is wrong, and with 0 if it has only advice.",
		Example: examples("doctor", "doctor --json"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			findings, err := a.examine(ctx)
			if err != nil {
				return err
			}
			findings.Word = sentence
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
	f.Shared, f.HowToStart = f.Home.IsShared(), clause(f.Home.HowToStart())
	f.Daemon = a.askDaemon(ctx, &f)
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
		f.Files = doctor.CheckFiles(f.Home, daemon.CheckKeys(f.Home))
	}
	if marked, err := f.Home.ReadStopMark(); err == nil {
		f.Marked = marked.State
	}
	f.Protection = seeProtection(ctx, f)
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
	if f.Shared {
		f.Files, _ = client.CheckFiles.Call(ctx, conn, client.None{}) // without them, they are skipped
	}
	f.Examined, f.Store = client.Examine.Call(ctx, conn, client.None{})
	f.Verified, f.Log = client.Verify.Call(ctx, conn, client.None{})
	return nil
}

// seeProtection looks for itself, since the daemon may be down and has not this shell's variables.
func seeProtection(ctx context.Context, f doctor.Findings) client.Protection {
	var p client.Protection
	if f.Status != nil {
		p = f.Status.Protection
	}
	_, p.Isolated = f.Home.Wall()
	p.Shared = !p.Isolated && f.Home.IsApart()
	var err error
	p.Inspection, err = inspector(f.Home)(ctx)
	p.Unseen = ""
	if err != nil {
		p.Unseen = err.Error()
	}
	return p.Judge()
}

func (a *app) printChecks(checks []doctor.Check) {
	var rows [][]string
	for _, c := range checks {
		state, name := string(c.State), c.Name
		for line := range strings.SplitSeq(c.Detail, "\n") {
			rows = append(rows, []string{state, name, line})
			state, name = "", ""
		}
		for line := range strings.Lines(c.Remedy) {
			rows = append(rows, []string{"", "", "→ " + strings.TrimSpace(line)})
		}
	}
	a.out.table(rows...)
}
