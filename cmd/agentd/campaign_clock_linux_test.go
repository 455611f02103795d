package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// buildWithClock builds agentd with a package time whose wall clock a [clock] can move.
func buildWithClock(t *testing.T) (program string) {
	t.Helper()
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	must(t, err)
	dir, std := t.TempDir(), filepath.Join(strings.TrimSpace(string(root)), "src", "time")
	source, err := os.ReadFile(std + "/time.go")
	must(t, err)
	patched := bytes.Replace(
		source,
		[]byte("sec, nsec, mono := runtimeNow()"),
		[]byte("sec, nsec, mono := offsetNow()"),
		1,
	)
	if bytes.Equal(patched, source) {
		t.Fatal("time.Now is written differently in this version of Go")
	}
	offset, err := filepath.Abs("testdata/clock/offset.go")
	must(t, err)
	overlay, err := json.Marshal(
		struct{ Replace map[string]string }{
			map[string]string{std + "/time.go": dir + "/time.go", std + "/offset.go": offset},
		},
	)
	must(
		t,
		errors.Join(
			err,
			os.WriteFile(dir+"/time.go", patched, 0o600),
			os.WriteFile(dir+"/overlay.json", overlay, 0o600),
		),
	)
	expectExit(
		t,
		0,
		exec.CommandContext(t.Context(), "go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/agentd", "."),
	)
	return dir + "/agentd"
}

// A clock is the wall clock of one machine.
type clock struct {
	file string

	mu     sync.Mutex
	epochs []epoch
}

func newClock(t *testing.T) *clock {
	t.Helper()
	c := &clock{file: filepath.Join(t.TempDir(), "clock"), epochs: []epoch{{}}}
	must(t, os.WriteFile(c.file, make([]byte, 8), 0o600))
	return c
}

func (c *clock) jump(by time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	f, err := os.OpenFile(c.file, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	next := epoch{time.Now(), c.epochs[len(c.epochs)-1].offset + by}
	c.epochs = append(c.epochs, next)
	return errors.Join(binary.Write(f, binary.NativeEndian, int64(next.offset/time.Second)), f.Close())
}

func (c *clock) history() []epoch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.epochs)
}

func (c *clock) now() time.Time {
	epochs := c.history()
	return time.Now().Add(epochs[len(epochs)-1].offset)
}
