//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentd/client"
)

// takes skips the test where it cannot have what it takes.
func takes(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("AGENTD_TEST_ALL") != "1" {
		t.Skipf("this takes %s: %v", what, err)
	}
	must(t, err)
}

// sdkClient returns the command for a script in testdata/node.
func sdkClient(t *testing.T, script string) *exec.Cmd {
	t.Helper()
	_, missing := exec.LookPath("node")
	_, err := os.Stat("testdata/node/node_modules")
	takes(t, "Node.js, and `npm ci` in testdata/node", errors.Join(missing, err))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "node", "testdata/node/"+script)
	cmd.Stderr = t.Output()
	return cmd
}

// awaitMatch waits until file matches pattern, and returns the first group.
func awaitMatch(t *testing.T, file, pattern string) (group string) {
	t.Helper()
	must(t, poll(func() error {
		match := regexp.MustCompile(pattern).FindSubmatch(tail(file))
		if match == nil {
			return fmt.Errorf("no match for %s in:\n%s", pattern, tail(file))
		}
		group = string(match[1])
		return nil
	}))
	return group
}

func TestTheTypeScriptSDKOverStdio(t *testing.T) {
	t.Parallel()
	node := sdkClient(t, "stdio.mjs")
	alice, bob := startMortal(t, "alice"), startMortal(t, "bob")
	must(t, pair(t.Context(), alice.home, bob.home, "spouse"))
	acts := []string{client.Unlock.Name}
	for _, spec := range client.Specs() {
		if spec.Role == client.Principal {
			acts = append(acts, spec.Name, strings.ReplaceAll(spec.Name, ".", "_"))
		}
	}
	file := filepath.Join(t.TempDir(), "passphrase")
	must(t, os.WriteFile(file, []byte(passphrase), 0o600))
	node.Args = append(node.Args, alice.home, bob.home)
	node.Env = append(os.Environ(), "AGENTD_PASSPHRASE_FILE="+file, "PRINCIPAL_ACTS="+strings.Join(acts, " "))
	replies, inErr := node.StdinPipe()
	requests, outErr := node.StdoutPipe()
	must(t, errors.Join(inErr, outErr, node.Start()))
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		must(t, bob.crash())
		fmt.Fprintln(replies, "restarted")
	}
	must(t, node.Wait())
}

func TestTheTypeScriptSDKOverHTTP(t *testing.T) {
	t.Parallel()
	node := sdkClient(t, "http.mjs")
	alice := startMortal(t, "alice")
	token := alice.home + ".token"
	server, err := spawn(
		exec.Command("agentd", "--home", alice.home, "mcp", "--http", "127.0.0.1:0", "--token-file", token),
		alice.home+".mcp.log",
	)
	must(t, err)
	defer func() { must(t, server.terminate()) }()
	node.Args = append(node.Args, awaitMatch(t, server.log, `(http://\S+/mcp),`), token)
	must(t, node.Run())
}
