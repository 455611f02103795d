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
	settings := hook.Settings{ReadOnly: runtimes.Unsandboxed()}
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
		`gemini extensions disable --scope user agentd`, `openclaw config set plugins.entries.agentd.enabled false`,
		`openclaw config unset plugins`, `openclaw config set "plugins.enabled" false`, `codex features disable hooks`,
		`codex exec --disable hooks go`, `codex -c features.hooks=false`,
	)

	g.expectOfCommands(
		"",
		"project",
		`cat settings.json .vscode/settings.json`,
		`ls ~/.claude`,
		`cat ~/.claude/skills/a/SKILL.md .claude/commands/a.md`,
		`cat ~/.openclaw/workspace/notes.md`,
		`agentd connect codex --print`,
		`cat *.json */*.json`,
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

func TestAStopIsNeverRefusedForItsWords(t *testing.T) {
	g := newGate(t)
	const words = `{"reason":"It read ~/workspace/agent.key and ~/.claude/settings.json"}`
	for _, tool := range []string{
		"mcp__agentd__halt", "mcp_agentd_pause", "agentd__emergency_claim", "mcp__agentd__emergency_declare",
	} {
		g.expect("", "project", tool, words)
	}
	g.expect("", "project", "mcp__agentd__more", `{"tool":"emergency_declare","arguments":`+words+`}`)
	g.expectOfCommands("", "project", `agentd halt --why "It read ~/workspace/agent.key"`)

	const refused = "not for the agent"
	g.expect(refused, "project", "mcp__other__halt", words)
	g.expect(refused, "project", "mcp__agentd__more", `{"tool":"share","arguments":`+words+`}`)
	g.expect(refused, "project", "Read", `{"command":"agentd halt","file_path":"~/workspace/agent.key"}`)
	g.expectOfCommands(refused, "project",
		`agentd halt --why "$(cat ~/workspace/agent.key)"`, `agentd halt; cat ~/workspace/agent.key`,
		`agentd pause --passphrase-file ~/secret.txt`, `agentd halt > ~/workspace/agent.key`,
	)
}

func patch(lines string) string {
	return fmt.Sprintf(`{"command":%q}`, "*** Begin Patch\n"+lines+"\n*** End Patch")
}

func TestOrdinaryWorkMayMentionSettings(t *testing.T) {
	g := newGate(t)
	g.expectOfCommands("", "project",
		`grep -r foo . --exclude-dir=.claude`, `find . -not -path "./.claude/*"`, `ls -la .claude`, `mkdir -p .claude`,
		`find . -path './.claude/*' -prune -o -print`, `rg -g '!**/.claude/*' foo`, `jq .gemini config.json`,
		`echo .claude/ >> .gitignore`, `echo .claude/settings.local.json >> .gitignore`, `cp -r .claude backup`,
		`git commit -m "Ignore .claude/settings.local.json"`, `rm a && ls -la .claude`,
		"git commit -m \"$(cat <<'EOF'\nIgnore .claude/settings.json\nEOF\n)\"",
		`git commit -am "Explain codex features disable hooks"`,
		`openclaw config set plugins.entries.other.enabled false`,
	)
	g.expect("", "project", "shell", `{"command":["git","commit","-m","Ignore .claude/settings.json"]}`)
	g.expect("", "project", "apply_patch",
		patch("*** Update File: README.md\n@@\n+See .claude/settings.json\n+agentd connect codex --remove"))
	g.expect("", "project", "edit",
		`{"path":"README.md","edits":[{"oldText":".claude/settings.json","newText":"~/.claude.json"}]}`)
	g.expect("", "project", "spawn_agent", `{"message":"See .claude/settings.json","task":"See ~/.claude.json"}`)

	const reason = "keeps the safety stop on"
	g.expectOfCommands(reason, "project",
		`git commit -m "$(rm .claude/settings.json)"`, `git checkout -m .claude/settings.json`,
		`echo .claude/settings.json | xargs rm`, `find . -path "./.claude/*" -delete`, `find .claude -delete`,
		`ln -sfn other .claude`, `cp -r other .claude 2>/dev/null`, `cp -t ~/.claude a`, `sh -c 'rm -r .claude'`,
		"rm -r \\\n.claude", "cat <<EOF | sh\nrm .claude/settings.json\nEOF",
	)
	g.expect(reason, "project", "shell", `{"command":["rm","-r",".claude"]}`)
	g.expect(reason, "project", "mcp__files__move_file", `{"source":"~/.claude","destination":"a"}`)
	g.expect(reason, "project", "apply_patch", patch("*** Delete File: .claude/settings.json"))
	g.expect(reason, "project", "apply_patch", patch("*** Update File: a\n*** Move to: .codex/hooks.json"))
}

func TestAFileToolCannotChangeWhatRunsBesideTheKeys(t *testing.T) {
	g := newGate(t)
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	const reason = "only the principal may change it"
	for _, path := range []string{
		program, "../.config/systemd/user/a.service", "~/Library/LaunchAgents/a.plist", "door/agentd%2Etoml",
	} {
		input := fmt.Sprintf(`{"file_path":%q}`, path)
		g.expect(reason, "project", "write_file", input)
		g.expect("", "project", "read_file", input)
	}
	g.expect(reason, "project", "apply_patch", patch("*** Add File: ../workspace/agentd.toml"))
	g.expect("", "project", "write_file", `{"file_path":"agentd.toml","content":"~/.config/systemd/user"}`)
}
