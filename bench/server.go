package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
)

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
