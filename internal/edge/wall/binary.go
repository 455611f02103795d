package wall

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"agentd/internal/edge/config"
)

// Packaged is the program that the system's package manager installs, and upgrades.
const Packaged = "/usr/bin/agentd"

// copiedBinary is where any other is copied to, since the agent may be able to write where it is.
func copiedBinary() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(config.Walls(), "agentd.exe")
	}
	return "/opt/agentd-isolated/bin/agentd"
}

// installBinary returns a path to this program that only an administrator can change.
func installBinary() (string, error) {
	self, err := os.Executable()
	if err != nil || self == Packaged || self == copiedBinary() {
		return self, err
	}
	in, err := os.Open(self)
	if err != nil {
		return "", err
	}
	defer in.Close()
	path := copiedBinary()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// The machine's hook may run at any moment, so the program appears whole and executable.
	fresh := path + ".new"
	if err := copyFile(fresh, in); err != nil {
		return "", err
	}
	if err := os.Chmod(fresh, 0o755); err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" { // which lets a running program be renamed, but not replaced
		_ = os.Rename(path, fmt.Sprint(path, ".old-", time.Now().Unix()))
	}
	return path, os.Rename(fresh, path)
}

// removeBinary takes the copy away if it can. Windows keeps one that is running.
func removeBinary() {
	path := copiedBinary()
	_ = os.Remove(path)
	if runtime.GOOS != "windows" {
		_ = os.Remove(filepath.Dir(path))
		_ = os.Remove(filepath.Dir(filepath.Dir(path)))
	}
}
