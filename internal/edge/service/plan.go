package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// commandTimeout outlasts the 90 s that systemd gives a service to stop.
const commandTimeout = 2 * time.Minute

// A Plan is what it takes to install or uninstall a service, in order.
type Plan []Step

// A Step writes a file, removes one or runs a command.
type Step struct {
	Write   string   `json:"write,omitzero"`
	Content string   `json:"content,omitzero"`
	Remove  string   `json:"remove,omitzero"`
	Run     []string `json:"run,omitzero"`
	// Optional is set if the plan goes on when this step fails.
	Optional bool `json:"optional,omitzero"`
	// warning is what the failure of an optional step means for the user, if anything.
	warning string
	// do is a step that is none of the three, and so cannot be shown.
	do func() error
}

func must(command ...string) Step { return Step{Run: command} }
func try(command ...string) Step  { return Step{Run: command, Optional: true} }

// failing is the plan for what cannot be planned.
func failing(err error) Plan { return Plan{{do: func() error { return err }}} }

// Apply takes each step, and stops at the first needed one that fails.
func (p Plan) Apply(ctx context.Context) (warnings []string, err error) {
	for _, step := range p {
		switch err := step.take(ctx); {
		case err != nil && !step.Optional:
			return warnings, err
		case err != nil && step.warning != "":
			warnings = append(warnings, step.warning)
		}
	}
	return warnings, nil
}

func (s Step) take(ctx context.Context) error {
	switch {
	case s.do != nil:
		return s.do()
	case s.Write != "":
		if err := os.MkdirAll(filepath.Dir(s.Write), 0o755); err != nil {
			return err
		}
		return os.WriteFile(s.Write, []byte(s.Content), 0o644)
	case s.Remove != "":
		if err := os.Remove(s.Remove); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	default:
		return run(ctx, s.Run...)
	}
}

func run(ctx context.Context, command ...string) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	// A shell that su has started is not told where its user's systemd is. The real variable wins, being later.
	cmd.Env = append([]string{fmt.Sprint("XDG_RUNTIME_DIR=/run/user/", os.Getuid())}, os.Environ()...)
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if said := strings.TrimSpace(string(output)); said != "" {
		err = errors.New(said)
	}
	return fmt.Errorf("`%s` failed: %w", strings.Join(command, " "), err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
