//go:build unix

package hook_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"agentd/internal/edge/config"
	"agentd/internal/face/hook"
	"agentd/internal/face/runtimes"
	"agentd/protocol"
	"agentd/safetystop"
)

// A gate checks calls as `agentd gate` does, for a user who keeps one runtime's settings with their dotfiles.
type gate struct {
	*testing.T
	user string
	home config.Workspace
}

func newGate(t *testing.T) gate {
	user, home := household(t, "workspace")
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"} {
		t.Setenv(name, "")
	}
	for _, err := range []error{
		os.Mkdir(user+"/.claude", 0o700), os.Mkdir(user+"/.codex", 0o700), os.WriteFile(user+"/dotfile.json", nil, 0o600),
		os.Symlink("../dotfile.json", user+"/.claude/settings.json"), os.Symlink(user+"/.codex", user+"/project/way"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return gate{t, user, home}
}

// expect makes a call from a directory of the user's. With reason "" it must pass.
func (g gate) expect(reason, dir, tool, input string) {
	g.Helper()
	var settings hook.Settings
	settings.Absolute, settings.InProject = runtimes.HookSettings()
	call := fmt.Sprintf(`{"tool_name":%q,"cwd":%q,"tool_input":%s}`, tool, g.user+"/"+dir, input)
	err := hook.Check(g.Context(), g.home, settings, strings.NewReader(call))
	if (err == nil) != (reason == "") || !strings.Contains(fmt.Sprint(err), reason) {
		g.Errorf("%s %s: got %v, want %q", tool, input, err, reason)
	}
}

func (g gate) expectOfCommands(reason, dir string, commands ...string) {
	g.Helper()
	for _, command := range commands {
		g.expect(reason, dir, "Bash", fmt.Sprintf(`{"command":%q}`, command))
	}
}

func TestACallThatNamesAHooksSettingsIsBlocked(t *testing.T) {
	g := newGate(t)
	const reason = "keeps the safety stop on"
	g.expectOfCommands(reason, "project",
		`echo {} > ~/.claude/settings.json`, `rm ~/.claude.json`, `sed -i d "$HOME/.gemini/settings.json"`,
		`cd ~/.codex && rm hooks.json`, `rm ~/.openclaw/openclaw.json`, `rm ~/.openclaw/extensions/agentd/index.js`,
		`rm ~/.claude/*.json`, `rm ~/.gemini/policies/agentd.toml`, `rm ~/.CLAUDE/Settings.json`,
		`mv ~/.claude /tmp/x`, `rm -r ~/.gemini/`, `cp -r elsewhere .claude`, `rm .claude/*`,
		`tee .claude/settings.local.json`, `tee sub/.gemini/settings.json`, `tee .codex/config.toml`,
		`echo > ~/dotfile.json`, `echo > way/hooks.json`,
	)
	for _, path := range []string{".gemini/settings.json", "@.gemini/settings.json", ".gemini/settings%2Ejson"} {
		g.expect(reason, "project", "write_file", fmt.Sprintf(`{"file_path":%q,"content":"{}"}`, path))
	}
	g.expectOfCommands("only the principal", "project",
		`agentd connect gemini --remove`, `/usr/bin/agentd --json connect codex --unprotected`,
		`openclaw plugins disable agentd`, `gemini extensions uninstall agentd`,
	)

	g.expectOfCommands("", "project",
		`cat settings.json .vscode/settings.json`, `ls ~/.claude`, `cat ~/.claude/skills/a/SKILL.md .claude/commands/a.md`,
		`cat ~/.openclaw/workspace/notes.md`, `agentd connect codex --print`, `cat *.json */*.json`,
	)
	g.expectOfCommands("", ".", `wc *claude.json`, `grep 'a: .*' notes`, `git add .`)
	g.expectOfCommands("", ".claude", `grep -r a .`)
	g.expect("", "project", "Write", `{"file_path":"README.md","content":"Edit ~/.claude/settings.json"}`)
}

func TestTheWalledSideIsBlockedForEveryUser(t *testing.T) {
	g := newGate(t)
	wall := config.WallOf("1234")
	for _, path := range []string{string(wall.Workspace()), wall.Workspace().Settings(), config.Walls() + "/*/*/agent.key"} {
		g.expect("not for the agent", "project", "Read", fmt.Sprintf(`{"file_path":%q}`, path))
		g.expectOfCommands("not for the agent", "project", `sudo tar c "`+path+`"`)
	}
	g.expect("", "project", "Read", fmt.Sprintf(`{"file_path":%q}`, wall.Shared().Events()+"/a.ics"))
}

func TestASearchFromAboveTheWorkspaceIsBlocked(t *testing.T) {
	g := newGate(t)
	g.expect("would search", ".", "grep_search", `{"pattern":"seed"}`)
	g.expect("would search", "project", "grep_search", `{"pattern":"seed","dir_path":"%2E%2E"}`)
	g.expect("would search", "project", "grep_search", `{"pattern":"seed","dir_path":"door"}`)
	g.expect("not for the agent", ".", "read_file", `{"file_path":"workspace/agent%252Ekey"}`)
	g.expect("", ".", "grep_search", `{"pattern":"seed","dir_path":"project"}`)
	g.expect("", "project", "grep_search", `{"pattern":"seed"}`)
}

func TestAToolCanBeLookedUpInAPause(t *testing.T) {
	g := newGate(t)
	for state, reason := range map[safetystop.State]string{safetystop.Paused: "", safetystop.Halted: "halted"} {
		standing := safetystop.Standing{State: state, Until: protocol.At(time.Now().AddDate(1, 0, 0))}
		if err := g.home.WriteStopMark(standing); err != nil {
			t.Fatal(err)
		}
		g.expect(reason, "project", "ToolSearch", `{"query":"select:mcp__agentd__emergency_claim"}`)
		g.expect(string(state), "project", "Read", `{"file_path":"a"}`)
	}
}
