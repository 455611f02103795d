//go:build unix

package config

import (
	"os"
	"runtime"
	"strconv"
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
