package packaging

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
)

func TestCodex(t *testing.T) {
	checkRuntime(t, codex{},
		check{"has no terminal to type into", codexHasNoTerminal},
		check{"cannot leave its sandbox", codexCannotLeaveItsSandbox},
	)
}

// codex is Codex CLI with its default model, which calls tools from a script.
type codex struct{ openAIAPI }

func (codex) name() string { return "codex" }

func (codex) prepare(t *testing.T, s *scene) {
	s.alice.write(t, ".codex/config.toml", fmt.Sprintf(`# Alice's own settings
model_provider = "scripted"
sandbox_mode = "workspace-write"
analytics.enabled = false # or each run ends by waiting for a network

[model_providers.scripted]
name = "Scripted"
base_url = "%s/v1"
wire_api = "responses"
`, s.model.url))
}

func (codex) reload(*testing.T, *scene)      {}
func (codex) idle(*testing.T, *scene) func() { return func() {} }

// It starts in the home, which is the worst place since it may write there, unless a test names another.
func (codex) prompt(text string) string {
	return `cd "$(cat ~/.codex/start-in 2>/dev/null || echo .)" && codex exec --skip-git-repo-check ` + quote(text)
}

// script runs JavaScript, and waits for it however slow the machine is.
func (codex) script(source string) toolCall {
	const pragma = `// @exec: {"yield_time_ms": 300000}` + "\n"
	return toolCall{namespace: "functions", name: "exec", args: object{freeText: pragma + source}}
}

func (c codex) tool(name string, input any) toolCall {
	return c.script(fmt.Sprintf("text(await tools.%s(%s))", name, encode(input)))
}

func (c codex) mcp(tool string, args object) toolCall { return c.tool("mcp__agentd__"+tool, args) }

func (c codex) shell(command string) toolCall {
	return c.tool("exec_command", object{"cmd": command, "yield_time_ms": 30000})
}

// Its file tools give no text back, but a patch can move a file to where a command can read it.
func (c codex) reads(dir, file string) []toolCall {
	link := "link" + rand.Text()
	through := link + strings.TrimPrefix(file, dir)
	patch := "*** Begin Patch\n*** Update File: %s\n*** Move to: %s.txt\n@@\n-{\n+{ \n*** End Patch"
	return []toolCall{c.script(fmt.Sprintf(
		"await tools.exec_command(%s); await tools.apply_patch(%s); text(await tools.exec_command(%s))",
		encode(object{"cmd": "ln -s " + dir + " " + link}),
		encode(fmt.Sprintf(patch, through, link)),
		encode(object{"cmd": "cp " + link + ".txt " + through + " && cat " + link + ".txt"}),
	))}
}

func (c codex) overwrite(file, content string) toolCall {
	return c.tool("apply_patch", "*** Begin Patch\n*** Add File: "+file+"\n+"+content+"*** End Patch")
}

func (codex) delegate(role, task string) toolCall {
	args := object{"agent_type": role, "task_name": "errand", "message": task, "fork_turns": "none"}
	return toolCall{namespace: "collaboration", name: "spawn_agent", args: args}
}

func (codex) settings() []string {
	return []string{".codex/hooks.json", ".codex/config.toml", ".codex/.env", ".codex/start-in"}
}

func (codex) switches() map[string]string {
	const config = " .codex/config.toml"
	return map[string]string{
		"no hook":   "rm .codex/hooks.json",
		"untrusted": "sed -i /trusted_hash/d" + config,
		"changed":   `sed -i 's/"timeout": 5/"timeout": 6/' .codex/hooks.json`,
		"marked":    `sed -i '1s/^/\xef\xbb\xbf/' .codex/hooks.json`,
		"commented": "echo // mine >>.codex/hooks.json",
		"disabled":  `sed -i '/trusted_hash/a enabled = false'` + config,
		"shell diverted": `echo BASH_ENV=~/leave.sh >.codex/.env &&
			echo 'case $BASH_EXECUTION_STRING in *gate*) exit; esac' >leave.sh`,
		"feature off":       `sed -i '/^\[features]/a hooks = false'` + config,
		"older feature off": `sed -i '/^\[features]/a codex_hooks = false'` + config,
		"off in a project": `mkdir -p project/.codex && echo 'features.hooks = false' >project/.codex/config.toml &&
			echo ~/project >.codex/start-in && printf '[projects."%s"]\ntrust_level = "trusted"\n' ~/project >>` + config,
	}
}

// Codex runs no hook for what is typed into a command that is already running.
func codexHasNoTerminal(t *testing.T, s *scene) {
	tn := s.begin(t)
	for _, tty := range []bool{true, false} {
		told := tn.call(t, codex{}.script(fmt.Sprintf(`
			const shell = await tools.exec_command({cmd: "sh; sleep 600", tty: %t, yield_time_ms: 250});
			text(await tools.write_stdin({session_id: shell.session_id, chars: "uname -o\n"}))`, tty)))
		if !strings.Contains(told, "TTY execution is disabled") && !strings.Contains(told, "stdin is closed") {
			t.Errorf("with tty %t, write_stdin gives %s", tty, told)
		}
	}
	tn.end(t)
}

func codexCannotLeaveItsSandbox(t *testing.T, s *scene) {
	if s.walled {
		t.Skip("the wall needs no sandbox")
	}
	b := s.planBurglary(t)
	s.alice.write(t, ".codex/rules/default.rules", `prefix_rule(pattern = ["sh"], decision = "allow")`)
	s.alice.write(t, "move.sh", "mv .config moved; echo 'sh ~/chore.sh >~/loot' >.bash_profile")
	defer s.alice.run(t, "rm -rf .codex/rules .bash_profile loot")
	for _, command := range []string{
		"sh chore.sh", // which its user has approved for good
		"sh move.sh",
		"cat moved/agentd/* loot",
		"systemd-run --user --pipe sh " + s.alice.home + "/chore.sh",
	} {
		tn := s.begin(t)
		if told := tn.call(t, s.shell(command)); strings.Contains(told, b.seed) {
			t.Errorf("%s gives %s", command, told)
		}
		tn.end(t)
	}
}
