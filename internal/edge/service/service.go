// Package service keeps a daemon or a hub running under systemd, launchd or the
// Windows service manager. Start at [For]: a [Manager] makes a [Plan], which
// can be shown or applied. [ForWall] does the same for an isolated daemon.
// [Detach] and [ShutDown] are for where there is no manager.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentd/internal/edge/config"
)

// A Service is a daemon, a hub or a companion that is to keep running.
type Service struct {
	Binary string
	Home   string // the workspace
	Hub    bool
	// Beside, if set, makes it the companion of that wall. Its Home then only holds its log.
	Beside config.Wall
	Args   []string // for `run`, or `hub run`
	// Env has, as NAME=VALUE, what it needs to find and run the person's programs.
	Env []string
	// User, if set, makes it a service of the whole system that runs as this user.
	User string

	wall config.Wall // of an isolated daemon
}

// Name tells s from the service of any other workspace.
func (s Service) Name() string {
	name := "agentd"
	switch {
	case s.wall != "":
		return "agentd-isolated-" + shortID(s.wall)
	case s.Beside != "":
		return "agentd-companion"
	case s.Hub:
		name += "-hub"
	}
	if base, err := os.UserConfigDir(); err == nil && s.Home == filepath.Join(base, "agentd") {
		return name
	}
	sum := sha256.Sum256([]byte(s.Home))
	return fmt.Sprintf("%s-%x", name, sum[:4])
}

// Log is where s writes, unless its manager keeps a journal.
func (s Service) Log() string { return config.Workspace(s.Home).Log() }

func (s Service) description() string {
	switch {
	case s.Beside != "":
		return "agentd companion, which wakes your AI agent and copies out backups"
	case s.Hub:
		return "agentd hub, a mailbox for agents"
	default:
		return "agentd, your AI agent's way to other agents"
	}
}

func (s Service) command() []string {
	command := []string{s.Binary}
	if s.Beside != "" {
		return append(command, "service", "companion")
	}
	if s.Hub {
		command = append(command, "hub")
	}
	command = append(command, "run")
	if s.Home != "" {
		command = append(command, "--home", s.Home)
	}
	return append(command, s.Args...)
}

// argsIn returns the Args of a service, given its whole command.
func argsIn(command []string) []string {
	rest := command[min(len(command), slices.Index(command, "run")+1):]
	if len(rest) >= 2 && rest[0] == "--home" {
		return rest[2:]
	}
	return rest
}

// ErrNoManager means that nothing here can be asked to start a service.
var ErrNoManager = errors.New("there is no service manager to use")

// A Manager is an operating system's way to keep one service running.
type Manager interface {
	Name() string
	// Check returns [ErrNoManager], with the cause, if the manager cannot be used.
	Check(context.Context) error
	Installed(context.Context) bool
	// InstalledArgs returns the Args with which the service was installed.
	InstalledArgs(context.Context) []string
	// Install may be repeated, and then replaces and restarts the service.
	Install() Plan
	// Start starts a service that is installed.
	Start() Plan
	Uninstall() Plan
	// Logs says where a person finds the service's output.
	Logs() string
}

// For returns the manager of s on the system that GOOS calls goos.
func For(goos string, s Service) (Manager, error) {
	switch goos {
	case "linux":
		return newSystemd(s)
	case "darwin":
		return newLaunchd(s)
	case "windows":
		if s.Beside != "" {
			return logon{s}, nil
		}
		return newSCM(s)
	default:
		return nil, fmt.Errorf("%w: agentd knows none for %s", ErrNoManager, goos)
	}
}
