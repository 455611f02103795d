package runtimes

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"agentd/internal/edge/child"
)

// wantsSandbox reports whether it falls to the runtime to hide the workspace.
func (p *Plan) wantsSandbox() bool { return !p.o.Remove && !p.o.Unprotected && !p.o.keysApart() }

// secrets returns the directories to hide: the workspace, by its name and by where any links in that lead.
func (t Target) secrets() []string { return slices.Compact([]string{t.Home, resolve(t.Home)}) }

// canSandbox returns why a runtime's sandbox cannot start here, as a clause. On
// Linux they all use bubblewrap, and some need more programs.
func canSandbox(programs ...string) error {
	if runtime.GOOS == "darwin" {
		return nil // Seatbelt is part of the system
	}
	if runtime.GOOS != "linux" {
		return fmt.Errorf("its sandbox cannot hide a folder on %s", runtime.GOOS)
	}
	for _, program := range append([]string{"bwrap"}, programs...) {
		if _, err := exec.LookPath(program); err != nil {
			name := strings.Replace(program, "bwrap", "bubblewrap (bwrap)", 1)
			return fmt.Errorf("its sandbox needs %s, which is not on PATH", name)
		}
	}
	// Some systems, and most containers, allow no user namespaces.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	trial := []string{"bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"}
	if output, err := child.Command(ctx, trial).CombinedOutput(); err != nil {
		return fmt.Errorf("bubblewrap cannot make a sandbox here (%w: %.200s)", err, strings.TrimSpace(string(output)))
	}
	return nil
}

// within reports whether path is dir, or lies under it.
func within(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// sandboxHole names what no runtime's sandbox covers.
func (r *report) sandboxHole() {
	r.hole(isolate, "The other MCP servers of %s could read the keys, and so could a file that the agent wrote, "+
		"such as a build script, once something runs it outside the sandbox.", r.Title)
}
