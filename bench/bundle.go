package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
)

// bundleSuite uses the sender's log, because every check looks at what was sent.
func bundleSuite(ctx context.Context, h *harness) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	if err := fill(ctx, h, p, h.messages); err != nil {
		return err
	}
	path := filepath.Join(h.dir, "bundle")
	began := time.Now()
	printed, err := output(p.sender.command(ctx, "audit", "export", path, "--json"))
	if err != nil {
		return err
	}
	exporting := time.Since(began)
	var exported client.Exported
	if err := json.Unmarshal([]byte(printed), &exported); err != nil {
		return err
	}
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	var peak int64
	verifying, err := h.medianTime(func() (time.Duration, error) {
		return timed(func() error {
			resident, err := watch(
				p.sender.command(ctx, "audit", "verify", path, "--principal", exported.Principal.String()),
			)
			peak = max(peak, resident)
			return err
		})
	})
	if err != nil {
		return err
	}
	printTable(
		[]string{"entries", grouped(int64(exported.Entries)), ""},
		[]string{"file", megabytes(file.Size()), ""},
		[]string{"audit export", milliseconds(exporting), ""},
		[]string{"audit verify", milliseconds(verifying), verdict("under 10 s", verifying < 10*time.Second)},
		[]string{"its most resident memory", megabytes(peak), verdict("under 100 MB", peak < 100e6)},
	)
	return nil
}

// watch runs cmd, and returns the most resident memory that it was seen to hold.
// The kernel's own figure would include that of this process, which forked it.
func watch(cmd *exec.Cmd) (peak int64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			return peak, err
		case <-time.After(20 * time.Millisecond):
			peak = max(peak, (&process{cmd: cmd}).memory().resident)
		}
	}
}
