package runtimes

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// claude is Claude Code.
type claude struct {
	registry      registry
	hook, managed hook
}

func newClaude(home string) Runtime {
	moved := os.Getenv("CLAUDE_CONFIG_DIR")
	dir := cmp.Or(moved, filepath.Join(home, ".claude"))
	admin := machinePath("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	hookIn := func(file string) hook { return hook{file: file, event: "PreToolUse", timeout: 5, onFailure: "block"} }
	c := claude{
		registry: registry{filepath.Join(cmp.Or(moved, home), ".claude.json"), []string{"mcpServers", "agentd"}},
		hook:     hookIn(filepath.Join(dir, "settings.json")),
		managed:  hookIn(filepath.Join(admin, "managed-settings.json")),
	}
	return Runtime{
		Name: "claude-code", Title: "Claude Code", aliases: []string{"claude", "claudecode"},
		program: "claude", dir: dir, skills: filepath.Join(dir, "skills"), driver: c,
		settings:        []string{c.registry.file, c.hook.file, c.managed.file},
		projectSettings: []string{".claude/settings.json", ".claude/settings.local.json"},
	}
}

func (c claude) plan(p *Plan) error {
	p.Advice = "To have it woken by mail, start it with: claude --dangerously-load-development-channels server:agentd"
	s := p.o.server()
	add := slices.Concat([]string{"mcp", "add", "--scope", "user", "--transport", "stdio", "agentd", "--", s.Command}, s.Args)
	return inOrder(
		func() error { return p.planHook(c.hook) },
		p.planSkills,
		func() error {
			return p.planServer(c.registry, add, []string{"mcp", "remove", "--scope", "user", "agentd"})
		},
	)
}

func (c claude) planMachine(p *Plan) error { return p.planHook(c.managed) }

func (c claude) inspect(t Target, r *report) error {
	var off bool
	serves, serverErr := c.registry.serves(t)
	own, ownErr := c.hook.guards(t)
	locked, lockedErr := c.managed.guards(t)
	r.Connected = serves || own
	if err := cmp.Or(serverErr, ownErr, lockedErr, lookUp(c.hook.file, &off, "disableAllHooks")); err != nil {
		return err
	}
	r.Gated, r.Locked = locked || (own && !off), locked
	if !r.Gated {
		r.fault(r.reconnect(), "Claude Code does not run the hook.")
	}
	return nil
}
