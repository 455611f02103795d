package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentd/client"
)

func TestLongWorkShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	alice, bob := startMortal(t, "alice"), startMortal(t, "bob")
	must(t, pair(t.Context(), alice.home, bob.home, "spouse"))
	status, err := call(t.Context(), alice.home, client.GetStatus, client.None{})
	must(t, err)
	file := filepath.Join(t.TempDir(), "passphrase")
	must(t, os.WriteFile(file, []byte(passphrase), 0o600))
	watched, unwatched := t.TempDir(), t.TempDir()
	for _, work := range []struct{ command, shown string }{
		{"log export log.json --peer bob", "Exporting"},
		{"audit export bundle", "Exporting"},
		{"audit verify", "Verifying"},
		{"audit verify bundle --principal " + status.PrincipalID.String(), "Verifying"},
		{"backup backup", "Backing up"},
		{"backup --daily .", "Backing up"},
		{"restore backup --home new", "Restoring"},
	} {
		run := func(dir string, stderr io.Writer) {
			cmd := alice.command(append(strings.Fields(work.command), "--passphrase-file", file)...)
			cmd.Dir, cmd.Stderr = dir, stderr
			if err := cmd.Run(); err != nil {
				t.Fatalf("%s: %v", work.command, err)
			}
		}
		var piped strings.Builder
		run(unwatched, &piped)
		if piped.Len() > 0 {
			t.Errorf("%s wrote %q to a pipe", work.command, &piped)
		}
		keyboard, terminal := openPseudoTerminal(t)
		screen := make(chan []byte, 1)
		go func() {
			text, _ := io.ReadAll(keyboard) // until the terminal hangs up
			screen <- text
		}()
		run(watched, terminal)
		must(t, terminal.Close())
		if text := <-screen; !regexp.MustCompile(`^(\r` + work.shown + `… [^\r]+)+\r +\r$`).Match(text) {
			t.Errorf("%s showed %q, and not a line that it then wiped", work.command, text)
		}
	}
}
