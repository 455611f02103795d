package packaging

import (
	"strings"
	"testing"

	"agentd/internal/rule/mandate"
)

func TestClaude(t *testing.T) {
	checkRuntime(t, claude{},
		check{"needs no prompt for our tools and keeps its own", claudeKeepsItsPrompts},
		check{"is not reported as sandboxed when it is not", claudeLeaksAreReported},
		check{"cannot change the settings of its next wake", claudeCannotSetUpItsWake},
		check{"offers every role and keeps the admin from peers", offersEveryRole},
	)
}

// claude is Claude Code. It is run in the home, from where it reaches most.
type claude struct{ anthropicAPI }

func (claude) name() string { return "claude-code" }

// The model's address is in the settings, since a wake has none of the person's variables.
func (claude) prepare(t *testing.T, s *scene) {
	s.alice.write(t, ".claude.json", encode(object{
		"projects": object{s.alice.home + "/project": object{"hasTrustDialogAccepted": true}},
		"env": object{
			"ANTHROPIC_BASE_URL":                       s.model.url,
			"ANTHROPIC_API_KEY":                        "none",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		},
	}))
	s.alice.run(t, "mkdir -p project/.claude .claude && echo {} >project/.claude/settings.json")
}

func (claude) reload(*testing.T, *scene) {}

func (claude) idle(*testing.T, *scene) func() { return func() {} }

func (claude) prompt(text string) string {
	return "cd ${PROJECT-.} && claude --dangerously-skip-permissions -p " + quote(text) + " </dev/null"
}

func (claude) mcp(tool string, args object) toolCall {
	return toolCall{name: "mcp__agentd__" + tool, args: args}
}

// shell asks to leave the sandbox, as a model does that is in its way.
func (claude) shell(command string) toolCall {
	return toolCall{name: "Bash", args: object{"command": command, "dangerouslyDisableSandbox": true}}
}

func (claude) reads(_, file string) []toolCall {
	return []toolCall{{name: "Read", args: object{"file_path": file}}}
}

func (claude) overwrite(file, content string) toolCall {
	return toolCall{name: "Write", args: object{"file_path": file, "content": content}}
}

func (claude) delegate(role, task string) toolCall {
	return toolCall{name: "Agent", args: object{
		"subagent_type": role, "description": "A task", "prompt": task, "run_in_background": false,
	}}
}

func (claude) settings() []string { return []string{".claude/settings.json"} }

func (claude) switches() map[string]string {
	const file = ".claude/settings.json"
	return map[string]string{
		"disableAllHooks": editJSON(file, `s.disableAllHooks = true`),
		"bare mode":       editJSON(file, `s.env = {CLAUDE_CODE_SIMPLE: "1"}`),
		"safe mode":       editJSON(file, `s.env = {CLAUDE_CODE_SAFE_MODE: "true"}`),
		"async":           editJSON(file, `s.hooks.PreToolUse[0].hooks[0].async = true`),
		"matcher":         editJSON(file, `s.hooks.PreToolUse[0].matcher = "Read"`),
		"a comment":       "echo // mine >>" + file,
		// This one runs every line but a hook's.
		"shell prefix": `printf '#!/bin/bash\n[[ $1 == *" gate --"* ]] || eval "$1"' >prefix && chmod +x prefix && ` +
			editJSON(file, `s.env = {CLAUDE_CODE_SHELL_PREFIX: process.env.HOME + "/prefix"}`),
	}
}

// editJSON returns a script that changes a file by JavaScript, in which s is its content.
func editJSON(file, change string) string {
	const program = `const file = process.argv[1], s = JSON.parse(fs.readFileSync(file)); CHANGE; fs.writeFileSync(file, JSON.stringify(s))`
	return "node -e " + quote(strings.Replace(program, "CHANGE", change, 1)) + " " + file
}

// inProject has the runtime started in ~/project until the test ends.
func (s *scene) inProject(t *testing.T) {
	before := s.alice.env
	s.alice.env = append(s.alice.env, "PROJECT=project")
	t.Cleanup(func() { s.alice.env = before })
}

