package cli

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/internal/edge/service"
	"agentd/internal/edge/wall"
	"agentd/internal/face/companion"
	"agentd/internal/face/runtimes"
)

func (a *app) companion() *cobra.Command {
	return &cobra.Command{
		Use: "companion", Short: "Do, as you, what your isolated daemon cannot", Hidden: true, Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			ctx, stop := untilStopped(ctx)
			defer stop()
			own, _ := config.OwnWall()
			return companion.Run(ctx, own.Shared(), inspector(own.Shared()))
		}),
	}
}

func (a *app) runner() *cobra.Command {
	return &cobra.Command{
		Use:    "runner",
		Short:  "Run a program for the daemon that is on standard input",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			conn, err := net.FileConn(os.Stdin)
			if err != nil {
				return err
			}
			child.Serve(ctx, conn)
			return nil
		}),
	}
}

// companionService runs the same program as w's daemon, so that one upgrade serves both.
func companionService(w config.Wall) (m managed, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return m, err
	}
	m.Service = service.Service{
		Binary: wall.Binary(w),
		Home:   filepath.Join(cache, "agentd"),
		Beside: w,
		Env:    personsEnv(),
	}
	if err := os.MkdirAll(m.Home, 0o700); err != nil {
		return m, err
	}
	m.Manager, err = service.For(runtime.GOOS, m.Service)
	return m, err
}

// personsEnv returns the variables by which a service finds the person's programs and their settings. None is a secret.
func personsEnv() (env []string) {
	for _, name := range []string{
		"PATH", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH",
	} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// inspector returns what looks, as this process's user, at how home's agent is held.
func inspector(home config.Workspace) companion.Inspector {
	hasRights := companion.Cached(wall.RightsFiles, func() (bool, error) {
		_, walled := home.Wall()
		return walled && wall.HasRights(context.Background()), nil
	})
	findRuntimes := companion.Cached(runtimes.Files, func() ([]client.Runtime, error) {
		binary, err := runtimes.Executable()
		if err != nil {
			return nil, err
		}
		found, err := runtimes.Inspect(runtimes.Target{Binary: binary, Home: string(home)})
		return slices.DeleteFunc(found, func(r client.Runtime) bool { return !r.Installed }), err
	})
	return func(ctx context.Context) (i client.Inspection, err error) {
		if i.Runtimes, err = findRuntimes(ctx); err != nil {
			return i, err
		}
		if own, walled := home.Wall(); walled && wall.LeftBehind(own) {
			i.LeftBehind = string(own.Origin())
		}
		i.Administrator, err = hasRights(ctx)
		return i, err
	}
}
