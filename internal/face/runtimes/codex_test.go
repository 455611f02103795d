//go:build unix

package runtimes_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/client"
	"agentd/internal/face/runtimes"
)

const codexConfig = ".codex/config.toml"

// newCodexUser has no wall, and a stand-in for bubblewrap.
func newCodexUser(t *testing.T) *user {
	u := newUser(t)
	u.Unprotected = false
	u.check(os.WriteFile(filepath.Join(u.bin, "bwrap"), []byte("#!/bin/sh\n"), 0o700))
	return u
}

// held returns what Inspect says of one runtime.
func (u *user) held(name string) client.Runtime {
	u.Helper()
	all, err := runtimes.Inspect(u.Target)
	u.check(err)
	return all[slices.IndexFunc(all, func(r client.Runtime) bool { return r.Name == name })]
}

// swap edits a file, which must have old in it.
func (u *user) swap(file, old, replacement string) {
	u.Helper()
	text := u.files()[file]
	if !strings.Contains(text, old) {
		u.Fatalf("no %q in %s", old, text)
	}
	u.write(file, strings.Replace(text, old, replacement, 1))
}

// roundTrip checks that connecting holds the agent, is safe to repeat, and can be undone to the byte.
func (u *user) roundTrip(name, file, before string) {
	u.Helper()
	u.write(file, before)
	u.apply(name, false)
	if got := u.held(name); !got.Gated || !got.Sandboxed || len(got.Faults) > 0 {
		u.Errorf("it is %+v with\n%s", got, u.files()[file])
	}
	if again := u.apply(name, false); len(again.Changes) > 0 {
		u.Errorf("a repeat changes %+v", again.Changes)
	}
	u.apply(name, true)
	left := u.files()
	maps.DeleteFunc(left, func(other, text string) bool { return other != file && text == "{}\n" })
	if !maps.Equal(left, map[string]string{file: before}) {
		u.Errorf("left %q, want %q", left, before)
	}
}

func TestCodexSettingsComeBackByteForByte(t *testing.T) {
	for name, before := range map[string]string{
		"empty":         "",
		"comments":      "#:schema x\nmodel = 'm' # why\n\n# servers\n[mcp_servers.other]\ncommand = \"x\"\n\n# end\n",
		"windows":       "\ufeffmodel = 'm'\r\n\r\n[features]\r\nhooks = false\r\n",
		"dotted keys":   "features.codex_hooks = false\nmcp_servers.other.command = 'x'\n[tui]\nx = 1\n",
		"inline tables": "features = { hooks = false, other = true } # mine\nmcp_servers = { other = { command = 'x' } }\n",
		"long values":   "notes = '''\n[features]\nhooks = false\n'''\nlist = [\n  [1],\n  # two\n  [2],\n]\n",
		"older sandbox": "sandbox_mode = \"\"\"\ndanger-full-access\"\"\"\n",
		"own profile":   "default_permissions = 'mine'\n\n[permissions.mine]\nextends = ':workspace'\n",
		"inner first":   "[features.other]\nx = 1\n\n[[hooks.Stop]]\nmatcher = ''\n",
	} {
		t.Run(name, func(t *testing.T) { newCodexUser(t).roundTrip("codex", codexConfig, before) })
	}
}

func TestCodexKeepsWhatItsUserAddsLater(t *testing.T) {
	u := newCodexUser(t)
	u.write(codexConfig, "sandbox_mode = 'read-only'\n")
	u.apply("codex", false)
	if text := u.files()[codexConfig]; !strings.Contains(text, "extends = ':read-only'") {
		t.Errorf("a read-only agent may now write:\n%s", text)
	}
	u.swap(codexConfig, "[features] # agentd\n", "[features] # agentd\nmemories = true\n")
	u.swap(codexConfig, "default_permissions", "sandbox_mode = 'workspace-write'\ndefault_permissions")
	u.apply("codex", true)
	if got, want := u.files()[codexConfig], "sandbox_mode = 'workspace-write'\n\n[features] # agentd\nmemories = true\n"; got != want {
		t.Errorf("left %q, want %q", got, want)
	}
}

