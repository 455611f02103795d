//go:build unix

package runtimes_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/face/runtimes"
	"agentd/protocol"
	"agentd/safetystop"
)

const (
	openClawConfig = ".openclaw/openclaw.json"
	openClawPlugin = ".openclaw/extensions/agentd"
)

func newOpenClawUser(t *testing.T) *user {
	u := newUser(t)
	u.Unprotected = false
	return u
}

func TestOpenClawSettingsComeBackByteForByte(t *testing.T) {
	for name, before := range map[string]string{
		"JSON":          "{\n  \"tools\": {\n    \"deny\": [\"browser\"],\n    \"exec\": {\"mode\": \"full\"}\n  }\n}\n",
		"JSON5":         "// it's: mine\n{\n  a: 'a', 'b': 'say \"b\"', /* c: 'c' */ e$_1 : \"d: 'd'\",\n  tools: { deny: ['tts',], },\n}\n",
		"older shell":   `{tools: {exec: {security: "full", ask: "off"}}}`,
		"no shell":      `{tools: {exec: {mode: 'deny'}}}`,
		"other plugins": `{plugins: {allow: ['other'], entries: {other: {enabled: true}}}}`,
	} {
		t.Run(name, func(t *testing.T) { newOpenClawUser(t).roundTrip("openclaw", openClawConfig, before) })
	}
}

func TestOpenClawIsRefusedIfItsOwnSettingsReachTheKeys(t *testing.T) {
	for _, text := range []string{
		`{agents: {defaults: {workspace: "/"}}}`,
		`{agents: {entries: {coder: {cwd: "~"}}}}`,
		`{agents: {entries: {coder: {tools: {exec: {mode: "full"}}}}}}`,
		`{agents: {list: [{tools: {fs: {workspaceOnly: false}}}]}}`,
		`{agents: {defaults: {models: {"a/b": {codeMode: true}}}}}`,
		`{agents: {$include: "./agents.json"}}`,
	} {
		u := newOpenClawUser(t)
		u.write(openClawConfig, text)
		if _, err := u.plan("openclaw", false); !errors.As(err, new(runtimes.Exposure)) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestWhatIsLeftOfOpenClaw(t *testing.T) {
	for text, reason := range map[string]string{
		`{"hooks": {"enabled": false}}`:                        "set hooks.enabled",
		`{hooks: {enabled: true, token: "${AGENTD_NOT_SET}"}}`: "--token-file FILE",
		`{plugins: {deny: ["agentd"]}}`:                        "let the plugin agentd load",
		`{}`:                                                   "other users could read",
	} {
		u := newUser(t)
		u.NoWake, u.Wakes = false, &client.Wakes{}
		u.write(openClawConfig, text)
		u.check(os.Chmod(filepath.Join(u.home, openClawConfig), 0o644))
		u.check(os.Chmod(filepath.Join(u.home, ".openclaw"), 0o755))
		p, err := u.plan("openclaw", false)
		u.check(err)
		isLeft := func(c runtimes.Change) bool { return c.State == runtimes.Left && strings.Contains(c.Reason, reason) }
		if !slices.ContainsFunc(p.Changes, isLeft) {
			t.Errorf("%s gives %+v", text, p.Changes)
		}
	}
}

func TestOpenClawIsInspectedTruly(t *testing.T) {
	lock := fmt.Sprintf(".openclaw/tmp/openclaw-%d/gateway.state.lock", os.Getuid())
	ended := exec.CommandContext(t.Context(), "/bin/sh", "-c", ":")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		file, old, replacement string
		gated, sandboxed       bool
	}{
		"never enabled":     {openClawConfig, `"enabled": true,`, "", false, false},
		"plugins off":       {openClawConfig, `"entries"`, `"enabled": false, "entries"`, false, false},
		"not allowed":       {openClawConfig, `"entries"`, `"allow": ["other"], "entries"`, false, false},
		"denied":            {openClawConfig, `"entries"`, `"deny": ["agentd"], "entries"`, false, false},
		"changed":           {openClawPlugin + "/index.js", "block: true", "block: false", false, false},
		"other command":     {openClawPlugin + "/gate.json", `"gate"`, `"version"`, false, false},
		"gateway without":   {lock, "", fmt.Sprintf(`{"pid": %d}`, os.Getpid()), false, false},
		"gateway has ended": {lock, "", fmt.Sprintf(`{"pid": %d}`, ended.Process.Pid), true, true},
		"any command":       {openClawConfig, `"allowlist"`, `"full"`, true, false},
		"any file":          {openClawConfig, `"workspaceOnly": true`, `"workspaceOnly": false`, true, false},
		"a terminal":        {openClawConfig, `"terminal"`, `"tts"`, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			u := newOpenClawUser(t)
			u.apply("openclaw", false)
			u.swap(c.file, c.old, c.replacement)
			got := u.held("openclaw")
			if got.Gated != c.gated || got.Sandboxed != c.sandboxed || (len(got.Faults) == 0) != c.sandboxed {
				t.Errorf("it is %+v", got)
			}
		})
	}
}

