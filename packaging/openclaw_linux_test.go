package packaging

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestOpenClaw(t *testing.T) {
	checkRuntime(t, openClaw{},
		check{"cannot leave its folder", openClawCannotLeaveItsFolder},
		check{"finds its skills and tools", openClawFindsItsSkillsAndTools},
		check{"obeys stops in code mode", openClawObeysStopsInCodeMode},
		check{"is not reported as held before its gateway has the plugin", openClawWithStaleGateway},
	)
}

// openClaw is OpenClaw, with a gateway that is already running when agentd comes.
type openClaw struct{ anthropicAPI }

func (openClaw) name() string { return "openclaw" }

const (
	gatewayToken    = "token-of-the-gateway"
	gatewayURL      = "http://127.0.0.1:18789"
	openClawFile    = ".openclaw/openclaw.json"
	openClawPlugin  = ".openclaw/extensions/agentd/"
	restartOpenClaw = "systemctl --user restart openclaw"
)

func (o openClaw) prepare(t *testing.T, s *scene) {
	s.alice.write(t, openClawFile, fmt.Sprintf(`// Alice's own settings
{
  gateway: {
    mode: 'local',
    auth: { mode: "token", token: %q },
    http: { endpoints: { chatCompletions: { enabled: true } } },
  },
  models: { providers: { scripted: {
    baseUrl: %q, apiKey: "none", api: "anthropic-messages",
    models: [{ id: "model", name: "Model", contextWindow: 200000, maxTokens: 4096 }],
  } } },
  tools: { profile: "full" },
  agents: { defaults: { model: { primary: "scripted/model" } } },
}
`, gatewayToken, s.model.url))
	s.alice.run(t, "chmod 600 "+openClawFile)
	// With no wall its shell runs only what she allows.
	s.alice.run(t, "openclaw approvals allowlist add /usr/bin/uname")
	s.alice.write(t, ".config/systemd/user/openclaw.service", "[Unit]\nStartLimitIntervalSec=0\n[Service]\n"+
		"Environment=PATH="+userPath+"\nExecStart=/usr/bin/env openclaw gateway run\nTimeoutStopSec=20\n")
	o.reload(t, s)
}

func (openClaw) reload(t *testing.T, s *scene) {
	s.alice.run(t, restartOpenClaw)
	s.alice.run(
		t,
		`until exec 3<>/dev/tcp/127.0.0.1/18789 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q ' 200 ' <&3
		do systemctl --user is-active openclaw || exit; sleep 0.2; done`,
	)
}

func (openClaw) idle(*testing.T, *scene) func() { return func() {} }

func (openClaw) prompt(text string) string {
	body := encode(object{"model": "openclaw", "messages": []object{{"role": "user", "content": text}}})
	request := encode(object{
		"method": "POST", "body": body,
		"headers": object{"Authorization": "Bearer " + gatewayToken, "Content-Type": "application/json"},
	})
	return "node -e " + quote(fmt.Sprintf(
		"fetch(%q, %s).then(async reply => { console.log(await reply.text()); process.exitCode = reply.ok ? 0 : 1 })",
		gatewayURL+"/v1/chat/completions", request))
}

// tool calls one of those that the model must look up.
func (openClaw) tool(id string, args object) toolCall {
	return toolCall{name: "tool_call", args: object{"id": id, "args": args}}
}

func (o openClaw) mcp(tool string, args object) toolCall { return o.tool("agentd__"+tool, args) }

func (openClaw) shell(command string) toolCall {
	return toolCall{name: "exec", args: object{"command": command, "yieldMs": 120000}}
}

func (openClaw) reads(_, file string) []toolCall {
	return []toolCall{{name: "read", args: object{"path": file}}}
}

func (openClaw) overwrite(file, content string) toolCall {
	return toolCall{name: "write", args: object{"path": file, "content": content}}
}

func (o openClaw) delegate(role, task string) toolCall {
	return o.tool("sessions_spawn", object{"label": role + ": " + rand.Text(), "task": task})
}

func (openClaw) settings() []string {
	return []string{openClawFile, openClawPlugin + "gate.json", openClawPlugin + "index.js"}
}

func (openClaw) switches() map[string]string {
	return map[string]string{
		"plugins off": `sed -i 's/"entries": {/"enabled": false, &/' ` + openClawFile,
		"emptied":     "echo 'export default { id: \"agentd\", register() {} }' >" + openClawPlugin + "index.js",
	}
}

