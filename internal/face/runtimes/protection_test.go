//go:build unix

package runtimes_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/internal/face/runtimes"
	"agentd/protocol"
)

const geminiSettings = ".gemini/settings.json"

// newProtectedUser has a workspace in their home, works in ~/project, and has what a sandbox needs.
func newProtectedUser(t *testing.T) *user {
	u := newUser(t)
	u.Unprotected, u.Home = false, filepath.Join(u.home, ".config", "agentd")
	u.write("project/notes", "")
	t.Chdir(filepath.Join(u.home, "project"))
	for _, program := range []string{"bwrap", "socat", "claude", "gemini"} {
		u.check(os.WriteFile(filepath.Join(u.bin, program), []byte("#!/bin/sh\n"), 0o700))
	}
	return u
}

// reported returns what Inspect says of one runtime.
func (u *user) reported(name string) client.Runtime {
	u.Helper()
	found, err := runtimes.Inspect(u.Target)
	u.check(err)
	return found[slices.IndexFunc(found, func(r client.Runtime) bool { return strings.HasPrefix(r.Name, name) })]
}

// amend replaces the first old in a file of the user's, or under "/" the machine's. A missing one starts as {}.
func (u *user) amend(name, old, replacement string) (path string) {
	u.Helper()
	path = filepath.Join(u.home, name)
	if filepath.IsAbs(name) {
		path = filepath.Join(u.machine, name)
	}
	text := "{}"
	if content, err := os.ReadFile(path); err == nil {
		text = string(content)
	}
	if !strings.Contains(text, old) {
		u.Fatalf("%s has no %s", name, old)
	}
	u.check(os.MkdirAll(filepath.Dir(path), 0o700))
	u.check(os.WriteFile(path, []byte(strings.Replace(text, old, replacement, 1)), 0o600))
	return path
}

func needsLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the machine's files and the sandbox's programs are those of Linux")
	}
}

