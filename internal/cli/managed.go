package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/hub"
	"agentd/internal/edge/service"
	"agentd/internal/edge/wall"
	"agentd/internal/face/runtimes"
	"agentd/protocol"
)

// startWait is how long a daemon that was started for us has to answer.
const startWait = 30 * time.Second

// A managed is a service, with its manager.
type managed struct {
	service.Service
	service.Manager
	wall config.Wall // if it is an isolated daemon's
}

// Name is the manager's word, which knows of walls.
func (m managed) Name() string { return m.Manager.Name() }

// serviceState is the result of each service command.
type serviceState struct {
	Name      string   `json:"name"`
	Installed bool     `json:"installed"`
	Running   bool     `json:"running"` // whether or not as the service
	Logs      string   `json:"logs"`
	Warnings  []string `json:"warnings,omitempty"`
}

// hosted adapts the body of a command that a service manager may start.
func (a *app) hosted(serve func(context.Context) error) func(*cobra.Command, []string) error {
	return a.do(func(ctx context.Context, _ []string) error {
		w, err := a.workspace()
		if err != nil {
			return err
		}
		return service.Host(ctx, service.Service{Home: string(w)}, serve)
	})
}

func (a *app) findService(o serviceOptions, args []string) (m managed, err error) {
	locate := config.Locate
	if o.hub { // which stays where it is when a workspace in the same directory moves
		locate = config.Named
	}
	w, err := locate(a.home)
	if err != nil {
		return m, err
	}
	if o.user != "" {
		if _, err := user.Lookup(o.user); err != nil || cmp.Or(a.home, os.Getenv("AGENTD_HOME")) == "" {
			return m, protocol.Invalid.Errorf(
				"--system-user needs a user that exists, and --home with that user's workspace",
			)
		}
	}
	own, walled := w.Wall()
	if !walled {
		return serviceAt(w, o, args)
	}
	isolated, err := wall.Manager(own)
	if err != nil {
		return m, err
	}
	return managed{Service: service.Service{Home: string(w), Args: args}, Manager: isolated, wall: own}, nil
}

// serviceAt returns the service for a workspace that is behind no wall.
func serviceAt(w config.Workspace, o serviceOptions, args []string) (m managed, err error) {
	m.Service = service.Service{Home: string(w), Hub: o.hub, Args: args, User: o.user}
	if o.user == "" { // or else ours is root's
		m.Env = personsEnv()
	}
	if m.Binary, err = runtimes.Executable(); err != nil {
		return m, err
	}
	m.Manager, err = service.For(runtime.GOOS, m.Service)
	return m, err
}

// check returns [service.ErrNoManager] if m cannot be installed here.
func (m managed) check(ctx context.Context) error {
	if strings.Contains(m.Binary, string(filepath.Separator)+"go-build") {
		return fmt.Errorf(
			"%w for the short-lived program that `go run` builds: install agentd first",
			service.ErrNoManager,
		)
	}
	return m.Check(ctx)
}

func installService(ctx context.Context, m managed) (state serviceState, err error) {
	if err := m.check(ctx); err != nil {
		return state, fmt.Errorf(
			"%w\nNothing was changed. Have whatever starts programs here run `agentd run` (or `agentd hub run`),\n"+
				"or let `agentd setup` start the daemon in the background. --print shows what would be installed",
			err,
		)
	}
	if !m.Hub {
		err = config.Workspace(m.Home).Check()
	} else if m.User == "" {
		err = os.MkdirAll(m.Home, 0o700) // for the log, which comes first
	}
	if err != nil {
		return state, err
	}
	before := m.state(ctx)
	warnings, err := m.Install().Apply(ctx)
	if err != nil {
		return state, err
	}
	if before.Running && !before.Installed {
		warnings = append(
			warnings,
			"It was running already, outside the service. The service takes over when that one is stopped.",
		)
	}
	if !m.await(ctx, nil) {
		return state, fmt.Errorf(
			"the service %s is installed, but does not answer; its log says why: %s",
			m.Name(),
			m.Logs(),
		)
	}
	state = m.state(ctx)
	state.Warnings = warnings
	return state, nil
}

func uninstallService(ctx context.Context, m managed) (state serviceState, err error) {
	if m.Installed(ctx) {
		if err = m.Check(ctx); err == nil {
			_, err = m.Uninstall().Apply(ctx)
		}
	}
	return m.state(ctx), err
}

func (m managed) state(ctx context.Context) serviceState {
	state := serviceState{Name: m.Name(), Installed: m.Installed(ctx), Running: m.answers(ctx), Logs: m.Log()}
	if state.Installed {
		state.Logs = m.Logs()
	}
	return state
}

func (m managed) answers(ctx context.Context) bool {
	if m.Hub {
		_, err := hub.Call[[]hub.Member](ctx, hub.Home(m.Home), hub.MethodMembers, client.None{})
		return err == nil
	}
	conn, err := client.Dial(ctx, m.Home)
	return err == nil && conn.Close() == nil
}

// await reports whether m answers before it has ended, or had its time.
func (m managed) await(ctx context.Context, ended <-chan struct{}) bool {
	return await(ctx, ended, m.answers)
}

// await reports whether something that is starting becomes ready before it has ended, or had its time.
func await(ctx context.Context, ended <-chan struct{}, ready func(context.Context) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for !ready(ctx) {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ended:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}
