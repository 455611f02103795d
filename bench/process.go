package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A process is a child that runs until it is stopped.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	log    bytes.Buffer // may be read once exited is closed
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = &p.log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the outcome stays in cmd.ProcessState
	}()
	return p, nil
}

// alive returns an error, with the log, if the process has ended.
func (p *process) alive() error {
	select {
	case <-p.exited:
		return fmt.Errorf("%s ended (%v): %s", p.cmd, p.cmd.ProcessState, bytes.TrimSpace(p.log.Bytes()))
	default:
		return nil
	}
}

// stop asks the process to end, kills it if it does not, and waits for it.
func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// memory is in bytes. Resident includes mapped files, which the kernel can take
// back, and anonymous does not. Both are zero on systems other than Linux.
type memory struct{ resident, anonymous int64 }

func (p *process) memory() (m memory) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	for line := range strings.Lines(string(status)) {
		var name string
		var kib int64
		if _, err := fmt.Sscan(line, &name, &kib); err != nil {
			continue
		}
		switch name {
		case "VmRSS:":
			m.resident = kib << 10
		case "RssAnon:":
			m.anonymous = kib << 10
		}
	}
	return m
}

// cpu is the time that the process's threads have run, and zero on systems other
// than Linux. The 10 ms ticks of /proc/PID/stat are too coarse for an idle one.
func (p *process) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.cmd.Process.Pid))
	for _, path := range threads {
		var nanoseconds int64
		stat, _ := os.ReadFile(path)
		if _, err := fmt.Sscan(string(stat), &nanoseconds); err == nil {
			total += time.Duration(nanoseconds)
		}
	}
	return total
}