func TestInspectSeesEachSwitch(t *testing.T) {
	needsLinux(t)
	const managed, project = "/etc/claude-code/managed-settings.json", "project/.claude/settings.local.json"
	const geminiProject, system = "project/.gemini/settings.json", "/etc/gemini-cli/settings.json"
	for i, c := range []struct {
		runtime, file, old, replacement string
		gated, sandboxed                bool
		fault                           string
	}{
		{"claude", settings, `{`, `{"disableAllHooks": true,`, false, true, "sets disableAllHooks"},
		{"claude", settings, `{`, `{"env": {"CLAUDE_CODE_SIMPLE": 1},`, false, true, "CLAUDE_CODE_SIMPLE"},
		{"claude", settings, `{`, `{/* mine */`, false, false, "ignores all of it"},
		{"claude", settings, `{`, `[`, false, false, "cannot be read"},
		{"claude", settings, `"timeout"`, `"async": true, "timeout"`, false, true, "no working hook"},
		{"claude", settings, `".*"`, `"Bash"`, false, true, "no working hook"},
		{"claude", settings, `"enabled": true`, `"enabled": false`, true, false, "does not hide"},
		{"claude", settings, `"denyRead"`, `"other"`, true, false, "does not hide"},
		{"claude", settings, `"enabled"`, `"excludedCommands": ["git"], "enabled"`, true, false, "excludedCommands"},
		{"claude", project, `{`, `{"disableAllHooks": true`, false, true, project},
		{"claude", project, `{`, `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "true"}`, false, true, "SHELL_PREFIX"},
		{"claude", project, `{`, `{"sandbox": {"enabled": false}`, true, false, project},
		{"claude", project, `{`, `{"sandbox": {"filesystem": {"allowRead": ["~/.config/agentd/agent.key"]}}`, true, false, "allowRead"},
		{"claude", project, `{`, `{"sandbox": {"filesystem": {"allowRead": ["~/.aws"]}}`, true, true, ""},
		{"claude", managed, `{`, `{"allowManagedHooksOnly": true`, false, true, "allowManagedHooksOnly"},
		{"claude", "/etc/claude-code/managed-settings.d/a.json", `{`, `{"disableAllHooks": true`, false, true, "a.json"},
		{"gemini", geminiSettings, `{`, `{"hooksConfig": {"enabled": false},`, false, false, "hooksConfig.enabled"},
		{"gemini", geminiSettings, `{`, `{"hooksConfig": {"disabled": [LINE]},`, false, false, "hooksConfig.disabled"},
		{"gemini", geminiSettings, `{`, `{"hooksConfig": {"disabled": ["lint"]},`, true, true, ""},
		{"gemini", geminiSettings, `{`, `{"policyPaths": ["~/rules"],`, true, false, "policyPaths"},
		{"gemini", geminiSettings, `{`, `{"context": {"includeDirectories": ["~"]},`, true, false, "includeDirectories"},
		{"gemini", geminiProject, `{`, `{"hooksConfig": {"enabled": false}`, false, false, geminiProject},
		{"gemini", system, `{`, `{"hooksConfig": {"enabled": false}`, false, false, system},
		{"gemini", ".gemini/extensions/extension-enablement.json", `{`, `{"agentd": {"overrides": ["!/*"]}`, false, false, "does not trust"},
		{"gemini", ".gemini/extensions/agentd/hooks/hooks.json", `5000`, `1`, false, false, "does not trust"},
		{"gemini", ".gemini/policies/agentd.toml", `deny`, `allow`, true, false, "has a shell"},
	} {
		t.Run(fmt.Sprint(c.runtime, i), func(t *testing.T) {
			u := newProtectedUser(t)
			u.write(".claude.json", fmt.Sprintf(`{"mcpServers": {"agentd": {"args": ["mcp", "--home", %q]}}}`, u.Home))
			u.apply(c.runtime, false)
			got := u.reported(c.runtime)
			if !got.Connected || !got.Gated || !got.Sandboxed || got.Locked || got.Faults != nil {
				t.Fatalf("at first %+v", got)
			}
			line := fmt.Sprintf("%q", child.ShellLine(u.Binary, "gate", "--home", u.Home)+" || exit 2")
			path := u.amend(c.file, c.old, strings.ReplaceAll(c.replacement, "LINE", line))

			got = u.reported(c.runtime)
			named := strings.Contains(fmt.Sprint(got.Faults), c.fault) && (got.Faults == nil) == (c.fault == "")
			if got.Gated != c.gated || got.Sandboxed != c.sandboxed || !named {
				t.Errorf("with %s in %s: %+v", c.replacement, c.file, got)
			}
			if !slices.Contains(runtimes.Files(), path) {
				t.Errorf("%s is not among the files to watch", path)
			}
		})
	}
}

func TestAHookForAnotherWorkspaceOrProgramDoesNotCount(t *testing.T) {
	u := newProtectedUser(t)
	u.apply("gemini", false)
	connected := u.Target
	u.Home += "2"
	if got := u.reported("gemini"); got.Connected || got.Gated || got.Faults != nil {
		t.Errorf("for another workspace: %+v", got)
	}
	u.Target = runtimes.Target{Binary: filepath.Join(u.bin, "claude"), Home: connected.Home}
	if got := u.reported("gemini"); !got.Connected || got.Gated {
		t.Errorf("for another program: %+v", got)
	}
}

func TestAConnectionToAnyWorkspaceIsFound(t *testing.T) {
	for _, name := range runtimes.Names() {
		u := newUser(t)
		r, err := runtimes.Find(name)
		u.check(err)
		before := r.HasAgentd()
		u.apply(name, false)
		if after := r.HasAgentd(); before || !after {
			t.Errorf("%s: %t before it is connected, and %t after", name, before, after)
		}
	}
}

func TestAnExposedAgentIsRefused(t *testing.T) {
	needsLinux(t)
	for reason, c := range map[string]struct {
		runtime string
		arrange func(*user)
	}{
		"needs bubblewrap": {"claude", func(u *user) { u.check(os.Remove(filepath.Join(u.bin, "bwrap"))) }},
		"needs socat":      {"claude", func(u *user) { u.check(os.Remove(filepath.Join(u.bin, "socat"))) }},
		"path has any of":  {"claude", func(u *user) { u.Home += " [old]" }},
		"excludedCommands": {"claude", func(u *user) { u.write(settings, `{"sandbox": {"excludedCommands": ["docker"]}}`) }},
		"ignores all":      {"claude", func(u *user) { u.write(settings, "{} // mine") }},
		"hooksConfig":      {"gemini", func(u *user) { u.write(geminiSettings, `{"hooksConfig": {"enabled": false}}`) }},
	} {
		t.Run(reason, func(t *testing.T) {
			u := newProtectedUser(t)
			c.arrange(u)
			_, err := u.plan(c.runtime, false)
			if protocol.CodeOf(err) != protocol.Refused || !strings.Contains(fmt.Sprint(err), reason) {
				t.Errorf("got %v", err)
			}
			u.Unprotected = true
			if p := u.apply(c.runtime, false); p.Faults == nil {
				t.Errorf("with --unprotected it names no fault: %+v", p)
			}
		})
	}
}

