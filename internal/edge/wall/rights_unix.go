//go:build unix

package wall

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"agentd/internal/edge/service"
)

// CanElevate returns why [Elevate] cannot work for this user, or nil if it may.
func CanElevate() error {
	if service.Elevated() {
		return errors.New(
			"you are root, from whom nothing can be hidden; run this as the person whose agent it is, without sudo",
		)
	}
	if _, err := exec.LookPath("sudo"); err != nil {
		return errors.New("there is no sudo with which to ask for an administrator's rights")
	}
	return nil
}

// Elevate runs command with an administrator's rights, for which the system asks
// the person. It leaves sudo with no memory of their password, which the agent could use.
func Elevate(ctx context.Context, command []string) error {
	cmd := exec.CommandContext(ctx, "sudo", append([]string{"-k", "--"}, command...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	ForgetPassword()
	return err
}

// ForgetPassword ends sudo's memory of this user's password on every terminal, also from before.
func ForgetPassword() { _ = exec.Command("sudo", "-K").Run() } // with no sudo there is none

// RightsFiles returns the files whose change may change [HasRights].
func RightsFiles() []string { return []string{"/etc/sudoers", "/etc/sudoers.d", "/etc/group"} }

// HasRights reports whether this user's programs can get an administrator's rights with no password.
func HasRights(ctx context.Context) bool {
	if service.Elevated() {
		return true
	}
	for _, id := range groupIDs() {
		group, err := user.LookupGroupId(id)
		if err == nil && slices.Contains([]string{"docker", "lxd", "incus-admin", "disk"}, group.Name) {
			return true
		}
	}
	// Listing comes first, because sudo reports a user who tries a command that they may not run.
	return exec.CommandContext(ctx, "sudo", "-n", "-k", "-l").Run() == nil &&
		exec.CommandContext(ctx, "sudo", "-n", "-k", "true").Run() == nil
}

// groupIDs returns this process's groups, and those that the user's next login will have.
func groupIDs() (ids []string) {
	if account, err := user.Current(); err == nil {
		ids, _ = account.GroupIds() // the process's own are still judged
	}
	present, _ := os.Getgroups()
	for _, id := range present {
		ids = append(ids, strconv.Itoa(id))
	}
	return ids
}

// Writable reports whether this user could change what is at path, or put something else there.
func Writable(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err != nil || writableOnTheWay(path) || writableOnTheWay(resolved)
}

func writableOnTheWay(path string) bool {
	for ; ; path = filepath.Dir(path) {
		var info unix.Stat_t
		if unix.Stat(path, &info) != nil || int(info.Uid) == os.Getuid() || unix.Access(path, unix.W_OK) == nil {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// distrustEnvironment drops what sudo may have kept of the person's.
func distrustEnvironment() error {
	syscall.Umask(0o022)
	return os.Setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin:/run/current-system/sw/bin")
}

// openOwned opens a plain file of the user with that id. An administrator's
// process must not be led, by a link, to copy what that user could not read.
func openOwned(path, owner string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || fmt.Sprint(info.Sys().(*syscall.Stat_t).Uid) != owner {
		_ = file.Close()
		return nil, fmt.Errorf("%s is not a plain file of user %s", path, owner)
	}
	return file, nil
}
