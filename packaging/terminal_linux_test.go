package packaging

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// A terminal is a script that runs on a pseudo-terminal, with the test at the keyboard.
type terminal struct {
	keyboard *os.File
	line     *os.File // the script's end, held open so that the terminal outlasts the script
	exited   chan struct{}
	cmd      *exec.Cmd

	mu     sync.Mutex
	screen []byte // all that was printed
	seen   int    // how much of screen expect has passed
}

// terminal starts a script with a controlling terminal.
func (u *user) terminal(t *testing.T, script string) *terminal {
	t.Helper()
	keyboard, err := os.OpenFile(u.machine.path("/dev/pts/ptmx"), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { keyboard.Close() })
	fd := int(keyboard.Fd())
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200}))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err)
	device := fmt.Sprintf("/dev/pts/%d", number)
	line, err := os.OpenFile(u.machine.path(device), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { line.Close() })

	term := &terminal{keyboard: keyboard, line: line, exited: make(chan struct{})}
	term.cmd = u.command(context.Background(), script, "--wait", "--setenv=TERM=xterm", "--property=TTYPath="+device,
		"--property=StandardInput=tty", "--property=StandardOutput=tty", "--property=StandardError=tty")
	must(t, term.cmd.Start())
	go func() { _, _ = io.Copy(term, keyboard) }()
	go func() {
		_ = term.cmd.Wait() // wait reports the status
		_, _ = io.WriteString(line, endMark)
		close(term.exited)
	}()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the terminal of %s: %s\n%s", u.name, script, term.text())
		}
	})
	return term
}

// endMark follows the script's last output through the terminal.
const endMark = "[the script has ended]"

// Write takes what the script prints.
func (term *terminal) Write(printed []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen = append(term.screen, strings.ReplaceAll(string(printed), "\r", "")...)
	return len(printed), nil
}

// text returns all that has been printed.
func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return strings.TrimSuffix(string(term.screen), endMark)
}

// expect waits for a match of a regular expression after the last one, and returns it with its groups.
func (term *terminal) expect(t *testing.T, pattern string) (groups []string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	eventually(t, "the terminal to show "+pattern, func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		rest := string(term.screen[term.seen:])
		groups = wanted.FindStringSubmatch(rest)
		if groups == nil {
			return strings.Contains(rest, endMark)
		}
		term.seen += wanted.FindStringIndex(rest)[1]
		return true
	})
	if groups == nil {
		t.Fatalf("the script ended without showing %s", pattern)
	}
	return groups
}

// answer waits for a prompt and types a line.
func (term *terminal) answer(t *testing.T, prompt, line string) {
	t.Helper()
	term.expect(t, prompt)
	term.press(t, line+"\n")
}

// answerHidden is answer for a password. It types once echo is off, since a program may drop what came before.
func (term *terminal) answerHidden(t *testing.T, prompt, line string) {
	t.Helper()
	term.expect(t, prompt)
	eventually(t, "the terminal to stop echoing", func() bool {
		modes, err := unix.IoctlGetTermios(int(term.line.Fd()), unix.TCGETS)
		return err == nil && modes.Lflag&unix.ECHO == 0
	})
	term.press(t, line+"\n")
}

// press types keys, such as "\x03" for an interrupt.
func (term *terminal) press(t *testing.T, keys string) {
	t.Helper()
	_, err := term.keyboard.WriteString(keys)
	must(t, err)
}

// wait returns the script's exit status, once all that it printed is in text.
func (term *terminal) wait(t *testing.T) int {
	t.Helper()
	term.expect(t, regexp.QuoteMeta(endMark))
	<-term.exited
	return term.cmd.ProcessState.ExitCode()
}
