package wall

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"agentd/internal/edge/service"
)

// CanElevate returns nil, since Windows can always ask.
func CanElevate() error { return nil }

// Elevate runs command with an administrator's rights, for which Windows asks the person.
func Elevate(ctx context.Context, command []string) error {
	const script = `$ErrorActionPreference = 'Stop'
exit (Start-Process -FilePath $env:AGENTD_PROGRAM -ArgumentList $env:AGENTD_ARGUMENTS -Verb RunAs -Wait -PassThru).ExitCode`
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	if !service.Elevated() {
		cmd = exec.CommandContext(ctx, "powershell.exe", "-NoProfile", "-Command", script)
		cmd.Env = append(
			os.Environ(),
			"AGENTD_PROGRAM="+command[0],
			"AGENTD_ARGUMENTS="+service.WindowsLine(command[1:]),
		)
	}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf(`%w; in a terminal opened with "Run as administrator" it says why`, err)
	}
	return nil
}

// ForgetPassword has nothing to do here: Windows asks each time.
func ForgetPassword() {}

// RightsFiles returns the files whose change may change [HasRights].
func RightsFiles() []string { return nil }

// HasRights reports whether this user's programs have an administrator's rights unasked.
func HasRights(context.Context) bool { return service.Elevated() }

// Writable takes every path for one that this user could change.
func Writable(string) bool { return true }

// distrustEnvironment has nothing to drop: an elevated process does not inherit the person's.
func distrustEnvironment() error { return nil }

// openOwned refuses a link, by which an administrator's process could be led to copy another user's file.
func openOwned(path, _ string) (*os.File, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	return os.Open(path)
}
