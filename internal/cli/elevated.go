package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"agentd/internal/edge/config"
	"agentd/internal/edge/wall"
	"agentd/internal/face/runtimes"
	"agentd/protocol"
)

// elevate runs one of the commands below in a second process, which has an administrator's rights.
func elevate(ctx context.Context, args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	say("This takes an administrator's rights, so your computer may ask for its own password.")
	if err := wall.Elevate(ctx, slices.Concat([]string{self, "service"}, args)); err != nil {
		return fmt.Errorf("the part that takes an administrator's rights was not done (%w)", err)
	}
	return nil
}

func raise(ctx context.Context, o wall.Order) error {
	args := []string{"raise", o.Wall.User(), "--from=" + string(o.From)}
	for _, file := range o.Files {
		args = append(args, "--file="+file)
	}
	for _, flag := range o.Flags {
		args = append(args, "--flag="+flag)
	}
	return elevate(ctx, args...)
}

// userID matches a number, or one of Windows' ids. It becomes part of paths and units.
var userID = regexp.MustCompile(`^([1-9]\d*|S-1(-\d+)+)$`)

func wallOf(user string) (config.Wall, error) {
	if !userID.MatchString(user) {
		return "", protocol.Invalid.Errorf("%.64q is not the id of a person's OS user", user)
	}
	return config.WallOf(user), nil
}

func (a *app) raiseWall() *cobra.Command {
	var o wall.Order
	command := &cobra.Command{
		Use: "raise USER-ID", Short: "The administrator's part of isolate", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			if o.Wall, err = wallOf(args[0]); err != nil {
				return err
			}
			if err := a.checkIsolatedFlags(o.Flags); err != nil {
				return err
			}
			return wall.Raise(ctx, o, setMachineHook)
		}),
	}
	command.Flags().StringVar((*string)(&o.From), "from", "", "the workspace to move")
	command.Flags().StringArrayVar(&o.Files, "file", nil, "another file in it to move")
	command.Flags().StringArrayVar(&o.Flags, "flag", nil, "a flag for run")
	return command
}

func (a *app) lowerWall() *cobra.Command {
	return &cobra.Command{
		Use: "lower [USER-ID]", Hidden: true, Args: cobra.MaximumNArgs(1),
		Short: "The administrator's part of uninstall; with no user, for all whose daemon is the package's",
		RunE: a.do(func(ctx context.Context, args []string) error {
			walls := slices.DeleteFunc(wall.All(), func(w config.Wall) bool { return wall.Binary(w) != wall.Packaged })
			if len(args) == 1 {
				named, err := wallOf(args[0])
				if err != nil {
					return err
				}
				walls = []config.Wall{named}
			}
			for _, w := range walls {
				if err := wall.Lower(ctx, w, setMachineHook); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

// setMachineHook is the [wall.Hook].
func setMachineHook(ctx context.Context, binary string, remove bool) error {
	plan, err := runtimes.PlanMachineHook(binary, remove)
	if err != nil {
		return err
	}
	for _, c := range plan.Changes {
		if c.State == runtimes.Left {
			say("%s.", c.Reason)
		}
	}
	return plan.Apply(ctx)
}

func machineHookIsCurrent(w config.Wall) bool {
	plan, err := runtimes.PlanMachineHook(wall.Binary(w), false)
	return err == nil && plan.IsCurrent()
}
