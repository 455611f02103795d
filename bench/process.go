package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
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

// serveVariable, in the environment, turns this program into the named
// system's server, in its working directory.
const serveVariable = "AGENTD_BENCH_SERVE"

// addressFile is where a server says, once it is ready, where it listens.
const addressFile = "address"

// A server is one of the other systems, in a child process.
type server struct {
	*process
	dir, address string
}

func (h *harness) startServer(ctx context.Context, name string) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &server{}
	if s.dir, err = os.MkdirTemp(h.dir, name); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), serveVariable+"="+name)
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if s.process, err = startProcess(cmd); err != nil {
		return nil, err
	}
	err = await(ctx, name+" to start", func() (bool, error) {
		address, _ := os.ReadFile(filepath.Join(s.dir, addressFile))
		s.address = string(address)
		return s.address != "", s.alive()
	})
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *server) close() {
	s.stop()
	_ = os.RemoveAll(s.dir)
}

// serve is the child's side of [harness.startServer].
func serve(name string) error {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	listen := map[string]func() (string, error){a2aName: listenA2A, jetStreamName: listenJetStream}[name]
	if listen == nil {
		return errors.New("there is no server " + name)
	}
	address, err := listen()
	if err != nil {
		return err
	}
	if err := os.WriteFile(addressFile, []byte(address), 0o600); err != nil {
		return err
	}
	// Standard input ends with the parent, however that ends.
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
