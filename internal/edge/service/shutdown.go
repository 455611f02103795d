package service

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"agentd/internal/edge/config"
)

// ShutDown ends the daemon of w, however it was started, and waits for that.
// The caller must have seen it answer, since a crash leaves its process id behind.
func ShutDown(ctx context.Context, w config.Workspace) error {
	pid := notedPID(w)
	if pid <= 0 || !listens(ctx, w, pid) {
		return fmt.Errorf("%s does not name the daemon's process; if it runs in a container, stop that", w.PID())
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // which has no signal to send; the store is made to survive this
		if err = process.Kill(); err == nil {
			_, err = process.Wait()
		}
		return err
	}
	if err := process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("cannot signal the daemon, process %d: %w", pid, err)
	}
	for deadline := time.Now().Add(commandTimeout); notedPID(w) == pid && process.Signal(syscall.Signal(0)) == nil; time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("the daemon, process %d, has not ended; its log may say why", pid)
		}
	}
	return nil
}

// notedPID returns 0 once the daemon has taken its note away, just before it lets go of the store.
func notedPID(w config.Workspace) int {
	text, _ := os.ReadFile(w.PID())
	pid, _ := strconv.Atoi(string(text))
	return pid
}
