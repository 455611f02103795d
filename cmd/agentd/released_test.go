//go:build unix

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/keyring"
	"agentd/transcripts"
)

// releasedCommit is the version that people have installed.
const releasedCommit = "501de590ad6acec3e4680d07c2094b6c03390ee6"

// releasedKinds are all the kinds of message that it has.
var releasedKinds = []string{
	"acknowledgement", "answer", "ask", "assessment", "claim", "emergency", "information", "message", "nudge",
	"preference", "referral", "resume", "schedule", "share", "standing", "stop", "task", "task-cancel", "task-report",
}

var testReleased = flag.Bool("released", false, "build the released version from git, and test this one against it")

// TestReleased runs the transcripts in testdata/released. The workspaces that a
// case names use the released program, for their daemon and their commands.
// Besides the commands of [TestScripts], there are:
//
//	upgrade NAME...      use this version's program from now on
//	remember COMMAND     keep what COMMAND prints with --json
//	recall               repeat those commands, and expect every field and line again; there may be more
//	depart NAME          make the nudges of a stopped daemon due, which would take hours
//	every-kind NAME...   expect the logs to have received every kind of message between them
func TestReleased(t *testing.T) {
	if !*testReleased {
		t.Skip("it builds a second program; ask for it with -released")
	}
	t.Parallel()
	program := buildReleased(t)
	for _, c := range []struct {
		name, script string
		released     []string
	}{
		{"upgraded", "workspace", []string{"alice", "bob", "carol"}},
		{"upgraded screen", "screen", []string{"alice"}},
		// Alice invites and begins every exchange, so these two cover both directions.
		{"released begins", "talk", []string{"alice"}},
		{"new begins", "talk", []string{"bob", "server"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			setUp := func(env *testscript.Env) error {
				if err := setUpScript(env); err != nil {
					return err
				}
				s, _ := env.Values[scriptKey{}].(*script)
				for _, name := range c.released {
					s.programs[name] = program
				}
				return nil
			}
			runScripts(t, testscript.Params{Files: []string{"testdata/released/" + c.script + ".txtar"}, Setup: setUp})
		})
	}
}

// buildReleased returns the released program, which it keeps in the user's cache.
func buildReleased(t *testing.T) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	dir := filepath.Join(cache, "agentd-test", releasedCommit)
	program := filepath.Join(dir, "agentd")
	if _, err := os.Stat(program); err == nil {
		return program
	}
	run := func(dir string, command ...string) error {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", command, err, output)
		}
		return nil
	}
	source := t.TempDir()
	err = run("../..", "git", "archive", "--output", filepath.Join(source, "source.tar"), releasedCommit)
	if err != nil && os.Getenv("AGENTD_TEST_ALL") != "1" {
		t.Skipf("it takes git, and a clone with the released commit: %v", err)
	}
	must(t, err)
	must(t, run(source, "tar", "-xf", "source.tar"))
	// Another run may look in the cache meanwhile, and must not find half a program.
	partial := program + "." + strconv.Itoa(os.Getpid())
	must(t, os.MkdirAll(dir, 0o700))
	must(t, run(source, "go", "build", "-buildvcs=false", "-o", partial, "./cmd/agentd"))
	must(t, os.Rename(partial, program))
	return program
}

// initReleased is [makeWorkspace], done by the released program.
func (s *script) initReleased(name string) {
	_, locked, err := makePrincipal(name)
	s.Check(err)
	keyFile := s.MkAbs(name + ".key")
	s.Check(keyring.WriteLocked(keyFile, locked))
	s.run(0, []string{name, "init", "--agent", name + "-agent", "--principal-key", keyFile})
}

func (s *script) upgrade(names []string) {
	for _, name := range names {
		if s.programs[name] == "" || s.processes[name] != nil {
			s.Fatalf("%s must be of the released version, and stopped", name)
		}
		delete(s.programs, name)
	}
}

// An output is what a command printed.
type output struct {
	command []string
	value   any
}

func (s *script) output(command []string) output {
	s.run(0, append(slices.Clone(command), "--json"))
	o := output{command: slices.Clone(command)}
	s.Check(json.Unmarshal([]byte(s.ReadFile("stdout")), &o.value))
	return o
}

func (s *script) remember(command []string) {
	o := s.output(command)
	if list, ok := o.value.([]any); ok && len(list) == 0 {
		s.Fatalf("an empty list shows nothing")
	}
	s.remembered = append(s.remembered, o)
}

func (s *script) recall([]string) {
	var losses []error
	for _, before := range s.remembered {
		losses = append(losses, lost(fmt.Sprint(before.command), before.value, s.output(before.command).value)...)
	}
	s.Check(errors.Join(losses...))
}

// lost lists what the JSON value before has, and after lacks or has otherwise.
func lost(path string, before, after any) (losses []error) {
	switch before := before.(type) {
	case map[string]any:
		members, _ := after.(map[string]any)
		for name, member := range before {
			losses = append(losses, lost(path+"."+name, member, members[name])...)
		}
	case []any:
		list, ok := after.([]any)
		if !ok || len(list) != len(before) {
			return []error{fmt.Errorf("%s was %v, and is %v", path, before, after)}
		}
		for i := range before {
			losses = append(losses, lost(path+"."+strconv.Itoa(i), before[i], list[i])...)
		}
	case string:
		text, _ := after.(string)
		for line := range strings.SplitSeq(before, "\n") {
			if !slices.Contains(strings.Split(text, "\n"), line) {
				losses = append(losses, fmt.Errorf("%s had %q, and is %q", path, line, text))
			}
		}
	default:
		if before != after {
			return []error{fmt.Errorf("%s was %v, and is %v", path, before, after)}
		}
	}
	return losses
}

func (s *script) depart(args []string) {
	db, err := store.Open(filepath.Join(s.MkAbs(args[0]), "agentd.db"))
	s.Check(err)
	defer db.Close()
	// A timer's key begins with its time, and its value is its kind.
	timers, longAgo := store.Table{Name: "timers"}, store.Number(1)
	s.Check(db.Update(func(tx *store.Tx) error {
		var keys [][]byte
		for key, kind := range tx.Scan(timers, nil, nil) {
			if string(kind) == "nudge" {
				keys = append(keys, slices.Clone(key))
			}
		}
		if keys == nil {
			return errors.New("no nudge is waiting")
		}
		for _, key := range keys {
			tx.Delete(timers, key)
			tx.Put(timers, slices.Concat(longAgo, key[len(longAgo):]), []byte("nudge"))
		}
		return nil
	}))
}

func (s *script) everyKind(names []string) {
	missing := slices.Clone(releasedKinds)
	for _, name := range names {
		s.run(0, []string{name, "log", "--limit", "1000", "--as-principal", "--json"})
		var entries []client.LogEntry
		s.Check(json.Unmarshal([]byte(s.ReadFile("stdout")), &entries))
		for _, e := range entries {
			if e.Event == transcripts.Received {
				missing = slices.DeleteFunc(missing, func(kind string) bool { return kind == e.Kind })
			}
		}
	}
	if len(missing) > 0 {
		s.Fatalf("these kinds never arrived: %v", missing)
	}
}
