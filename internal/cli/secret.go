package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"agentd/internal/edge/config"
	"agentd/protocol"
)

// A secretSource is a file if one was named, and otherwise the terminal. A
// secret is never an argument, which other processes could read.
type secretSource struct {
	what, flag, file string
}

func (a *app) passphraseSource() secretSource {
	return secretSource{
		"the principal's passphrase",
		"--passphrase-file",
		cmp.Or(a.passphraseFile, os.Getenv("AGENTD_PASSPHRASE_FILE")),
	}
}

// readPassphrase asks for the passphrase, unless it is known already.
func (a *app) readPassphrase(prompt string) (string, error) {
	if a.knownPassphrase != "" {
		return a.knownPassphrase, nil
	}
	return a.passphraseSource().read(prompt)
}

func (s secretSource) read(prompt string) (string, error) {
	if s.file != "" {
		text, err := config.ReadText(s.file)
		if err != nil {
			return "", fmt.Errorf("reading %s: %w", s.what, err)
		}
		return s.firstLine(text)
	}
	terminal, err := openTerminal()
	if err != nil {
		return "", protocol.Refused.Errorf(
			"this takes %s: run it in a terminal, or name a file with %s",
			s.what,
			s.flag,
		)
	}
	if terminal != os.Stdin {
		defer terminal.Close()
	}
	return askHidden(terminal, prompt)
}

func (s secretSource) firstLine(text string) (string, error) {
	secret, rest, _ := strings.Cut(strings.ReplaceAll(text, "\r", "\n"), "\n")
	switch {
	case strings.TrimSpace(rest) != "":
		return "", protocol.Invalid.Errorf("%s has more than one line; it must hold only %s", s.file, s.what)
	case secret == "":
		return "", protocol.Invalid.Errorf("%s is empty; it must hold %s", s.file, s.what)
	default:
		return secret, nil
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// openTerminal finds the person who is watching, even if they piped something
// in. A program that captures our output has nobody to ask.
func openTerminal() (*os.File, error) {
	switch {
	case isTerminal(os.Stdin):
		return os.Stdin, nil
	case !isTerminal(os.Stderr):
		return nil, errors.New("there is no terminal")
	case runtime.GOOS == "windows":
		return os.OpenFile("CONIN$", os.O_RDWR, 0)
	default:
		return os.Open("/dev/tty")
	}
}

// choose reads a new secret. One that is typed is asked for twice.
func (s secretSource) choose(prompt string) (string, error) {
	secret, err := s.read(prompt)
	if err != nil || s.file != "" {
		return secret, err
	}
	again, err := s.read("The same again: ")
	if err == nil && again != secret {
		err = protocol.Invalid.Errorf("the two did not match, so nothing was changed; try again")
	}
	return secret, err
}

// askHidden turns the terminal's echo back on even if the user presses Ctrl-C.
func askHidden(terminal *os.File, prompt string) (string, error) {
	fd := int(terminal.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt)
	defer close(interrupt)
	defer signal.Stop(interrupt)
	go func() {
		if _, ok := <-interrupt; ok {
			_ = term.Restore(fd, state)
			fmt.Fprintln(os.Stderr)
			os.Exit(130)
		}
	}()
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	secret, err := term.ReadPassword(fd)
	return string(secret), err
}

// A recoverySource gives the recovery code, where that may stand in for the passphrase.
type recoverySource struct {
	asked bool
	file  string
}

func (r *recoverySource) flags(command *cobra.Command, replaced string) {
	command.Flags().BoolVar(&r.asked, "recover", false, "use the recovery code in place of "+replaced)
	command.Flags().StringVar(&r.file, "recovery-file", "", "read the recovery code from this `file`")
}

func (r *recoverySource) chosen() bool { return r.asked || r.file != "" }

func (r *recoverySource) read() (string, error) {
	return secretSource{"the recovery code", "--recovery-file", r.file}.read("Recovery code: ")
}
