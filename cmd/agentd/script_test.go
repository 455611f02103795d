//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"

	"agentd/internal/edge/config"
	"agentd/protocol"
)

// TestScripts runs the transcripts in testdata. Run one with -run Scripts/NAME.
//
// A workspace is a directory of the script, and its name is a command: `alice
// status` is `agentd --home alice status`. A COMMAND below starts with such a
// name or with agentd. Besides testscript's own commands, there are:
//
//	agent [-layers=0,1] NAME...   make workspaces: alice has Alice and alice-agent
//	start NAME [FLAG...]          run its daemon on loopback, logging to NAME.log, until it answers
//	pair NAME NAME [TEMPLATE]     pair two running daemons, as spouse unless told
//	couple NAME NAME              agent, start and pair
//	background NAME COMMAND       run COMMAND, with its output going to NAME.log
//	terminate NAME...             send SIGTERM, and expect exit status 0
//	ended NAME...                 wait for exit status 0, and send nothing
//	crash NAME...                 send SIGKILL
//	exit STATUS COMMAND           expect exactly this exit status
//	json CHECK...                 check the last output
//	capture VARIABLE PATH         set a variable from the last output
//	eventually CHECK COMMAND      repeat COMMAND until its output passes
//	await REGEXP FILE             wait until FILE matches
//	write FILE TEXT [TIMES]       write TEXT, which may hold Go's escapes
//	append FILE TEXT [TIMES]      the same, after what FILE holds
//	mode OCTAL FILE...            check permissions
//	replace VARIABLE REGEXP WITH  edit a variable; WITH may hold Go's escapes, and \1
//
// A PATH into JSON is like 0.addresses.1, and # is an array's length. A CHECK is
// PATH=VALUE or PATH~REGEXP. A COMMAND with --json must print one JSON value.
//
// $AGENTD_PASSPHRASE_FILE holds everyone's passphrase, $LOOPBACK is the script's
// IP address, and $PATIENCE is a duration for --wait that should not run out.
func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, testscript.Params{Dir: "testdata", Setup: setUpScript})
}

func runScripts(t *testing.T, params testscript.Params) {
	t.Helper()
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, c := range scriptCommands {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated || len(args) < c.minArgs {
				ts.Fatalf("%s takes at least %d arguments, and no !", name, c.minArgs)
			}
			s, _ := ts.Value(scriptKey{}).(*script)
			s.TestScript = ts
			c.run(s, args)
		}
	}
	params.Cmds, params.RequireUniqueNames = commands, true
	testscript.Run(t, params)
}

var scriptCommands = map[string]struct {
	minArgs int
	run     func(*script, []string)
}{
	"agent":      {1, (*script).agent},
	"start":      {1, (*script).start},
	"pair":       {2, (*script).pair},
	"couple":     {2, (*script).couple},
	"background": {2, (*script).background},
	"terminate":  {1, func(s *script, names []string) { s.end(names, (*process).terminate) }},
	"ended":      {1, func(s *script, names []string) { s.end(names, (*process).wait) }},
	"crash":      {1, func(s *script, names []string) { s.end(names, (*process).kill) }},
	"exit":       {2, (*script).exit},
	"json":       {1, (*script).json},
	"capture":    {2, (*script).capture},
	"eventually": {2, (*script).eventually},
	"await":      {2, (*script).await},
	"write":      {2, func(s *script, args []string) { s.write("", args) }},
	"append":     {2, func(s *script, args []string) { s.write(s.ReadFile(args[0]), args) }},
	"mode":       {2, (*script).mode},
	"replace":    {3, (*script).replace},

	// These are for [TestReleased].
	"upgrade":    {1, (*script).upgrade},
	"remember":   {2, (*script).remember},
	"recall":     {0, (*script).recall},
	"depart":     {1, (*script).depart},
	"every-kind": {1, (*script).everyKind},
}

type scriptKey struct{}

// A script is the state of one transcript.
type script struct {
	*testscript.TestScript
	env       []string
	processes map[string]*process
	// hub, if set, is the home of a hub that is every daemon's only path.
	hub string
	// programs has the program of each workspace that does not use this version.
	programs   map[string]string
	remembered []output
}

