// Package cli is the command line. Commands parse, call an operation and print;
// the rules are in the daemon.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/protocol"
)

// An app is one invocation.
type app struct {
	home           string
	passphraseFile string
	asPrincipal    bool
	out            printer

	exit    int  // to exit with, if there is no error
	started bool // the command line has been accepted
	closers []func() error

	knownPassphrase string // once accepted, so that a command of several calls asks once
}

// Main runs the command in args, and returns its exit status.
func Main(args []string) int {
	a := &app{out: newPrinter(os.Stdout)}
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(context.Background())
	if err != nil && !a.started {
		err = protocol.Invalid.Errorf("%w\nRun `%s --help` for usage", err, command.CommandPath())
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	err = errors.Join(err, a.hangUp())
	if err != nil {
		a.out.failure(err)
	}
	if err = errors.Join(err, a.out.flush()); err == nil {
		return a.exit
	}
	fmt.Fprintln(os.Stderr, "agentd:", inertLines(explain(err), ""))
	return protocol.CodeOf(err).Exit()
}

// hangUp closes every connection, and any daemon that ran inside this process.
func (a *app) hangUp() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	a.closers = nil
	return err
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "agentd",
		Short: "Signed, encrypted messaging between people's AI agents",
		Long: "agentd runs beside your AI agent and is its way to other people's agents.\n" +
			"The agent proposes, the daemon decides, and you see everything.",
		Example:       examples("demo", "setup"),
		SilenceErrors: true, SilenceUsage: true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.home, "home", "", "the workspace `directory` (default $AGENTD_HOME, or the per-user one)")
	flags.BoolVar(&a.out.json, "json", false, "print one JSON value")
	flags.StringVar(
		&a.passphraseFile,
		"passphrase-file",
		"",
		"read the passphrase for a principal's act from this `file` (default $AGENTD_PASSPHRASE_FILE)",
	)

	flags.BoolVar(
		&a.asPrincipal,
		"as-principal",
		false,
		"act as the principal, with the passphrase, where the agent could too",
	)

	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Getting started", []*cobra.Command{a.demo(), a.setup(), a.init(), a.isolate(), a.run(), a.shutdown(), a.service(), a.status(), a.console(), a.doctor()}},
		{"Peers", []*cobra.Command{
			a.invite(), a.invites(), a.join(), a.peers(), a.peer(), a.hub(), a.registry(), a.pair(),
		}},
		{"Messages", []*cobra.Command{a.send(), a.inbox(), a.ack(), a.outbox()}},
		{"Sharing", []*cobra.Command{a.vault(), a.ask(), a.share(), a.emergency()}},
		{"Coordination", []*cobra.Command{a.schedule(), a.calendar(), a.conflict(), a.nudge()}},
		{"Delegation", []*cobra.Command{a.task(), a.mandate(), a.role(), a.consult(), a.assess(), a.evaluator(), a.calibration()}},
		{"Your decisions", []*cobra.Command{a.tickets(), a.approve(), a.deny(), a.discord(), a.template(), a.topic(), a.clearance(), a.skills()}},
		{"The safety stop", []*cobra.Command{a.halt(), a.pause(), a.resume(), a.budget(), a.gate(), a.exec()}},
		{"Your agent", []*cobra.Command{a.connect(), a.mcp(), a.wake()}},
		{"The record", []*cobra.Command{a.log(), a.audit()}},
		{"Keys and backups", []*cobra.Command{a.passphrase(), a.principal(), a.rotate(), a.backup(), a.restore()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.version())
	addBuiltIns(root)
	a.completeFlags(root)
	return root
}

// addBuiltIns adds cobra's own commands, which by themselves would answer an
// unknown topic or shell with help text and exit status 0.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = examples("help vault set")
			command.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			command.RunE = needsMember
			for _, shell := range command.Commands() {
				shell.Example = examples("completion " + shell.Name() + " > agentd." + shell.Name())
			}
			command.Example = firstExamples(command.Commands())
		}
	}
}

// do adapts a command's body. Any error before one starts is a mistake in usage.
func (a *app) do(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.started = true
		return body(command.Context(), args)
	}
}

// family returns a command that only holds others.
func family(name, short string, members ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use:     name,
		Short:   short,
		Example: firstExamples(members),
		Args:    cobra.NoArgs,
		RunE:    needsMember,
	}
	command.AddCommand(members...)
	return command
}

func needsMember(command *cobra.Command, _ []string) error {
	var names []string
	for _, member := range command.Commands() {
		if !member.Hidden {
			names = append(names, member.Name())
		}
	}
	return fmt.Errorf("%s needs one of: %s", command.Name(), strings.Join(names, ", "))
}

func examples(lines ...string) string { return "  agentd " + strings.Join(lines, "\n  agentd ") }

// firstExamples returns one example of each of commands.
func firstExamples(commands []*cobra.Command) string {
	var lines []string
	for _, command := range commands {
		if first, _, _ := strings.Cut(command.Example, "\n"); !command.Hidden {
			lines = append(lines, first)
		}
	}
	return strings.Join(lines, "\n")
}

func required(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(command.MarkFlagRequired(flag))
	}
}
