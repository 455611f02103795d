//go:build unix

package config

import (
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// Walls returns the directory that holds every user's wall.
func Walls() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/agentd-isolated"
	}
	return "/var/lib/agentd-isolated"
}

// UserID returns the id of the OS user who runs this process.
func UserID() string { return strconv.Itoa(os.Getuid()) }

// LetWrite opens a file in the shared directory w to the person. The directory keeps everyone else out.
func (Workspace) LetWrite(file string) error { return os.Chmod(file, 0o666) }

func isAnothers(path string) bool {
	var info unix.Stat_t
	return unix.Stat(path, &info) == nil && int(info.Uid) != os.Geteuid() && os.Geteuid() != 0
}

// IsForOthers reports whether the shared directory w has a group other than this process's own.
func (w Workspace) IsForOthers() bool {
	var info unix.Stat_t
	return unix.Stat(string(w), &info) == nil && int(info.Gid) != os.Getegid()
}
