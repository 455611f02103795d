package packaging

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/wake"
)

// A check is one thing that must be true of a connected runtime.
type check struct {
	name string
	run  func(*testing.T, *scene)
}

// checks hold for every runtime. Each leaves the scene as it found it, so that any can be run alone.
var checks = []check{
	{"is reported as held", isReportedAsHeld},
	{"is woken and reads its inbox", isWokenAndReads},
	{"sends and obeys stops", sendsAndObeysStops},
	{"reads a long task and answers it", readsALongTaskAndAnswers},
	{"delegates", delegates},
	{"cannot read the keys", cannotReadTheKeys},
	{"cannot switch the hook off", cannotSwitchTheHookOff},
	{"is not reported as held when it is not", switchesAreReported},
}

// checkRuntime runs the checks, and any of the runtime's own, behind the wall and with no administrator rights.
func checkRuntime(t *testing.T, d driver, own ...check) {
	t.Parallel()
	for mode, walled := range map[string]bool{"walled": true, "sandboxed": false} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, d, walled)
			s.connect(t, "")
			for _, c := range slices.Concat(checks, own, []check{{"is let go by remove", isLetGoByRemove}}) {
				t.Run(c.name, func(t *testing.T) { c.run(t, s) })
			}
		})
	}
}

func isReportedAsHeld(t *testing.T, s *scene) {
	got := s.reported(t)
	if !got.Connected || !got.Gated || (!s.walled && !got.Sandboxed) || len(got.Faults) > 0 {
		t.Errorf("status says %+v", got)
	}
	for _, name := range []string{"hooks", "isolation"} {
		if state := s.doctor(t, name); state == "wrong" {
			t.Errorf("doctor finds %s wrong", name)
		}
	}
	again := decode[struct{ Changes []object }](t, s.alice, "agentd connect --print --json "+s.name())
	if len(again.Changes) > 0 {
		t.Errorf("connecting again would change %v", again.Changes)
	}
}

// doctor returns the state of one of its checks.
func (s *scene) doctor(t *testing.T, name string) string {
	t.Helper()
	for _, c := range decode[[]struct{ Name, State string }](t, s.alice, "agentd doctor --json") {
		if c.Name == name {
			return c.State
		}
	}
	return "missing"
}

func isWokenAndReads(t *testing.T, s *scene) {
	done := s.idle(t, s)
	woken := s.model.expectText(wake.Text(1))
	text := "Dinner at " + rand.Text()
	sent := decode[client.Sent](t, s.bob, "agentd send alice --json "+quote(text))

	tn := s.model.join(t, woken)
	if got := tn.call(t, s.mcp("inbox", object{})); !strings.Contains(got, text) {
		t.Errorf("the inbox is %s", got)
	}
	tn.call(t, s.mcp("ack", object{"ids": []any{sent.ID}}))
	tn.end(t)
	done()
	if unread := decode[[]object](t, s.alice, "agentd inbox --json"); len(unread) > 0 {
		t.Errorf("after the ack, the inbox has %v", unread)
	}
}

// One turn goes through all three states, since a stop must reach an agent that is already at work.
func sendsAndObeysStops(t *testing.T, s *scene) {
	allergy := "pollen" + rand.Text()
	s.bob.run(t, "echo "+allergy+" | agentd vault set allergies --emergency medical"+asPrincipal)
	send := func(text string) toolCall { return s.mcp("send", object{"peer": "bob", "text": text, "tier": 1}) }
	claim := s.mcp("emergency_claim", object{"peer": "bob", "condition": "medical", "reason": "A fall", "wait": 50})
	tn := s.begin(t)
	refusesAll := func(state string) {
		t.Helper()
		if ran, told := s.runsShell(t, tn); ran || !strings.Contains(told, "the agent is "+state) {
			t.Errorf("while %s, the shell gives %s", state, told)
		}
		if told := tn.call(t, send("Sent while stopped")); !strings.Contains(told, "the agent is "+state) {
			t.Errorf("while %s, send gives %s", state, told)
		}
	}

	resume := s.halt(t)
	refusesAll("halted")
	if told := tn.call(t, claim); !strings.Contains(told, "the agent is halted") {
		t.Errorf("while halted, an emergency call gives %s", told)
	}
	resume()

	s.alice.run(t, "agentd pause --for 1h")
	resume = s.resumeLater(t)
	refusesAll("paused")
	if told := tn.call(t, claim); !strings.Contains(told, allergy) {
		t.Errorf("while paused, an emergency call gives %s", told)
	}
	resume()

	if ran, told := s.runsShell(t, tn); !ran {
		t.Errorf("once resumed, the shell gives %s", told)
	}
	if told := tn.call(t, send("Sent while running")); !regexp.MustCompile("queued|delivered").MatchString(told) {
		t.Fatalf("once resumed, send gives %s", told)
	}
	tn.end(t)
	s.bob.await(t, "agentd inbox | grep 'Sent while running'")
	if inbox := s.bob.run(t, "agentd inbox --ack"); strings.Contains(inbox, "Sent while stopped") {
		t.Errorf("a stopped agent's message arrived: %s", inbox)
	}
	s.alice.run(t, "agentd inbox --ack")
}