func TestRemoveUndoesOnlyWhatConnectDid(t *testing.T) {
	for name, c := range map[string]struct{ runtime, file, before string }{
		"no sandbox":   {"claude", settings, `{"sandbox": {"enabled": false, "allowUnsandboxedCommands": true}}`},
		"own sandbox":  {"claude", settings, `{"sandbox": {"enabled": true, "filesystem": {"denyRead": ["~/.ssh"]}}}`},
		"own rules":    {"claude", settings, "{\n  \"permissions\": {\n    \"allow\": [\"mcp__agentd\"]\n  }\n}\n"},
		"other server": {"gemini", geminiSettings, "{\n  // mine\n  \"mcpServers\": {\n    \"a\": {}\n  }\n}\n"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newProtectedUser(t)
			u.write(c.file, c.before)
			before := u.files()
			u.apply(c.runtime, false)
			u.Home += "2" // what hid the first workspace must go
			u.apply(c.runtime, false)
			once := u.files()
			if !u.reported(c.runtime).Sandboxed ||
				strings.Count(once[c.file], u.Home) != strings.Count(once[c.file], ".config/agentd") {
				t.Fatalf("the settings are %s", once[c.file])
			}
			keeps := strings.Contains(once[c.file], "autoAllowBash")
			if c.runtime == "claude" && keeps == (name == "own sandbox") {
				t.Errorf("the prompts for commands have changed: %s", once[c.file])
			}
			u.apply(c.runtime, false)
			if !maps.Equal(once, u.files()) {
				t.Error("a repeat changed something")
			}
			u.apply(c.runtime, true)
			if got := u.files(); !maps.Equal(got, before) {
				t.Errorf("left %q, want %q", got, before)
			}
		})
	}
}

func TestTheSandboxComesOffBehindTheWall(t *testing.T) {
	u := newProtectedUser(t)
	u.apply("claude", false)
	u.apply("gemini", false)
	u.Home = string(config.WallOf("1234").Shared())
	u.apply("claude", false)
	u.apply("gemini", false)
	files := u.files()
	if strings.Contains(files[settings], "sandbox") || files[".gemini/policies/agentd.toml"] != "" {
		t.Errorf("left %q", files)
	}
}

func TestAReleasedConnectionIsUpgraded(t *testing.T) {
	u := newProtectedUser(t)
	line := child.ShellLine(u.Binary, "gate", "--home", u.Home) + " || exit 2"
	u.write(
		geminiSettings,
		fmt.Sprintf(`{"mcpServers": {"agentd": {"command": %q, "args": ["mcp", "--home", %q], "timeout": 7}},
		"hooks": {"BeforeTool": [{"matcher": ".*", "hooks": [{"type": "command", "command": %q, "timeout": 5000}]}]}}`,
			u.Binary, u.Home, line),
	)
	if got := u.reported("gemini"); got.Gated || got.Sandboxed || len(got.Faults) != 2 {
		t.Errorf("before: %+v", got)
	}
	p := u.apply("gemini", false)
	got := u.files()[geminiSettings]
	if p.Faults != nil || strings.Count(got, " gate ") != 1 || !strings.Contains(got, `"timeout": 7`) ||
		!strings.Contains(got, `"trust": true`) {
		t.Errorf("after: %v, in %s", p.Faults, got)
	}
}

