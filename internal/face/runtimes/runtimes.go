// Package runtimes connects the programs that run agents to a workspace.
//
// [Find] a runtime, have it make a [Plan], which only reads, and then
// [Plan.Apply] that. [Detect] says which runtimes are here.
package runtimes

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentd/protocol"
)

// A Runtime is a program that runs an agent.
type Runtime struct {
	Name  string // as `agentd connect` takes it
	Title string

	aliases []string
	program string
	dir     string // of its settings
	skills  string

	// The runtime's own program writes registry; it is read to see what is left to do.
	registry   string
	servers    []string // the keys that lead to its MCP servers
	register   []string // arguments, which the server's command line follows
	argFlag    string   // goes before each of the server's arguments
	separator  bool     // "--" goes before the server's arguments
	unregister []string

	hook    hook     // or else
	plugin  string   // the directory for the OpenClaw plugin
	wake    []string // a command's arguments, or else
	webhook bool

	advice string
}

// table returns the runtimes, with the paths of the user whose home is given.
func table(home string) []Runtime {
	in := filepath.Join
	claude := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), in(home, ".claude"))
	openclaw := cmp.Or(os.Getenv("OPENCLAW_STATE_DIR"), in(home, ".openclaw"))
	codex := cmp.Or(os.Getenv("CODEX_HOME"), in(home, ".codex"))
	gemini := in(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini")
	return []Runtime{{
		Name: "claude-code", Title: "Claude Code", aliases: []string{"claude", "claudecode"},
		program: "claude", dir: claude, skills: in(claude, "skills"),
		registry: in(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"), servers: []string{"mcpServers"},
		register:   []string{"mcp", "add", "--scope", "user", "--transport", "stdio", "agentd", "--"},
		unregister: []string{"mcp", "remove", "--scope", "user", "agentd"},
		hook:       hook{file: in(claude, "settings.json"), event: "PreToolUse", timeout: 5, onFailure: "block"},
		advice:     "To have it woken by mail, start it with: claude --dangerously-load-development-channels server:agentd",
	}, {
		Name: "openclaw", Title: "OpenClaw", aliases: []string{"open-claw"},
		program: "openclaw", dir: openclaw, skills: in(home, ".agents", "skills"),
		registry: cmp.Or(os.Getenv("OPENCLAW_CONFIG_PATH"), in(openclaw, "openclaw.json")), servers: []string{"mcp", "servers"},
		register: []string{"mcp", "add", "agentd", "--command"}, argFlag: "--arg",
		unregister: []string{"mcp", "unset", "agentd"},
		plugin:     in(openclaw, "extensions", "agentd"),
		webhook:    true,
		advice:     "It loads the plugin when its gateway starts: openclaw gateway restart",
	}, {
		Name: "codex", Title: "Codex CLI", aliases: []string{"codex-cli", "openai-codex"},
		program: "codex", dir: codex, skills: in(home, ".agents", "skills"),
		registry: in(codex, "config.toml"), servers: []string{"mcp_servers"},
		register:   []string{"mcp", "add", "agentd", "--"},
		unregister: []string{"mcp", "remove", "agentd"},
		hook:       hook{file: in(codex, "hooks.json"), event: "PreToolUse", timeout: 5},
		wake:       []string{"queue", "--thread", "{thread}", "--message", "{text}", "--resume"},
		advice:     "Codex skips a new hook until you trust it with /hooks. Wakes go to the thread named {thread}.",
	}, {
		Name: "gemini", Title: "Gemini CLI", aliases: []string{"gemini-cli"},
		program: "gemini", dir: gemini, skills: in(gemini, "skills"),
		registry: in(gemini, "settings.json"), servers: []string{"mcpServers"},
		register: []string{"mcp", "add", "-s", "user", "agentd"}, separator: true,
		unregister: []string{"mcp", "remove", "-s", "user", "agentd"},
		hook:       hook{file: in(gemini, "settings.json"), event: "BeforeTool", timeout: 5000},
		wake:       []string{"-r", "latest", "-p", "{text}"},
		advice:     "A wake continues the latest conversation of the directory in which it was set.",
	}}
}

func all() ([]Runtime, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	return table(home), nil
}

// Names lists the runtimes.
func Names() (names []string) {
	for _, r := range table("") {
		names = append(names, r.Name)
	}
	return names
}

// Find returns this user's runtime of that name, or of a usual other name.
func Find(name string) (Runtime, error) {
	known, err := all()
	if err != nil {
		return Runtime{}, err
	}
	plain := strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(name, "_", " "))), "-")
	for _, r := range known {
		if r.Name == plain || slices.Contains(r.aliases, plain) {
			return r, nil
		}
	}
	return Runtime{}, protocol.Invalid.Errorf("there is no runtime %.64q; name one of: %s", name, strings.Join(Names(), ", "))
}

// A Presence is what there is of one runtime for this user.
type Presence struct {
	Runtime string `json:"runtime"`
	// Installed is set if its program is on PATH, or it has a directory of settings.
	Installed bool `json:"installed"`
	// Hooked is set if it has agentd's hook, for whichever workspace.
	Hooked bool `json:"hooked"`
	// Current is set if that hook runs the given binary on the given workspace.
	Current bool `json:"current"`
	// Problem says why its settings cannot be read.
	Problem string `json:"problem,omitzero"`
}

// Detect looks for every runtime. It runs none of them, and changes nothing.
func Detect(t Target) ([]Presence, error) {
	known, err := all()
	var found []Presence
	for _, r := range known {
		found = append(found, r.presence(t))
	}
	return found, err
}

func (r Runtime) presence(t Target) Presence {
	_, noProgram := exec.LookPath(r.program)
	_, noDir := os.Stat(r.dir)
	found := Presence{Runtime: r.Name, Installed: noProgram == nil || noDir == nil}
	removal, setup := r.newPlan(Options{Target: t, Remove: true}), r.newPlan(Options{Target: t})
	if err := cmp.Or(removal.planHook(), setup.planHook()); err != nil {
		found.Problem = err.Error()
		return found
	}
	found.Hooked, found.Current = len(removal.Changes) > 0, len(setup.Changes) == 0
	return found
}

// Executable returns the path by which a runtime should run this program. The
// one on PATH is preferred, since a package manager's link outlives an upgrade.
func Executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if listed, err := exec.LookPath("agentd"); err == nil {
		a, _ := os.Stat(self)
		if b, _ := os.Stat(listed); os.SameFile(a, b) {
			return listed, nil
		}
	}
	return self, nil
}