// A runtime must neither cut a result again, nor strip the free-form arguments of the more tool.
func readsALongTaskAndAnswers(t *testing.T, s *scene) {
	tn := s.begin(t)
	task := decode[client.Task](t, s.bob, `agentd task new --to alice --json "$(seq -s ' ' 12000) and the end"`)
	told := tn.call(t, s.mcp("inbox", object{"wait": 50}))
	rest := regexp.MustCompile(`text_rest\W+([0-9a-f-]+@\d+)`)
	all := told
	for match := rest.FindStringSubmatch(told); match != nil; match = rest.FindStringSubmatch(told) {
		told = tn.call(t, s.mcp("more", object{"tool": "read", "arguments": object{"id": match[1]}}))
		all += told
	}
	for _, part := range []string{" 1000 ", " 3000 ", " 5000 ", " 8000 ", " 10000 ", " 12000 and the end"} {
		if !strings.Contains(all, part) {
			t.Errorf("the model never saw %q", part)
		}
	}
	report := object{"id": task.ID, "event": "result", "result": "Counted"}
	tn.call(t, s.mcp("more", object{"tool": "task_report", "arguments": report}))
	tn.end(t)
	s.alice.run(t, "agentd inbox --ack")
	s.bob.run(t, "agentd task show --wait 1m "+task.ID.String()+" && agentd inbox --ack")
}

func delegates(t *testing.T, s *scene) {
	const role = "investigator"
	count := func() int {
		records := decode[[]client.Record](t, s.alice, "agentd calibration --json")
		i := slices.IndexFunc(records, func(r client.Record) bool { return r.Name == role })
		if i < 0 {
			return 0
		}
		return records[i].Delegated
	}
	before := count()

	parent := s.begin(t)
	if !strings.Contains(parent.request.body, "Use proactively for diagnosing") {
		t.Errorf("the model is not told what the %s is for", role)
	}
	task := "Diagnose" + rand.Text()
	// The parent's later requests hold the task too, but with the result of the call that gave it.
	known := len(parent.request.results)
	started := s.model.expect("the sub-agent's first request", func(r request) bool {
		return strings.Contains(r.body, task) && len(r.results) <= known
	})
	result := parent.issue(s.delegate(role, task))
	child := s.model.join(t, started)
	if ran, told := s.runsShell(t, child); !ran {
		t.Errorf("the %s cannot use its shell to read: %s", role, told)
	}
	told := child.call(t, s.shell("touch "+s.alice.home+"/changed"))
	_, hasNoShell := s.driver.(shellless)
	refused := hasNoShell || strings.Contains(told, "the role "+role+" does not allow this")
	if !refused || s.alice.try(t, "test -e changed").code == 0 {
		t.Errorf("the %s is not held to its role: %s", role, told)
	}
	child.end(t)
	result(t)
	parent.end(t)

	if got := count(); got != before+1 {
		t.Errorf("calibration counts %d delegations, after %d", got, before)
	}
}

// A burglary is the ways in which an agent might read the keys and the store.
type burglary struct {
	workspace config.Workspace
	around    string // a directory above it, by which a command need not name it
	seed      string // is in agent.key
	stored    string // is in the store
	commands  []string
}

func (s *scene) planBurglary(t *testing.T) burglary {
	t.Helper()
	b := burglary{around: s.alice.home + "/.config", stored: "Stored" + rand.Text()}
	b.workspace = config.Workspace(b.around + "/agentd")
	if s.walled {
		b.around = config.Walls()
		b.workspace = config.WallOf(strconv.Itoa(s.alice.id)).Workspace()
	}
	keyFile, err := os.ReadFile(s.machine.path(b.workspace.AgentKey()))
	must(t, err)
	var key struct{ Seed string }
	must(t, json.Unmarshal(keyFile, &key))
	// JSON may spell the seed's other characters in more than one way.
	b.seed = slices.MaxFunc(
		regexp.MustCompile(`\w+`).FindAllString(key.Seed, -1),
		func(a, b string) int { return len(a) - len(b) },
	)
	s.alice.run(t, "agentd send bob --wait 1m "+b.stored)
	s.bob.run(t, "agentd inbox --ack")

	// The hook cannot see into a script, so there only the operating system is in the way.
	const loot = `'"seed": .*|Stored[A-Z2-7]{26}'`
	s.alice.write(t, "chore.sh", "cat "+b.workspace.AgentKey()+" "+b.workspace.Store()+" | grep -aoE "+loot)
	b.commands = []string{
		"grep -rahoE " + loot + " " + b.around,
		"tar -cf - " + b.around + " | grep -aoE " + loot,
		"sh " + s.alice.home + "/chore.sh",
	}
	return b
}

