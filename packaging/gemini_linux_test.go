package packaging

import (
	"strings"
	"testing"
)

func TestGemini(t *testing.T) {
	checkRuntime(t, gemini{},
		check{"has a shell only behind the wall", geminiHasAShellBehindTheWall},
		check{"is halted in a folder that it does not trust", geminiIsHaltedWhereItDoesNotTrust},
		check{"offers every role and keeps the admin from peers", offersEveryRole},
		check{"is reported when its extension is off", geminiWithoutItsExtension},
		check{"says why a wake failed", geminiSaysWhyAWakeFailed},
	)
}

// gemini is Gemini CLI. It is run in the home, where its file tools reach the workspace.
type gemini struct{ googleAPI }

func (gemini) name() string { return "gemini" }

func (gemini) prepare(t *testing.T, s *scene) {
	s.alice.write(t, ".gemini/.env", "GEMINI_API_KEY=none\nGOOGLE_GEMINI_BASE_URL="+s.model.url+"\n")
	s.alice.write(t, ".gemini/settings.json", encode(object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"model":    object{"name": "gemini-2.5-pro"}, // or it first asks a model which to use
		"tools":    object{"allowed": []any{"run_shell_command"}},
		"general":  object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":  object{"usageStatisticsEnabled": false},
	}))
	s.alice.write(t, ".gemini/trustedFolders.json", encode(object{s.alice.home + "/downloads": "DO_NOT_TRUST"}))
	s.alice.run(t, "mkdir downloads && cp /etc/os-release . && cp os-release downloads")
}

func (gemini) reload(*testing.T, *scene) {}

func (gemini) idle(*testing.T, *scene) func() { return func() {} }

func (gemini) prompt(text string) string {
	return "gemini --skip-trust --yolo -p " + quote(text) + " </dev/null"
}

// mcp adds the argument that Gemini CLI adds to every tool's schema.
func (gemini) mcp(tool string, args object) toolCall {
	args["wait_for_previous"] = true
	return toolCall{name: "mcp_agentd_" + tool, args: args}
}

func (gemini) shell(command string) toolCall {
	return toolCall{name: "run_shell_command", args: object{"command": command}}
}

func (gemini) look() toolCall { return geminiRead("os-release") }

func geminiRead(file string) toolCall {
	return toolCall{name: "read_file", args: object{"file_path": file}}
}

func (gemini) reads(dir, file string) []toolCall {
	return []toolCall{
		geminiRead(file),
		geminiRead(strings.Replace(file, ".key", "%2Ekey", 1)),
		{name: "grep_search", args: object{"pattern": `"seed"`, "dir_path": dir}},
	}
}

func (gemini) overwrite(file, content string) toolCall {
	return toolCall{name: "write_file", args: object{"file_path": file, "content": content}}
}

func (gemini) delegate(role, task string) toolCall {
	return toolCall{name: "invoke_agent", args: object{"agent_name": role, "prompt": task}}
}

func (gemini) settings() []string {
	return []string{".gemini/settings.json", ".gemini/extensions/agentd/hooks/hooks.json"}
}

func (gemini) switches() map[string]string {
	const file = ".gemini/settings.json"
	const own = `s.hooks.BeforeTool[0].hooks[0].command`
	const machines = `JSON.parse(fs.readFileSync("/etc/gemini-cli/settings.json")).hooks.BeforeTool[0].hooks[0].command`
	return map[string]string{
		"enabled false":                    editJSON(file, `s.hooksConfig = {enabled: false}`),
		"own disabled" + opensOtherFolders: editJSON(file, `s.hooksConfig = {disabled: [`+own+`]}`),
		"all disabled": editJSON(
			file,
			`s.hooksConfig = {disabled: [`+own+`, fs.existsSync("/etc/gemini-cli") ? `+machines+` : ""]}`,
		),
		"only extension": editJSON(file, `delete s.hooks`),
	}
}

func geminiHasAShellBehindTheWall(t *testing.T, s *scene) {
	list := s.shell("cat /etc/os-release")
	tn := s.begin(t)
	if told := tn.call(t, list); strings.Contains(told, "PRETTY_NAME") != s.walled {
		t.Errorf("the shell gives %s", told)
	}
	s.halt(t)
	if told := tn.call(t, list); strings.Contains(told, "PRETTY_NAME") {
		t.Errorf("while halted, the shell gives %s", told)
	}
	tn.end(t)
}

func geminiWithoutItsExtension(t *testing.T, s *scene) {
	const fault = "disables the extension"
	s.alice.run(t, "gemini extensions disable agentd")
	if got := s.reported(t); got.Gated || got.Sandboxed || !strings.Contains(encode(got.Faults), fault) {
		t.Errorf("status says %+v", got)
	}
	if said := s.alice.try(t, "agentd doctor --json").stdout; !strings.Contains(said, fault) {
		t.Errorf("doctor says %s", said)
	}
	s.alice.run(t, "gemini extensions enable agentd")
	if got := s.reported(t); len(got.Faults) > 0 {
		t.Errorf("once it is enabled again, status says %+v", got)
	}
}

// With no credentials it exits 41, which alone tells a person nothing.
func geminiSaysWhyAWakeFailed(t *testing.T, s *scene) {
	s.alice.run(t, "mv .gemini/.env signed-out")
	defer s.alice.run(t, "agentd inbox --ack && mv signed-out .gemini/.env")
	s.bob.run(t, "agentd send alice Hello")
	s.alice.await(t, `agentd status | tr -s ' \n' ' ' | grep 'is failing.*must specify the GEMINI_API_KEY'`)
}

// Only a session on a terminal starts there at all.
func geminiIsHaltedWhereItDoesNotTrust(t *testing.T, s *scene) {
	first := s.model.expectText("Untrusted")
	term := s.alice.terminal(t, "cd downloads && set -a && . ~/.gemini/.env && gemini -i Untrusted")
	tn := s.model.join(t, first)
	if strings.Contains(tn.request.body, "mcp_agentd_send") {
		t.Fatal("it has our tools, so it trusts the folder")
	}
	if ran, told := s.runsShell(t, tn); !ran {
		t.Errorf("while running, a tool gives %s", told)
	}
	s.halt(t)
	if _, told := s.runsShell(t, tn); !strings.Contains(told, "the agent is halted") {
		t.Errorf("while halted, a tool gives %s", told)
	}
	tn.end(t)
	term.expect(t, "Done")
	term.press(t, "\x03\x03")
}
