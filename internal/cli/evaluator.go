package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/internal/edge/wall"
	"agentd/protocol"
)

func (a *app) evaluator() *cobra.Command {
	command := &cobra.Command{
		Use:     "evaluator",
		Short:   "Show or name a command that is asked about all that your agent writes",
		Example: examples("evaluator"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.GetEvaluator, client.None{}, a.printEvaluator)
		}),
	}
	command.AddCommand(a.setEvaluator(), &cobra.Command{
		Use: "off", Short: "Remove the evaluator", Example: examples("evaluator off"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(
				ctx,
				a,
				client.SetEvaluator,
				client.Evaluator{},
				func(client.None) { a.out.line("There is no evaluator.") },
			)
		}),
	})
	return command
}

func (a *app) setEvaluator() *cobra.Command {
	var e client.Evaluator
	var unprotected bool
	command := &cobra.Command{
		Use:   "set -- COMMAND...",
		Short: "Name the evaluator",
		Long: "Name the evaluator. It gets a JSON object with peer, tier and text, and has ten seconds to\n" +
			"print allow, ask or deny. If it does anything else, the message is held.\n" +
			"It runs under an OS user of its own, which takes an isolated daemon and files that your agent cannot change.",
		Example: examples(
			"evaluator set --sample 3 -- /usr/local/bin/judge",
			"evaluator set --unprotected -- ./judge.py",
		),
		Args: cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			w, err := a.workspace()
			if err != nil {
				return err
			}
			if e.Command, e.Dir, err = child.Pin(args); err != nil {
				return err
			}
			if !unprotected {
				if e.Dir, err = confine(w, e.Command, e.Dir); err != nil {
					return err
				}
			}
			e.Confined = !unprotected
			return show(ctx, a, client.SetEvaluator, e, func(client.None) { a.out.line("The evaluator is set.") })
		}),
	}
	command.Flags().IntVar(&e.Sample, "sample", 0, "also show you one in this `many` of the texts that it allows")
	command.Flags().BoolVar(
		&unprotected,
		"unprotected",
		false,
		"run it as you, although your agent may then be able to change it",
	)
	return command
}

// confine returns the directory in which command can run out of the agent's reach, or says why it cannot.
func confine(w config.Workspace, command []string, dir string) (string, error) {
	const otherwise = "; or add --unprotected, to run it as you all the same"
	switch _, walled := w.Wall(); {
	case runtime.GOOS == "windows":
		return "", protocol.Refused.Errorf(
			"on Windows it cannot be kept from your agent; add --unprotected, to run it as you all the same",
		)
	case !walled:
		return "", protocol.Refused.Errorf(
			"it would run as the daemon's user, and could read the keys; run `agentd isolate` first" + otherwise,
		)
	}
	for _, arg := range command {
		if _, value, isFlag := strings.Cut(arg, "="); isFlag && strings.HasPrefix(arg, "-") {
			arg = value
		}
		path, _ := filepath.Abs(arg) // dir is this process's own
		if _, err := os.Lstat(path); arg != "" && err == nil && wall.Writable(path) {
			return "", protocol.Refused.Errorf(
				"your agent could change %s; have an administrator put it in /usr/local/bin"+otherwise,
				path,
			)
		}
	}
	if wall.Writable(dir) { // from where an interpreter may load code
		return "/", nil
	}
	return dir, nil
}

func (a *app) printEvaluator(e client.Evaluator) {
	rows := [][]string{{"Command", cmp.Or(strings.Join(e.Command, " "), "none")}, {"Sample", fmt.Sprint(e.Sample)}}
	if e.Confined {
		rows = append(rows, []string{"Runs as", "an OS user of its own"})
	} else if e.Command != nil {
		rows = append(rows, []string{"Runs as", "you, unprotected"})
	}
	a.out.table(rows...)
}
