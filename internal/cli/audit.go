package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/internal/face/report"
	"agentd/protocol"
	"agentd/transcripts"
)

func (a *app) audit() *cobra.Command {
	return family("audit", "Prove what happened", a.auditVerify(), a.auditExport())
}

func (a *app) auditVerify() *cobra.Command {
	var principal, reportFile string
	command := &cobra.Command{
		Use:   "verify [BUNDLE --principal ID]",
		Short: "Check that nothing in the log has been changed or removed, or check a bundle",
		Long: "With no argument, checks this workspace's log and its content.\n" +
			"A bundle needs no daemon or workspace: only the id of its principal, which you should get from them.",
		Example: examples("audit verify", "audit verify alice.bundle --principal ID --report alice.html"),
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 1 && principal == "":
				return errors.New("a bundle needs --principal, the id of the person whose agent made it")
			case len(args) == 0 && principal+reportFile != "":
				return errors.New("--principal and --report need a bundle, which `agentd audit export` makes")
			default:
				return nil
			}
		}),
		RunE: a.do(func(ctx context.Context, args []string) error {
			if len(args) == 1 {
				return a.verifyBundle(args[0], principal, reportFile)
			}
			verified, err := a.verify(ctx)
			if err != nil {
				return fmt.Errorf("the log does not verify: %w", err)
			}
			return a.out.result(verified, func() {
				a.out.line(
					"The log verifies: %d entries, with their content, match its signed checkpoint.",
					verified.Entries,
				)
			})
		}),
	}
	command.Flags().StringVar(&principal, "principal", "", "the whole `id` of the principal whose bundle it should be")
	command.Flags().StringVar(&reportFile, "report", "", "also write the findings to this new HTML `file`")
	return command
}

// verify needs no daemon, since a damaged store may keep one from starting.
func (a *app) verify(ctx context.Context) (client.Verified, error) {
	conn, w, err := a.dialOrLocate(ctx)
	if err != nil {
		return client.Verified{}, err
	}
	defer showProgress("Verifying").end()
	if conn == nil {
		return daemon.Verify(ctx, w)
	}
	return client.Verify.Call(ctx, conn, client.None{})
}

func (a *app) verifyBundle(path, id, reportFile string) error {
	var principal protocol.ID
	if principal.UnmarshalText([]byte(strings.ToLower(strings.TrimSpace(id)))) != nil {
		return protocol.Invalid.Errorf(
			"--principal takes a whole id, of %d letters and digits",
			len(principal.String()),
		)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	p := showProgress("Verifying")
	findings, err := transcripts.VerifyBundle(p.reading(file), principal)
	p.end()
	if err != nil {
		return fmt.Errorf("%s cannot be verified: %w", path, err)
	}
	if reportFile != "" {
		write := func(w io.Writer) error { return report.Write(w, findings) }
		if err := config.CreateFile(reportFile, write); err != nil {
			return err
		}
	}
	if err := a.out.result(findings, func() { a.printFindings(findings) }); err != nil || findings.Verified {
		return err
	}
	return fmt.Errorf("the bundle does not verify; it fails: %s", strings.Join(findings.Failed(), ", "))
}

func (a *app) printFindings(f transcripts.Findings) {
	for _, c := range f.Checks {
		verdict := "ok"
		if !c.Passed {
			verdict = "FAILED"
		}
		a.out.line("%-6s  %-11s  %s (%d examined)", verdict, c.Name, c.Claim, c.Examined)
		for _, problem := range c.Problems {
			a.out.line("        - %s", inert(problem))
		}
		if c.Unlisted() > 0 {
			a.out.line("        - and %d more", c.Unlisted())
		}
	}
	if !f.Verified {
		return
	}
	a.out.line(
		"\nThe bundle verifies: %d entries of %s, the agent of %s, up to %s.",
		f.Entries,
		inert(f.AgentName),
		inert(f.PrincipalName),
		when(f.Signed),
	)
	if f.Delegated > 0 {
		a.out.line("The agent's key signed %d of the acts, under the principal's delegation.", f.Delegated)
	}
}

func (a *app) auditExport() *cobra.Command {
	return &cobra.Command{
		Use:   "export FILE",
		Short: "Write a bundle: the log without its content, for anyone to verify",
		Long: "A bundle holds no message, fact or reason. It does show which agents yours dealt with,\n" +
			"when, and the kind and tier of each message.",
		Example: examples("audit export alice.bundle"),
		Args:    cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			exported, err := a.writeBundle(ctx, args[0])
			if err != nil {
				return err
			}
			return a.out.result(exported, func() {
				a.out.line(
					"Wrote %d entries, without their content, to %s. Anyone can check it with:",
					exported.Entries,
					inert(args[0]),
				)
				a.out.line("  agentd audit verify FILE --principal %s", exported.Principal)
			})
		}),
	}
}

func (a *app) writeBundle(ctx context.Context, path string) (exported client.Exported, err error) {
	conn, w, err := a.dialOrLocate(ctx)
	if err != nil {
		return exported, err
	}
	ctx, stop := untilStopped(ctx) // so that an interrupt leaves no part of a file
	defer stop()
	p := showProgress("Exporting")
	defer p.end()
	err = config.CreateFile(path, func(to io.Writer) (err error) {
		if conn == nil {
			exported, err = daemon.WriteBundle(ctx, w, to)
			return err
		}
		exported, err = client.WriteBundle(
			ctx,
			to,
			func(ctx context.Context, r client.BundleRequest) (client.BundlePage, error) {
				p.share(r.From, r.To)
				return client.Bundle.Call(ctx, conn, r)
			},
		)
		return err
	})
	return exported, err
}
