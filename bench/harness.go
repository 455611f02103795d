package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// patience bounds every wait for another process.
const patience = 30 * time.Second

// A harness is what the suites share.
type harness struct {
	options
	dir        string // removed when the run ends
	passphrase string // of every principal
	texts      *corpus
}

func newHarness(ctx context.Context, o options, dir string) (*harness, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	h := &harness{options: o, dir: dir, passphrase: rand.Text(), texts: newCorpus(o.size)}
	if err := os.WriteFile(h.passphraseFile(), []byte(h.passphrase), 0o600); err != nil {
		return nil, err
	}
	if h.binary != "" {
		return h, nil
	}
	return h, h.build(ctx)
}

func (h *harness) passphraseFile() string { return filepath.Join(h.dir, "passphrase") }

// build compiles agentd in its own module, so with its own dependency versions.
func (h *harness) build(ctx context.Context) error {
	progress("building agentd")
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "agentd"))
	if err != nil {
		return fmt.Errorf("cannot find agentd's source; run in bench/, or name a binary with -agentd: %w", err)
	}
	h.binary = filepath.Join(h.dir, "agentd")
	_, err = output(exec.CommandContext(ctx, "go", "-C", root, "build", "-o", h.binary, "./cmd/agentd"))
	return err
}

// output runs cmd and returns what it printed. An error includes its complaint.
func output(cmd *exec.Cmd) (string, error) {
	var complaint bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &complaint, patience
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return string(bytes.TrimSpace(printed)), nil
}

// await polls until done is true or fails.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := pause(ctx, time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited %v for %s", patience, what)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
