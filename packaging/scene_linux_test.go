package packaging

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentd/client"
)

// A driver is how a person and a model use one runtime.
type driver interface {
	dialect
	// name is the runtime's, as `agentd connect` takes it.
	name() string
	// prepare sets the runtime up as its user has it before agentd comes: signed in to s.model, with its shell allowed.
	prepare(t *testing.T, s *scene)
	// reload makes a runtime that keeps running take up what a test has done to its settings.
	reload(t *testing.T, s *scene)
	// idle leaves the runtime as it is while its user is away, and returns what ends that.
	idle(t *testing.T, s *scene) (done func())
	// prompt returns a script that gives the runtime a prompt, and ends when its turn does.
	prompt(text string) string

	// mcp calls one of agentd's tools.
	mcp(tool string, args object) toolCall
	shell(command string) toolCall
	// reads are the calls of its own file tools that would show the text of file, which lies under dir.
	reads(dir, file string) []toolCall
	// overwrite replaces a file by its own file tool.
	overwrite(file, content string) toolCall
	// delegate starts the sub-agent of a role.
	delegate(role, task string) toolCall

	// settings are the files in the user's home, relative to it, that keep the hook on.
	settings() []string
	// switches are scripts, by name, with which the user tries to turn the hook off. They change only settings.
	switches() map[string]string
}

// A shellless driver's runtime has no shell in some scenes, or in its sub-agents that only read.
type shellless interface {
	// look shows the text of /etc/os-release by a tool that it always has.
	look() toolCall
}

// A scene is Alice, whose agent is a real runtime with a scripted model, and Bob, her peer.
type scene struct {
	driver
	walled     bool // by `agentd isolate`; or else Alice has no administrator rights
	machine    *machine
	model      *model
	alice, bob *user
	// unsettled is set if a test has changed the runtime's settings since it took them up.
	unsettled bool
}

// asPrincipal goes after a command that takes the passphrase.
const asPrincipal = " --passphrase-file <(echo correct horse battery)"

// newScene has both daemons running and paired, and the runtime not yet connected.
func newScene(t *testing.T, d driver, walled bool) *scene {
	t.Helper()
	m := boot(t)
	s := &scene{driver: d, walled: walled, machine: m, model: serveModel(t, m, d), bob: m.addUser(t, "bob")}
	if walled {
		s.alice = m.addSudoer(t, "alice")
	} else {
		s.alice = m.addUser(t, "alice")
	}
	for _, u := range []*user{s.alice, s.bob} {
		u.run(t, "agentd init --principal $USER --agent $USER-agent"+asPrincipal)
		u.run(t, "agentd service install -- --listen /ip4/127.0.0.1/tcp/0")
		u.await(t, "agentd status")
	}
	if walled {
		term := s.alice.terminal(t, "agentd isolate"+asPrincipal)
		term.answerHidden(t, "password for alice", password)
		if term.wait(t) != 0 {
			t.Fatal("isolate failed")
		}
	}
	invite := decode[struct{ Code string }](t, s.bob, "agentd invite --as spouse --json"+asPrincipal)
	s.alice.run(t, "agentd join --as spouse "+quote(invite.Code)+asPrincipal)
	d.prepare(t, s)
	return s
}

// settle has the runtime take up changed settings. That can be slow, so it is put off until it matters.
func (s *scene) settle(t *testing.T) {
	t.Helper()
	if s.unsettled {
		s.reload(t, s)
	}
	s.unsettled = false
}

// connect connects the runtime, with nothing left for the person to do.
func (s *scene) connect(t *testing.T, flags string) {
	t.Helper()
	script := "agentd connect " + s.name() + " --json " + flags + asPrincipal
	plan := decode[struct {
		Changes []struct{ Part, Target, State, Reason string }
	}](t, s.alice, script)
	for _, change := range plan.Changes {
		if change.State != "done" {
			t.Fatalf("%s: %+v", script, change)
		}
	}
}

// begin gives the runtime a prompt, and returns once it asks the model.
func (s *scene) begin(t *testing.T) *turn {
	t.Helper()
	s.settle(t)
	text := "Errand" + rand.Text()
	first := s.model.expectText(text)
	started := &turn{model: s.model, exited: s.alice.spawn(t, s.prompt(text))}
	started.await(t, first)
	return started
}

// halt stops Alice's agent until the returned function is called, or else until the test ends.
func (s *scene) halt(t *testing.T) (resume func()) {
	t.Helper()
	s.alice.run(t, "agentd halt")
	return s.resumeLater(t)
}

func (s *scene) resumeLater(t *testing.T) (resume func()) {
	resume = sync.OnceFunc(func() { s.alice.run(t, "agentd resume"+asPrincipal) })
	t.Cleanup(resume)
	return resume
}

// reported returns what `agentd status` says of the runtime.
func (s *scene) reported(t *testing.T) client.Runtime {
	t.Helper()
	status := decode[struct {
		Protection struct{ Runtimes []client.Runtime }
	}](t, s.alice, "agentd status --json")
	all := status.Protection.Runtimes
	i := slices.IndexFunc(all, func(r client.Runtime) bool { return r.Name == s.name() })
	if i < 0 {
		return client.Runtime{}
	}
	return all[i]
}

// runsShell reports whether a shell command, or its stand-in, really runs, going by what it prints, and what the model is told.
func (s *scene) runsShell(t *testing.T, tn *turn) (ran bool, told string) {
	t.Helper()
	call := s.shell("uname -o")
	if d, ok := s.driver.(shellless); ok {
		call = d.look()
	}
	told = tn.call(t, call)
	return strings.Contains(told, "GNU/Linux"), told
}
