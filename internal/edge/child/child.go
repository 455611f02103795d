// Package child runs other programs, each in a process group of its own so that
// it can be ended together with whatever it started.
package child

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Command returns args as a command that ends, with its children, when ctx does.
// It is not told where the principal's passphrase is.
func Command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = slices.DeleteFunc(
		os.Environ(),
		func(v string) bool { return strings.HasPrefix(v, "AGENTD_PASSPHRASE_FILE=") },
	)
	cmd.WaitDelay = time.Second
	isolate(cmd)
	return cmd
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// ShellLine returns a command as a person would type it into a POSIX shell.
func ShellLine(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
