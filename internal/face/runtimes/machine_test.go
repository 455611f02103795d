//go:build unix

package runtimes_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"agentd/internal/edge/config"
	"agentd/internal/face/runtimes"
)

const (
	claudeManaged     = "/etc/claude-code/managed-settings.json"
	codexRequirements = "/etc/codex/requirements.toml"
)

func newWalledUser(t *testing.T) *user {
	needsLinux(t)
	u := newProtectedUser(t)
	u.Home = string(config.WallOf("1234").Shared())
	return u
}

func (u *user) applyMachine(remove bool) *runtimes.Plan {
	u.Helper()
	p, err := runtimes.PlanMachineHook(u.Binary, remove)
	u.check(err)
	u.check(p.Apply(u.Context()))
	return p
}

func (u *user) read(path string) string {
	u.Helper()
	content, err := os.ReadFile(path)
	u.check(err)
	return string(content)
}

func TestTheMachinesHookKeepsAFilesOwner(t *testing.T) {
	u := newWalledUser(t)
	file := u.amend(claudeManaged, "{}", "{}")
	if os.Chown(file, 1234, 5678) != nil {
		t.Skip("only root can give a file away")
	}
	u.applyMachine(false)
	var stat syscall.Stat_t
	u.check(syscall.Stat(file, &stat))
	if stat.Uid != 1234 || stat.Gid != 5678 {
		t.Errorf("it belongs to %d:%d", stat.Uid, stat.Gid)
	}
}

func TestTheMachinesHookYieldsToTheAdministrator(t *testing.T) {
	u := newWalledUser(t)
	const own = `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"agentd gate --home /a || exit 2"}]}]}}`
	managed := u.amend(claudeManaged, "{}", own)
	u.amend(codexRequirements, "{}", "features.hooks = false\n")
	u.apply("codex", false)
	u.applyMachine(false)
	if got := u.reported("codex"); got.Gated || !strings.Contains(fmt.Sprint(got.Faults), "requirements.toml turns") {
		t.Errorf("Codex: %+v", got)
	}
	u.applyMachine(true)
	if got := u.read(managed); got != own {
		t.Errorf("left %s", got)
	}
}

func TestTheMachinesHookIsRemovedEvenIfItWasTuned(t *testing.T) {
	u := newWalledUser(t)
	u.applyMachine(false)
	file := u.amend(codexRequirements, "timeout = 5", "timeout = 9")
	u.applyMachine(true)
	if got := u.read(file); got != "" {
		t.Errorf("left %s", got)
	}
}

func TestABrokenFileOfTheAdministratorsStopsNoOtherRuntime(t *testing.T) {
	u := newWalledUser(t)
	broken := u.amend(claudeManaged, "{}", "{")
	first := u.applyMachine(false).Changes[0]
	if first.State != runtimes.Left || !strings.Contains(first.Reason, broken) {
		t.Errorf("the first change is %+v", first)
	}
	if !strings.Contains(u.read(u.machine+codexRequirements), "gate --machine") {
		t.Error("Codex has no hook")
	}
	if again, err := runtimes.PlanMachineHook(u.Binary, false); err != nil || !again.IsCurrent() {
		t.Errorf("a repeat gives %+v, %v", again, err)
	}
	u.applyMachine(true)
	if got := u.read(u.machine + codexRequirements); got != "" {
		t.Errorf("left %s", got)
	}

	u.amend(claudeManaged, "{", `{"command": "agentd gate --machine || exit 2"`)
	if _, err := runtimes.PlanMachineHook(u.Binary, true); err == nil {
		t.Error("our hook would be left behind")
	}
}

func TestAnotherProgramIsNotTheMachinesHook(t *testing.T) {
	u := newWalledUser(t)
	u.apply("openclaw", false)
	for program, want := range map[string]bool{u.Binary: true, "/bin/true": false} {
		u.write(".openclaw/extensions/agentd/gate.json", fmt.Sprintf(`[%q, "gate", "--machine"]`, program))
		if got := u.reported("openclaw"); got.Gated != want {
			t.Errorf("with %s: %+v", program, got)
		}
	}
}