func setUpScript(env *testscript.Env) error {
	file := filepath.Join(env.WorkDir, "passphrase")
	env.Setenv("AGENTD_PASSPHRASE_FILE", file)
	env.Setenv("LOOPBACK", loopback())
	env.Setenv("PATIENCE", patience.String())
	env.Setenv("GORACE", os.Getenv("GORACE"))
	s := &script{env: env.Vars, processes: map[string]*process{}, programs: map[string]string{}}
	env.Values[scriptKey{}] = s
	env.Defer(func() {
		var err error
		for _, p := range s.processes {
			err = errors.Join(err, p.terminate())
		}
		if err != nil {
			env.T().Fatal(err)
		}
	})
	return os.WriteFile(file, []byte(passphrase+"\n"), 0o600)
}

// arguments returns agentd's arguments for a COMMAND.
func (s *script) arguments(command []string) []string {
	if command[0] == "agentd" {
		return command[1:]
	}
	return append([]string{"--home", s.MkAbs(command[0])}, command[1:]...)
}

// program returns what runs a COMMAND.
func (s *script) program(command []string) string { return cmp.Or(s.programs[command[0]], "agentd") }

func (s *script) run(want int, command []string) {
	got, err := 0, s.Exec(s.program(command), s.arguments(command)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		s.Check(err)
	}
	if got != want {
		s.Fatalf("the exit status is %d, want %d", got, want)
	}
	if got != 0 && !strings.Contains(s.ReadFile("stderr"), "agentd: ") {
		s.Fatalf("it failed without saying why")
	}
	if slices.Contains(command, "--json") && (got == 0 || got >= 3) {
		_, err := lookUp(s.ReadFile("stdout"), "")
		s.Check(err)
	}
}

func (s *script) exit(args []string) { s.run(s.number(args[0], 10), args[1:]) }

// introduce makes a workspace's name a command.
func (s *script) introduce(name string) {
	s.SetCmd(name, func(_ *testscript.TestScript, negated bool, args []string) {
		if negated {
			s.Fatalf("say which status to expect, with exit")
		}
		s.run(0, append([]string{name}, args...))
	})
}

func (s *script) agent(names []string) {
	layers := protocol.Layers{0, 1, 2, 3}
	if list, ok := strings.CutPrefix(names[0], "-layers="); ok {
		s.Check(json.Unmarshal([]byte("["+list+"]"), &layers))
		names = names[1:]
	}
	for _, name := range names {
		if s.programs[name] == "" {
			s.Check(makeWorkspace(s.MkAbs(name), layers))
		} else {
			s.initReleased(name)
		}
		s.introduce(name)
	}
}

func (s *script) start(args []string) {
	name, flags := args[0], args[1:]
	settings, err := config.Workspace(s.MkAbs(name)).Load()
	s.Check(err)
	if s.hub != "" {
		flags = append(flags, "--no-p2p")
	}
	// The default addresses would start mDNS on the machine's real network.
	if slices.Equal(settings.Listen, config.DefaultListen) && !slices.Contains(flags, "--listen") &&
		!slices.Contains(flags, "--no-p2p") {
		flags = append(flags, "--listen", "/ip4/"+s.Getenv("LOOPBACK")+"/tcp/0")
	}
	s.background(append([]string{name, name, "run"}, flags...))
	conn, err := s.processes[name].connect(s.MkAbs(name))
	s.Check(err)
	s.Check(conn.Close())
	if s.hub != "" {
		s.Check(joinHub(context.Background(), s.hub, s.MkAbs(name)))
	}
	s.introduce(name)
}

func (s *script) pair(args []string) {
	template := "spouse"
	if len(args) > 2 {
		template = args[2]
	}
	s.Check(pair(context.Background(), s.MkAbs(args[0]), s.MkAbs(args[1]), template))
}

func (s *script) couple(names []string) {
	s.agent(names)
	for _, name := range names {
		s.start([]string{name})
	}
	s.pair(names)
}

