// Package service keeps a daemon or a hub running under systemd, launchd or the
// Windows service manager. Start at [For]: a [Manager] makes a [Plan], which
// can be shown or applied. [Detach] and [ShutDown] are for where there is no manager.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Service is a daemon or a hub that is to keep running.
type Service struct {
	Binary string
	Home   string // the workspace
	Hub    bool
	Args   []string // for `run`, or `hub run`
	// Path is the PATH on which the daemon finds the commands that it runs.
	Path string
	// User, if set, makes it a service of the whole system that runs as this user.
	User string
}

// Name tells s from the service of any other workspace.
func (s Service) Name() string {
	name := "agentd"
	if s.Hub {
		name += "-hub"
	}
	if base, err := os.UserConfigDir(); err == nil && s.Home == filepath.Join(base, "agentd") {
		return name
	}
	sum := sha256.Sum256([]byte(s.Home))
	return fmt.Sprintf("%s-%x", name, sum[:4])
}

// Log is where s writes, unless its manager keeps a journal.
func (s Service) Log() string { return filepath.Join(s.Home, "agentd.log") }

func (s Service) description() string {
	if s.Hub {
		return "agentd hub, a mailbox for agents"
	}
	return "agentd, your AI agent's way to other agents"
}

func (s Service) command() []string {
	command := []string{s.Binary}
	if s.Hub {
		command = append(command, "hub")
	}
	command = append(command, "run")
	if s.Home != "" {
		command = append(command, "--home", s.Home)
	}
	return append(command, s.Args...)
}

// ErrNoManager means that nothing here can be asked to start a service.
var ErrNoManager = errors.New("there is no service manager to use")

// A Manager is an operating system's way to keep one service running.
type Manager interface {
	// Check returns [ErrNoManager], with the cause, if the manager cannot be used.
	Check(context.Context) error
	Installed(context.Context) bool
	// Install may be repeated, and then replaces and restarts the service.
	Install() Plan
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
		return newSCM(s)
	default:
		return nil, fmt.Errorf("%w: agentd knows none for %s", ErrNoManager, goos)
	}
}