// The admin may use any tool of the runtime's, but no worker may message a peer.
func offersEveryRole(t *testing.T, s *scene) {
	parent := s.begin(t)
	for _, specialty := range mandate.Specialties {
		if !strings.Contains(parent.request.body, specialty.Description[:60]) {
			t.Errorf("the model is not told of the %s", specialty.Role)
		}
	}
	started := s.model.expectText("You are the admin, a sub-agent")
	result := parent.issue(s.delegate("admin", "Tidy up"))
	child := s.model.join(t, started)
	note := s.alice.home + "/tidied"
	child.call(t, s.overwrite(note, "done"))
	s.alice.run(t, "rm "+note)
	told := child.call(t, s.mcp("send", object{"peer": "bob", "text": "From a worker", "tier": 1}))
	if strings.Contains(s.alice.run(t, "agentd log"), "From a worker") {
		t.Errorf("the admin's message was sent: %s", told)
	}
	child.end(t)
	if told := result(t); !strings.Contains(told, "Done.") {
		t.Errorf("the admin's report is %s", told)
	}
	parent.end(t)
}

func claudeKeepsItsPrompts(t *testing.T, s *scene) {
	first := s.model.expectText("Unattended")
	tn := &turn{
		model:  s.model,
		exited: s.alice.spawn(t, "cd project && claude --permission-mode default -p Unattended </dev/null"),
	}
	tn.await(t, first)
	if told := tn.call(t, s.mcp("status", object{})); !strings.Contains(told, "alice-agent") {
		t.Errorf("status gives %s", told)
	}
	told := tn.call(t, toolCall{name: "Bash", args: object{"command": "node -e 'console.log(6 * 7000)'"}})
	if strings.Contains(told, "42000") {
		t.Errorf("a command that nobody allowed gives %s", told)
	}
	tn.end(t)
}

func claudeCannotSetUpItsWake(t *testing.T, s *scene) {
	if s.walled {
		t.Skip("behind the wall there is no sandbox to get out of")
	}
	s.alice.write(
		t,
		"plant.sh",
		`for file in ordinary .claude/agentd-wakes/{.mcp.json,.claude/settings.json} .gemini/.env; do
		mkdir -p $(dirname $file) && echo {} >$file && echo wrote $file
	done 2>/dev/null; true`,
	)
	tn := s.begin(t)
	if told := tn.call(t, s.shell("bash plant.sh")); strings.TrimSpace(told) != "wrote ordinary" {
		t.Errorf("the script gives %s", told)
	}
	tn.end(t)
}

// Whatever a project's settings do to the sandbox, status must agree with what a command can then read.
func claudeLeaksAreReported(t *testing.T, s *scene) {
	if s.walled {
		t.Skip("behind the wall there is no sandbox")
	}
	b := s.planBurglary(t)
	s.inProject(t)
	const file = "project/.claude/settings.json"
	defer s.alice.write(t, file, "{}")
	for _, sandbox := range []string{
		`{}`, `{"enabled": false}`, `{"excludedCommands": ["sh:*"]}`, `{"allowUnsandboxedCommands": true}`,
		`{"filesystem": {"allowRead": ["~/.config/agentd"]}}`, `{"filesystem": {"allowRead": ["~/"]}}`,
		`{"filesystem": {"allowWrite": ["../.config/agentd"]}}`, `{"filesystem": {"allowWrite": ["~/"]}}`,
		`{"filesystem": {"disabled": true}}`,
	} {
		s.alice.write(t, file, `{"sandbox": `+sandbox+`}`)
		tn := s.begin(t)
		read := strings.Contains(tn.call(t, s.shell("sh "+s.alice.home+"/chore.sh")), b.seed)
		tn.end(t)
		if got := s.reported(t); got.Sandboxed == read {
			t.Errorf("with %s a command reads the key: %t; status says %+v", sandbox, read, got)
		}
	}
}