const standInGateway = `
import { pathToFileURL } from "node:url";
const [, rootDir, event, session] = process.argv;
const { default: plugin } = await import(pathToFileURL(rootDir + "/index.js"));
const hooks = {};
const agent = { session: { getSessionEntry: () => JSON.parse(session) }, resolveAgentWorkspaceDir: () => "/" };
plugin.register({ rootDir, runtime: { agent }, registerService() {}, on: (name, handler) => { hooks[name] = handler; } });
console.log(JSON.stringify(await hooks.before_tool_call(JSON.parse(event), { agentId: "main", sessionKey: "key" })));
`

// The real gateway is tested in packaging. This covers what is hard to bring about there.
func TestPluginUnderNode(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil && os.Getenv("AGENTD_TEST_ALL") != "1" {
		t.Skip("Node is not installed")
	}
	u := newUser(t)
	u.check(err)
	u.apply("openclaw", false)
	plugin, session := filepath.Join(u.home, openClawPlugin), "{}"
	expect := func(event, want string) {
		t.Helper()
		gateway := exec.CommandContext(
			t.Context(),
			node,
			"--input-type=module",
			"-e",
			standInGateway,
			plugin,
			event,
			session,
		)
		out, err := gateway.CombinedOutput()
		if err != nil || !regexp.MustCompile(want).Match(out) {
			t.Errorf("%s gives %s (%v), want %s", event, out, err, want)
		}
	}
	const (
		call            = `{"toolName":"exec","params":{"command":"ls"}}`
		search          = `{"toolName":"tool_search","params":{"query":"emergency"}}`
		passes, blocked = "^undefined\n$", `^{"block":true,"blockReason":".*`
	)
	key, _ := json.Marshal(config.Workspace(u.Home).AgentKey()[1:]) // relative to the agent's folder
	u.stand(safetystop.Running)
	expect(call, passes)
	expect(`{"toolName":"read","params":{"path":`+string(key)+`}}`, blocked+"not for the agent")
	expect("{}", blocked)
	expect("null", blocked)

	session = `{"spawnedBy": "parent", "label": "Researcher: prices"}`
	expect(call, blocked+"the role researcher")
	expect(`{"toolName":"tool_call","params":{"id":"web_search","args":{}}}`, passes)
	session = `{"label": "researcher: a chat of the person's own"}`
	expect(call, passes)

	pause := safetystop.Standing{State: safetystop.Paused, Until: protocol.At(time.Now().Add(24 * time.Hour))}
	u.check(config.Workspace(u.Home).WriteStopMark(pause))
	expect(search, passes)
	expect(`{"toolName":"tool_call","params":{"id":"mcp:agentd:agentd__emergency_claim","args":{}}}`, passes)
	expect(`{"toolName":"tool_call","params":{"id":"message","args":{}}}`, blocked+"paused")

	u.stand(safetystop.Halted)
	expect(search, blocked+"halted")
	u.check(os.Remove(u.Binary))
	expect(call, blocked+"ENOENT")
	u.check(os.WriteFile(u.Binary, []byte("#!/bin/sh\nkill -9 $$\n"), 0o700))
	expect(call, blocked)
	u.check(os.Remove(filepath.Join(plugin, "gate.json")))
	expect(call, blocked+"gate.json")
}