func (s *script) background(args []string) {
	name := args[0]
	if s.processes[name] != nil {
		s.Fatalf("%s is running already", name)
	}
	cmd := exec.CommandContext(context.Background(), s.program(args[1:]), s.arguments(args[1:])...)
	cmd.Dir, cmd.Env = s.MkAbs("."), s.env
	p, err := spawn(cmd, s.MkAbs(name+".log"))
	s.Check(err)
	s.processes[name] = p
}

func (s *script) end(names []string, how func(*process) error) {
	for _, name := range names {
		p := s.processes[name]
		if p == nil {
			s.Fatalf("%s is not running", name)
		}
		delete(s.processes, name)
		s.Check(how(p))
	}
}

func (s *script) json(checks []string) {
	for _, c := range checks {
		s.Check(check(s.ReadFile("stdout"), c))
	}
}

func (s *script) capture(args []string) {
	value, err := lookUp(s.ReadFile("stdout"), args[1])
	s.Check(err)
	s.Setenv(args[0], value)
}

func (s *script) eventually(args []string) {
	s.Check(poll(func() error {
		s.run(0, args[1:])
		return check(s.ReadFile("stdout"), args[0])
	}))
}

func (s *script) await(args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	s.Check(err)
	s.Check(poll(func() error {
		if text := s.ReadFile(args[1]); !pattern.MatchString(text) {
			return fmt.Errorf("no match in:\n%s", text)
		}
		return nil
	}))
}

func (s *script) write(start string, args []string) {
	times := 1
	if len(args) > 2 {
		times = s.number(args[2], 10)
	}
	s.Check(os.WriteFile(s.MkAbs(args[0]), []byte(start+strings.Repeat(s.unescape(args[1]), times)), 0o600))
}

func (s *script) mode(args []string) {
	for _, file := range args[1:] {
		info, err := os.Stat(s.MkAbs(file))
		s.Check(err)
		if got := int(info.Mode().Perm()); got != s.number(args[0], 8) {
			s.Fatalf("%s has mode %#o", file, got)
		}
	}
}

func (s *script) replace(args []string) {
	pattern, err := regexp.Compile(args[1])
	s.Check(err)
	if !pattern.MatchString(s.Getenv(args[0])) {
		s.Fatalf("no match in %q", s.Getenv(args[0]))
	}
	s.Setenv(
		args[0],
		pattern.ReplaceAllString(s.Getenv(args[0]), s.unescape(strings.ReplaceAll(args[2], `\1`, "${1}"))),
	)
}

func (s *script) number(text string, base int) int {
	n, err := strconv.ParseInt(text, base, 32)
	s.Check(err)
	return int(n)
}

func (s *script) unescape(text string) string {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	s.Check(err)
	return text
}

// check applies a CHECK to a JSON document.
func check(document, c string) error {
	at := strings.IndexAny(c, "=~")
	if at < 0 {
		return fmt.Errorf("%q is neither PATH=VALUE nor PATH~REGEXP", c)
	}
	got, err := lookUp(document, c[:at])
	ok := got == c[at+1:]
	if err == nil && c[at] == '~' {
		ok, err = regexp.MatchString(c[at+1:], got)
	}
	if err == nil && !ok {
		err = fmt.Errorf("want %s, but it is %q", c, got)
	}
	return err
}

// lookUp returns what is at path in a JSON document: a string as it is, and
// anything else as JSON.
func lookUp(document, path string) (string, error) {
	var value any
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		return "", fmt.Errorf("the output is not one JSON value: %w", err)
	}
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		members, _ := value.(map[string]any)
		if list, ok := value.([]any); ok {
			members = map[string]any{"#": len(list)}
			for i, element := range list {
				members[strconv.Itoa(i)] = element
			}
		}
		var ok bool
		if value, ok = members[step]; !ok {
			return "", fmt.Errorf("%s: there is no %q among %v", path, step, slices.Sorted(maps.Keys(members)))
		}
	}
	if text, ok := value.(string); ok {
		return text, nil
	}
	text, err := json.Marshal(value, json.Deterministic(true))
	return string(text), err
}