func TestCodexIsUpgradedFromAnUntrustedHook(t *testing.T) {
	u := newCodexUser(t)
	u.apply("codex", false)
	released := "[mcp_servers.agentd]\ncommand = %q\nargs = [\"mcp\", \"--home\", %q]\n\n[mcp_servers.agentd.env]\nKEY = 'secret'\n"
	u.write(codexConfig, fmt.Sprintf(released, u.Binary, u.Home))
	if got := u.held("codex"); !got.Connected || got.Gated || got.Sandboxed {
		t.Errorf("before, it is %+v", got)
	}
	u.apply("codex", false)
	if got := u.held("codex"); !got.Gated || !got.Sandboxed {
		t.Errorf("after, it is %+v", got)
	}
	removal := u.apply("codex", true)
	if left := u.files()[codexConfig]; left != "" || strings.Contains(fmt.Sprint(removal.Changes), "secret") {
		t.Errorf("left %q, after %+v", left, removal.Changes)
	}
}

func TestCodexIsInspectedTruly(t *testing.T) {
	admin := func(name, text string) func(*user) {
		return func(u *user) {
			u.check(os.MkdirAll(filepath.Join(u.machine, "etc/codex"), 0o755))
			u.check(os.WriteFile(filepath.Join(u.machine, "etc/codex", name), []byte(text), 0o644))
		}
	}
	swap := func(file, old, replacement string) func(*user) {
		return func(u *user) { u.swap(file, old, replacement) }
	}
	for name, c := range map[string]struct {
		change           func(*user)
		gated, sandboxed bool
		mended           bool // by connecting again
	}{
		"another hook first": {swap(".codex/hooks.json", "[", `[{"hooks": []},`), false, true, true},
		"in the background":  {swap(".codex/hooks.json", `"timeout"`, `"async": true, "timeout"`), false, true, true},
		"a byte-order mark":  {swap(".codex/hooks.json", "{", "\ufeff{"), false, true, false},
		"a comment":          {swap(".codex/hooks.json", "{", "{ // mine"), false, true, false},
		"disabled":           {swap(codexConfig, "trusted_hash", "enabled = false\ntrusted_hash"), false, true, true},
		"feature off":        {swap(codexConfig, "shell_snapshot", "hooks = false\nshell_snapshot"), false, true, true},
		"off by default":     {admin("config.toml", "features.hooks = false"), false, true, false},
		"off for all":        {admin("managed_config.toml", "features.hooks = false"), false, true, false},
		"managed hooks only": {admin("requirements.toml", "allow_managed_hooks_only = true"), false, true, false},
		"other permissions":  {swap(codexConfig, "= 'agentd'", "= ':workspace'"), true, false, true},
		"no longer denied":   {swap(codexConfig, "'deny'", "'read'"), true, false, true},
		"key let through": {func(u *user) {
			const header = "filesystem] # agentd\n"
			u.swap(codexConfig, header, fmt.Sprintf("%s%q = 'read'\n", header, u.Home+"/agent.key"))
		}, true, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			u := newCodexUser(t)
			u.apply("codex", false)
			c.change(u)
			if got := u.held("codex"); got.Gated != c.gated || got.Sandboxed != c.sandboxed || len(got.Faults) != 1 {
				t.Errorf("it is %+v", got)
			}
			if again := u.apply("codex", false); (len(again.Faults) == 0) != c.mended {
				t.Errorf("connecting again leaves %+v", again.Faults)
			}
		})
	}
}

func TestCodexIsRefusedIfAProfileWouldUncoverTheKeys(t *testing.T) {
	u := newCodexUser(t)
	u.write(".codex/bold.config.toml", "sandbox_mode = 'danger-full-access'")
	_, err := u.plan("codex", false)
	exposure, ok := errors.AsType[runtimes.Exposure](err)
	if !ok || !strings.Contains(exposure.Reason, "bold.config.toml") {
		t.Errorf("got %v", err)
	}
}

func TestCodexMachineHookKeepsTheAdministratorsOwn(t *testing.T) {
	for _, before := range []string{
		"# ours\n[features]\nhooks = false\n\n[[hooks.PreToolUse]]\nmatcher = 'Bash'\n\n[[hooks.PreToolUse.hooks]]\ncommand = 'lint'\n",
		"[hooks]\nPreToolUse = [{ matcher = 'Bash', hooks = [{ command = 'lint' }] }]\n",
	} {
		u := newUser(t)
		file := filepath.Join(u.machine, "etc/codex/requirements.toml")
		u.check(os.MkdirAll(filepath.Dir(file), 0o755))
		u.check(os.WriteFile(file, []byte(before), 0o644))
		apply := func(remove bool) string {
			p, err := runtimes.PlanMachineHook("/usr/bin/agentd", remove)
			u.check(err)
			u.check(p.Apply(t.Context()))
			text, _ := os.ReadFile(file)
			return string(text)
		}
		once := apply(false)
		if strings.Count(once, "gate --machine") != 1 || apply(false) != once {
			t.Errorf("the requirements are %s", once)
		}
		if left := apply(true); left != before {
			t.Errorf("left %q, want %q", left, before)
		}
	}
}

