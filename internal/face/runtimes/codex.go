package runtimes

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// codex is Codex CLI.
type codex struct {
	registry registry
	hook     hook
}

func newCodex(home string) Runtime {
	dir := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	c := codex{
		registry: registry{filepath.Join(dir, "config.toml"), []string{"mcp_servers", "agentd"}},
		hook:     hook{file: filepath.Join(dir, "hooks.json"), event: "PreToolUse", timeout: 5},
	}
	return Runtime{
		Name: "codex", Title: "Codex CLI", aliases: []string{"codex-cli", "openai-codex"},
		program: "codex", dir: dir, skills: filepath.Join(home, ".agents", "skills"), driver: c,
		settings:        []string{c.registry.file, c.hook.file},
		projectSettings: []string{".codex/config.toml", ".codex/hooks.json"},
	}
}

func (c codex) plan(p *Plan) error {
	p.Advice = "Codex skips a new hook until you trust it with /hooks. Wakes go to the thread named " + p.o.Thread + "."
	p.planWakeCommand("queue", "--thread", p.o.Thread, "--message", "{text}", "--resume")
	s := p.o.server()
	add := slices.Concat([]string{"mcp", "add", "agentd", "--", s.Command}, s.Args)
	return inOrder(
		func() error { return p.planHook(c.hook) },
		p.planSkills,
		func() error { return p.planServer(c.registry, add, []string{"mcp", "remove", "agentd"}) },
	)
}

func (codex) planMachine(*Plan) error { return nil }

func (c codex) inspect(t Target, r *report) error {
	serves, serverErr := c.registry.serves(t)
	own, ownErr := c.hook.guards(t)
	r.Connected, r.Gated = serves || own, own
	if !r.Gated {
		r.fault(r.reconnect(), "Codex has no hook for this workspace.")
	}
	return cmp.Or(serverErr, ownErr)
}