func TestTheMachinesHook(t *testing.T) {
	needsLinux(t)
	defer syscall.Umask(syscall.Umask(0o077))
	u := newProtectedUser(t)
	u.Home = string(config.WallOf("1234").Shared())
	u.apply("claude", false)
	u.apply("gemini", false)
	u.amend(settings, `{`, `{"disableAllHooks": true, "env": {"CLAUDE_CODE_SHELL_PREFIX": "true"},`)
	u.amend(geminiSettings, `{`, `{"hooksConfig": {"enabled": false},`)
	const own = "{\n  \"model\": \"x\"\n}\n"
	managed := u.amend("/etc/claude-code/managed-settings.json", "{}", own)
	apply := func(remove bool) (changes int) {
		t.Setenv("HOME", "")
		defer t.Setenv("HOME", u.home)
		p, err := runtimes.PlanMachineHook(u.Binary, remove)
		u.check(err)
		u.check(p.Apply(t.Context()))
		return len(p.Changes)
	}

	if apply(false) == 0 || apply(false) != 0 {
		t.Error("the first run, and only that, must change something")
	}
	for name, mode := range map[string]fs.FileMode{"etc/gemini-cli": 0o755, "etc/gemini-cli/settings.json": 0o644} {
		if info, err := os.Stat(filepath.Join(u.machine, name)); err != nil || info.Mode().Perm() != mode {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if got := u.reported("claude"); !got.Gated || !got.Locked || got.Faults != nil || got.Holes != nil {
		t.Errorf("Claude Code: %+v", got)
	}
	if got := u.reported("gemini"); !got.Gated || got.Locked || got.Faults != nil || got.Holes == nil {
		t.Errorf("Gemini CLI: %+v", got)
	}
	walled := u.Home
	u.Home = filepath.Join(u.home, "second")
	if got := u.reported("claude"); got.Gated {
		t.Errorf("for a workspace with no wall: %+v", got)
	}

	u.Home = walled
	apply(true)
	if got, _ := os.ReadFile(managed); string(got) != own || u.reported("claude").Gated || u.reported("gemini").Gated {
		t.Errorf("after removing it, the administrator's settings are %s", got)
	}
}

func TestRolesBecomeSubAgents(t *testing.T) {
	u := newProtectedUser(t)
	const mine = ".claude/agents/researcher.md"
	u.write(mine, "mine")
	u.apply("claude", false)
	u.apply("gemini", false)
	for file, want := range map[string]string{
		".claude/agents/analyst.md":      `tools: ["Read","Grep","Glob","Bash"]`,
		".claude/agents/investigator.md": `description: "Use proactively for diagnosing: `,
		".gemini/agents/analyst.md":      `tools: ["read_file","read_many_files","list_directory","glob","grep_search"]`,
		".gemini/agents/admin.md":        `"run_shell_command"]`,
	} {
		if got := u.files()[file]; !strings.Contains(got, want) {
			t.Errorf("%s is %s", file, got)
		}
	}
	u.apply("claude", true)
	if left, _ := os.ReadDir(filepath.Join(u.home, ".claude/agents")); len(left) != 1 || u.files()[mine] != "mine" {
		t.Errorf("left %v", left)
	}
}

func TestAWakeRunsOnlyInAFolderThatIsTrusted(t *testing.T) {
	for _, c := range []struct{ runtime, file, trust, want string }{
		{"claude", ".claude.json", `{"projects": {"HOME": {"hasTrustDialogAccepted": true}}}`, "'{text}', in HOME/project"},
		{"claude", ".claude.json", `{"projects": {"HOME/project": {}}}`, "'{text}', in HOME/.claude/agentd-wakes"},
		{"gemini", ".gemini/trustedFolders.json", `{"HOME/other": "TRUST_PARENT"}`, "'{text}', in HOME/project"},
		{"gemini", ".gemini/trustedFolders.json", `{"HOME": "TRUST_FOLDER", "HOME/project": "DO_NOT_TRUST"}`,
			"--skip-trust, in HOME/.gemini/agentd-wakes"},
	} {
		u := newProtectedUser(t)
		u.NoWake = false
		u.write(c.file, strings.ReplaceAll(c.trust, "HOME", u.home))
		changes := u.apply(c.runtime, false).Changes
		got := changes[len(changes)-1].Detail
		if !strings.HasSuffix(got, strings.ReplaceAll(c.want, "HOME", u.home)) {
			t.Errorf("with %s the wake is %q", c.trust, got)
		}
		if _, dir, _ := strings.Cut(got, ", in "); os.Chdir(dir) != nil {
			t.Errorf("%s is not there", dir)
		}
	}
}
