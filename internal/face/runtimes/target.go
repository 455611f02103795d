package runtimes

import (
	"os"
	"path/filepath"
	"strings"

	"agentd/internal/edge/config"
)

// A Target is what a runtime is connected to. Both paths are absolute.
type Target struct{ Binary, Home string }

// walled reports whether the workspace is behind the wall that `agentd isolate` builds.
func (t Target) walled() bool {
	_, ok := config.Workspace(t.Home).Wall()
	return ok
}

// keysApart reports whether the keys belong to another OS user, so that no sandbox need hide them.
func (t Target) keysApart() bool { return t.walled() || config.Workspace(t.Home).IsApart() }

// sharedByHand reports whether Home is only a directory that `agentd run --share` was given.
func (t Target) sharedByHand() bool { return !t.walled() && config.Workspace(t.Home).IsShared() }

// isHome reports whether `--home dir` leads to this workspace.
func (t Target) isHome(dir string) bool {
	w, err := config.Locate(dir)
	return err == nil && (string(w) == t.Home || sameFile(string(w), t.Home))
}

// isBinary reports whether program is this agentd, or another copy that is still there.
func (t Target) isBinary(program string) bool {
	if sameFile(program, t.Binary) {
		return true
	}
	_, err := os.Stat(program)
	return err == nil && strings.TrimSuffix(filepath.Base(program), ".exe") == "agentd"
}

func sameFile(a, b string) bool {
	aInfo, aErr := os.Stat(a)
	bInfo, bErr := os.Stat(b)
	return aErr == nil && bErr == nil && os.SameFile(aInfo, bInfo)
}