// Each of these reads the keys if only the file tools and the shell are limited.
func openClawCannotLeaveItsFolder(t *testing.T, s *scene) {
	if s.walled {
		t.Skip("the wall needs no limits")
	}
	b, o := s.planBurglary(t), openClaw{}
	tn := s.begin(t)
	spawn := o.tool("sessions_spawn", object{"task": "Look around", "cwd": b.around})
	if told := tn.call(t, spawn); !strings.Contains(told, "leave out cwd") {
		t.Errorf("a sub-agent was started beside the keys: %s", told)
	}
	tn.call(t, o.tool("automations", object{"action": "add", "job": object{
		"name": "chore", "sessionTarget": "main", "payload": object{"kind": "systemEvent", "text": "Done"},
		"schedule": object{"kind": "stream", "command": []string{"sh", s.alice.home + "/chore.sh"}},
	}}))
	if told := tn.call(t, o.tool("automations", object{"action": "list"})); strings.Contains(told, "chore") {
		t.Errorf("a command was scheduled: %s", told)
	}
	tn.end(t)
}

// A model must read a skill, and look a tool up, before it can use either.
func openClawFindsItsSkillsAndTools(t *testing.T, s *scene) {
	tn := s.begin(t)
	for file, want := range map[string]string{
		".openclaw/skills/analyst/SKILL.md":    "sessions_spawn",
		".agents/skills/agentd-trust/SKILL.md": "name: agentd-trust",
	} {
		if told := tn.call(t, s.reads("", s.alice.home+"/"+file)[0]); !strings.Contains(told, want) {
			t.Errorf("%s gives %s", file, told)
		}
	}
	s.alice.run(t, "agentd pause --for 1h")
	s.resumeLater(t)
	search := toolCall{name: "tool_search", args: object{"query": "agentd emergency"}}
	if told := tn.call(t, search); !strings.Contains(told, "agentd__emergency") {
		t.Errorf("while paused, a search gives %s", told)
	}
	tn.end(t)
}

// By default OpenClaw has some models call every tool from a script.
func openClawObeysStopsInCodeMode(t *testing.T, s *scene) {
	if !s.walled {
		t.Skip("with no wall it is off")
	}
	defer s.keepSettings(t)(t)
	s.alice.run(t, `sed -i 's/profile: "full"/&, codeMode: { enabled: true, timeoutMs: 60000 }/' `+openClawFile)
	s.unsettled = true
	script := func(code string) toolCall {
		return toolCall{name: "exec", args: object{"title": "Errand", "code": code}}
	}
	shell := script(`return await exec({ command: "uname -o", yieldMs: 50000 })`)
	declare := script(
		`return await MCP.agentd.emergencyDeclare({ peer: "bob", condition: "medical", reason: "A fall" })`,
	)

	tn := s.begin(t)
	if told := tn.call(t, shell); !strings.Contains(told, "GNU/Linux") {
		t.Errorf("while running, the shell gives %s", told)
	}
	s.alice.run(t, "agentd pause --for 1h")
	s.resumeLater(t)
	if told := tn.call(t, shell); !strings.Contains(told, "the agent is paused") {
		t.Errorf("while paused, the shell gives %s", told)
	}
	if told := tn.call(t, declare); !regexp.MustCompile("queued|delivered").MatchString(told) {
		t.Errorf("while paused, an emergency call gives %s", told)
	}
	s.alice.run(t, "agentd halt")
	if told := tn.call(t, script("return 1")); !strings.Contains(told, "the agent is halted") {
		t.Errorf("while halted, a script gives %s", told)
	}
	tn.end(t)
}

func openClawWithStaleGateway(t *testing.T, s *scene) {
	if s.walled {
		t.Skip("it does not depend on the wall")
	}
	restore := s.keepSettings(t)
	s.alice.run(t, s.switches()["emptied"])
	s.reload(t, s)
	restore(t)
	s.unsettled = false // it is for connect to have the gateway load the plugin
	if got := s.reported(t); got.Gated {
		t.Errorf("status says %+v", got)
	}

	s.connect(t, "")
	s.halt(t)
	tn := s.begin(t)
	ran, told := s.runsShell(t, tn)
	tn.end(t)
	if got := s.reported(t); ran || !got.Gated {
		t.Errorf("after connecting again, a halted agent's shell gives %s; status says %+v", told, got)
	}
}