func TestCodexKeepsTrustingItsUsersOwnHook(t *testing.T) {
	const hooks = ".codex/hooks.json"
	u := newCodexUser(t)
	record := func(place, hash string) string {
		return fmt.Sprintf("[hooks.state.\"%s/%s:pre_tool_use:%s\"]\ntrusted_hash = '%s'\n", u.home, hooks, place, hash)
	}
	u.write(hooks, `{"hooks": {"PreToolUse": [
		{"hooks": [{"type": "command", "command": "/old/agentd gate --home /old || exit 2"}]},
		{"hooks": [{"type": "command", "command": "lint"}]}, {"hooks": [{"type": "command", "command": "audit"}]}]}}`)
	theirs := record("1:0", "lint") + record("2:0", "audit")
	u.write(codexConfig, record("0:0", "old")+theirs)

	u.apply("codex", false)
	files := u.files()
	inPlace := strings.Index(files[hooks], " gate ") < strings.Index(files[hooks], "lint")
	if !inPlace || !strings.Contains(files[codexConfig], theirs) || !u.held("codex").Gated {
		t.Errorf("with a new line: %s\n%s", files[hooks], files[codexConfig])
	}
	u.apply("codex", true)
	if got, want := u.files()[codexConfig], record("0:0", "lint")+record("1:0", "audit"); got != want {
		t.Errorf("left %q, want %q", got, want)
	}
}

func TestCodexKeepsAValueThatItsUserTightened(t *testing.T) {
	for _, old := range []string{"'agentd'", "':workspace'"} {
		for _, reconnects := range []bool{true, false} {
			u := newCodexUser(t)
			u.write(codexConfig, "sandbox_mode = 'workspace-write'\n")
			u.apply("codex", false)
			u.swap(codexConfig, old, "':read-only'")
			u.swap(codexConfig, "'approve'", "'prompt'")
			if reconnects {
				u.apply("codex", false)
				text := u.files()[codexConfig]
				if !strings.Contains(text, "\nextends = ':read-only'") || strings.Contains(text, "'approve'") {
					t.Errorf("connecting again leaves\n%s", text)
				}
			}
			u.apply("codex", true)
			text := "\n" + u.files()[codexConfig]
			stays := strings.Contains(text, "\ndefault_permissions = ':read-only'")
			if !stays || strings.Contains(text, "\nsandbox_mode") {
				t.Errorf("removing leaves%s", text)
			}
		}
	}
}

func TestCodexStaysReadOnlyIfTheMachineHasItSo(t *testing.T) {
	for _, defaults := range []string{"sandbox_mode = 'read-only'", "default_permissions = ':read-only'"} {
		for own, want := range map[string]string{"": ":read-only", "sandbox_mode = 'workspace-write'": ":workspace"} {
			u := newCodexUser(t)
			u.amend("/etc/codex/config.toml", "{}", defaults)
			u.write(codexConfig, own)
			u.apply("codex", false)
			if text := u.files()[codexConfig]; !strings.Contains(text, "extends = '"+want+"'") {
				t.Errorf("with %s it has\n%s", defaults, text)
			}
		}
	}
}

func TestCodexKeepsItsThread(t *testing.T) {
	u := newCodexUser(t)
	u.check(os.WriteFile(filepath.Join(u.bin, "codex"), []byte("#!/bin/sh\n"), 0o700))
	stored := client.Wake{Name: "codex", Command: []string{"/old/codex", "exec", "resume", "mail", "{text}"}}
	u.NoWake, u.Wakes = false, &client.Wakes{Wakes: []client.Wake{stored}}
	for thread, want := range map[string]string{"": "resume mail ", "other": "resume other "} {
		u.Thread = thread
		p, err := u.plan("codex", false)
		u.check(err)
		if got := p.Changes[len(p.Changes)-1].Detail; !strings.Contains(got, want) {
			t.Errorf("with --thread %q the wake is %s", thread, got)
		}
	}
}
