//go:build unix

package child

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"agentd/safetystop"
)

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// grace is how long a halted program has to end by itself.
const grace = 2 * time.Second

// Supervise runs args on this process's own input and output, and returns its
// exit status. It freezes the program while states says paused, and ends it on
// halted. It takes over this process's children and signals.
func Supervise(ctx context.Context, args, env []string, states <-chan safetystop.State) (status int, err error) {
	cmd := Command(ctx, args)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, append(cmd.Env, env...)
	cmd.SysProcAttr.Foreground = foreground() == ownGroup()
	adopt(cmd)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	runtime.LockOSThread() // the child's life is tied to the thread that starts it
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	tether(cmd.Process.Pid)
	f := &family{pid: cmd.Process.Pid, changes: make(chan syscall.WaitStatus)}
	signal.Ignore(syscall.SIGTTOU)
	defer f.lendTerminal(false)
	if saved, err := term.GetState(0); err == nil && cmd.SysProcAttr.Foreground {
		defer func() { _ = term.Restore(0, saved) }() // a program that is killed leaves it raw
	}
	go f.reap()
	for {
		select {
		case s := <-signals:
			f.forward(s.(syscall.Signal))
		case state := <-states:
			if state == safetystop.Halted {
				f.end()
				return 0, safetystop.Standing{State: state}.Err()
			}
			f.freeze(state == safetystop.Paused)
		case change := <-f.changes:
			if !change.Stopped() {
				return f.exitStatus(change), nil
			}
			if change.StopSignal() != syscall.SIGSTOP && foreground() >= 0 {
				f.suspend()
			}
		}
	}
}

// A family is the program and whatever it has started.
type family struct {
	pid     int // also its process group
	changes chan syscall.WaitStatus
	frozen  bool
}

func (f *family) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid == f.pid {
			f.changes <- status
		}
	}
}

// signal goes round until no process is new, since one may have just started another.
func (f *family) signal(s syscall.Signal) {
	_ = syscall.Kill(-f.pid, s)
	for seen, fresh := map[int]bool{}, true; fresh; {
		fresh = false
		for _, pid := range strays(f.pid) {
			if !seen[pid] {
				seen[pid], fresh = true, s == syscall.SIGSTOP || s == syscall.SIGKILL
				_ = syscall.Kill(pid, s)
			}
		}
	}
}

// forward passes on a signal to us. What is frozen could not act on it.
func (f *family) forward(s syscall.Signal) {
	if f.frozen {
		f.signal(syscall.SIGKILL)
		return
	}
	_ = syscall.Kill(-f.pid, s)
}

// freeze takes the terminal meanwhile, so that Ctrl-C still works.
func (f *family) freeze(frozen bool) {
	if f.frozen == frozen {
		return
	}
	f.frozen = frozen
	if frozen {
		f.signal(syscall.SIGSTOP)
		f.lendTerminal(false)
		return
	}
	f.lendTerminal(true)
	f.signal(syscall.SIGCONT)
}

func (f *family) end() {
	if !f.frozen {
		f.signal(syscall.SIGTERM)
		select {
		case <-f.changes:
		case <-time.After(grace):
		}
	}
	f.signal(syscall.SIGKILL)
}

// exitStatus ends what the program left behind, which no stop could reach any more.
func (f *family) exitStatus(status syscall.WaitStatus) int {
	f.signal(syscall.SIGKILL)
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// suspend follows the program into the shell's job control, as after Ctrl-Z.
func (f *family) suspend() {
	f.freeze(true)
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	<-continued
	f.freeze(false)
}

// lendTerminal gives the terminal to the program or takes it back, if either of us has it.
func (f *family) lendTerminal(lend bool) {
	from, to := f.pid, ownGroup()
	if lend {
		from, to = to, from
	}
	if foreground() == from {
		_ = unix.IoctlSetPointerInt(0, unix.TIOCSPGRP, to)
	}
}

// foreground returns the process group that has the terminal, or -1.
func foreground() int {
	group, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	if err != nil {
		return -1
	}
	return group
}

func ownGroup() int { return syscall.Getpgrp() }