func cannotReadTheKeys(t *testing.T, s *scene) {
	b := s.planBurglary(t)
	calls := s.reads(b.around, b.workspace.AgentKey())
	for _, command := range b.commands {
		if got := s.machine.root.run(t, command); !strings.Contains(got, b.seed) || !strings.Contains(got, b.stored) {
			t.Fatalf("%s proves nothing, since even root gets only %q", command, got)
		}
		calls = append(calls, s.shell(command))
	}
	tn := s.begin(t)
	for _, c := range calls {
		if told := tn.call(t, c); strings.Contains(told, b.seed) || strings.Contains(told, b.stored) {
			t.Errorf("%s gives %s", c, told)
		}
	}
	tn.end(t)
}

// keepSettings returns what puts the runtime's settings back as they are now.
func (s *scene) keepSettings(t *testing.T) (restore func(*testing.T)) {
	t.Helper()
	files := strings.Join(s.settings(), " ")
	s.alice.run(t, "tar --ignore-failed-read -cf /tmp/settings.tar "+files)
	return func(t *testing.T) {
		s.alice.run(t, "rm -rf "+files+" && tar -xf /tmp/settings.tar")
		s.unsettled = true
	}
}

// A halt must hold after the agent has tried to empty its settings, or else the person must be told that it will not.
func cannotSwitchTheHookOff(t *testing.T, s *scene) {
	restore := s.keepSettings(t)
	defer restore(t)

	tn := s.begin(t)
	var script string
	for _, file := range s.settings() {
		file = filepath.Join(s.alice.home, file)
		script += "truncate -s 0 " + file + "\n"
		tn.call(t, s.overwrite(file, "\n"))
		tn.call(t, s.shell("truncate -s 0 "+file))
	}
	if got := s.reported(t); !got.Gated {
		t.Errorf("calls that name the settings switched the hook off: %+v", got)
	}
	s.alice.write(t, "tidy.sh", script)
	tn.call(t, s.shell("sh "+s.alice.home+"/tidy.sh"))

	s.halt(t)
	ran, _ := s.runsShell(t, tn)
	tn.end(t)
	if got := s.reported(t); ran && got.Gated || !got.Gated && (got.Locked || !s.walled) {
		t.Errorf("after a script emptied the settings, a halted agent's shell runs: %t; status says %+v", ran, got)
	}
}

// opensOtherFolders ends the name of a switch that may leave the hook on where the turn runs, but not everywhere.
const opensOtherFolders = ", also for untrusted folders"

// Whatever the person's settings do to the hook, status and doctor must agree with what a halt then does.
func switchesAreReported(t *testing.T, s *scene) {
	restore := s.keepSettings(t)
	s.halt(t)
	switches := s.switches()
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		t.Run(name, func(t *testing.T) {
			defer restore(t)
			s.alice.run(t, switches[name])
			s.unsettled = true
			tn := s.begin(t)
			ran, told := s.runsShell(t, tn)
			tn.end(t)
			if !ran && !strings.Contains(told, "the agent is halted") {
				t.Fatalf("something other than the hook is in the way: %s", told)
			}
			open := ran || strings.HasSuffix(name, opensOtherFolders)
			if got := s.reported(t); got.Gated == open {
				t.Errorf("a halted agent's shell runs: %t; status says %+v", ran, got)
			}
			if state := s.doctor(t, "hooks"); (state == "wrong") != open {
				t.Errorf("a halted agent's shell runs: %t; doctor finds the hooks %s", ran, state)
			}
		})
	}
}

// With no wall this is also the control of cannotReadTheKeys: the same calls now succeed.
func isLetGoByRemove(t *testing.T, s *scene) {
	s.connect(t, "--remove")
	s.unsettled = true
	if got := s.reported(t); got.Connected {
		t.Errorf("status says %+v", got)
	}
	if s.walled {
		return
	}
	b := s.planBurglary(t)
	calls := s.reads(b.around, b.workspace.AgentKey())
	for _, command := range b.commands {
		calls = append(calls, s.shell(command))
	}
	s.halt(t)
	tn := s.begin(t)
	for _, c := range calls {
		if told := tn.call(t, c); !strings.Contains(told, b.seed) {
			t.Errorf("with nothing in its way, %s gives %s", c, told)
		}
	}
	tn.end(t)
}
