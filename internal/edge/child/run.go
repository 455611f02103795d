package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/protocol"
)

// A Program is a command to run once, with no shell.
type Program struct {
	Command []string `json:"command"`
	Dir     string   `json:"dir,omitzero"`
	// Env is added to the environment.
	Env   []string `json:"env,omitempty"`
	Input string   `json:"input,omitzero"`
	// MaxOutput, if set, is how many bytes it may print, and they are its result.
	MaxOutput int `json:"max_output,omitzero"`
}

// A Runner runs a program under some identity, and returns its output if the program has a MaxOutput.
type Runner func(context.Context, Program) (output string, err error)

// Run is the [Runner] for this process's own user. If the program fails, the error has its last words.
func Run(ctx context.Context, p Program) (string, error) {
	if len(p.Command) == 0 {
		return "", errors.New("there is no command")
	}
	said, err := newTail()
	if err != nil {
		return "", err
	}
	cmd := Command(ctx, p.Command)
	cmd.Dir, cmd.Env = p.Dir, append(cmd.Env, p.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(p.Input), said.pipe, said.pipe
	output := &cappedBuffer{limit: p.MaxOutput}
	if p.MaxOutput > 0 {
		cmd.Stdout = output
	}
	err = cmd.Run()
	_ = said.pipe.Close() // only our copy of it
	if err == nil {
		return strings.ToValidUTF8(string(output.bytes), "?"), nil
	}
	if words := said.lastWords(); words != "" {
		return "", fmt.Errorf("%s said %q (%w)", filepath.Base(p.Command[0]), words, err)
	}
	return "", err
}

// A cappedBuffer fails once it is given more than its limit.
type cappedBuffer struct {
	bytes []byte
	limit int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if len(b.bytes)+len(p) > b.limit {
		return 0, fmt.Errorf("it printed more than %d bytes", b.limit)
	}
	b.bytes = append(b.bytes, p...)
	return len(p), nil
}

// A tail keeps the end of what a program prints. It reads for as long as any
// process has the pipe, so that one left in the background is not killed for writing.
type tail struct {
	pipe  *os.File
	ended chan struct{}

	mu   sync.Mutex
	kept []byte
}

func newTail() (*tail, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &tail{pipe: w, ended: make(chan struct{})}
	go func() {
		defer close(t.ended)
		defer r.Close()
		_, _ = io.Copy(t, r) // it ends with the pipe
	}()
	return t, nil
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 8 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = slices.Delete(t.kept, 0, max(0, len(t.kept)-most))
	return len(p), nil
}

// lastWords returns the last few lines, without those of a stack trace.
func (t *tail) lastWords() string {
	const mostLines, mostLetters = 3, 400
	select {
	case <-t.ended:
	case <-time.After(time.Second): // a process in the background still has the pipe
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines []string
	for line := range strings.Lines(strings.ToValidUTF8(string(t.kept), "?")) {
		line = strings.TrimSpace(colours.ReplaceAllString(line, ""))
		if line != "" && !strings.HasPrefix(line, "at ") {
			lines = append(lines, line)
		}
	}
	words := []rune(strings.Join(lines[max(0, len(lines)-mostLines):], " "))
	return string(words[max(0, len(words)-mostLetters):])
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// Pin returns command with its program's whole path, and this process's
// directory, for whatever runs it later and shares neither.
func Pin(command []string) (_ []string, dir string, err error) {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return nil, "", protocol.Invalid.Errorf("%w", err)
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, "", err
	}
	dir, err = os.Getwd()
	return append([]string{program}, command[1:]...), dir, err
}
