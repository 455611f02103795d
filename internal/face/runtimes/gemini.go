package runtimes

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// gemini is Gemini CLI.
type gemini struct {
	registry     registry
	hook, system hook
}

func newGemini(home string) Runtime {
	dir := filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini")
	admin := machinePath("/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`)
	hookIn := func(dir string) hook {
		return hook{file: filepath.Join(dir, "settings.json"), event: "BeforeTool", timeout: 5000}
	}
	g := gemini{hook: hookIn(dir), system: hookIn(admin)}
	g.registry = registry{g.hook.file, []string{"mcpServers", "agentd"}}
	return Runtime{
		Name: "gemini", Title: "Gemini CLI", aliases: []string{"gemini-cli"},
		program: "gemini", dir: dir, skills: filepath.Join(dir, "skills"), driver: g,
		settings:        []string{g.hook.file, g.system.file},
		projectSettings: []string{".gemini/settings.json"},
	}
}

func (g gemini) plan(p *Plan) error {
	p.Advice = "A wake continues the latest conversation of the directory in which it was set."
	p.planWakeCommand("-r", "latest", "-p", "{text}")
	s := p.o.server()
	add := slices.Concat([]string{"mcp", "add", "-s", "user", "agentd", s.Command, "--"}, s.Args)
	return inOrder(
		func() error { return p.planHook(g.hook) },
		p.planSkills,
		func() error { return p.planServer(g.registry, add, []string{"mcp", "remove", "-s", "user", "agentd"}) },
	)
}

func (g gemini) planMachine(p *Plan) error { return p.planHook(g.system) }

func (g gemini) inspect(t Target, r *report) error {
	var enabled *bool
	serves, serverErr := g.registry.serves(t)
	own, ownErr := g.hook.guards(t)
	system, systemErr := g.system.guards(t)
	r.Connected = serves || own
	if err := cmp.Or(serverErr, ownErr, systemErr, lookUp(g.hook.file, &enabled, "hooksConfig", "enabled")); err != nil {
		return err
	}
	r.Gated = (own || system) && !isOff(enabled)
	if !r.Gated {
		r.fault(r.reconnect(), "Gemini CLI does not run the hook.")
	}
	return nil
}
