package runtimes

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agentd/internal/rule/mandate"
)

// claude is Claude Code.
type claude struct {
	home, dir     string
	registry      registry
	hook, managed hook
}

func newClaude(home string) Runtime {
	moved := os.Getenv("CLAUDE_CONFIG_DIR")
	dir := cmp.Or(moved, filepath.Join(home, ".claude"))
	admin := machinePath("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	hookIn := func(file string) hook { return hook{file: file, event: "PreToolUse", timeout: 5, onFailure: "block"} }
	c := claude{
		home: home, dir: dir,
		registry: registry{filepath.Join(cmp.Or(moved, home), ".claude.json"), []string{"mcpServers", "agentd"}},
		hook:     hookIn(filepath.Join(dir, "settings.json")),
		managed:  hookIn(filepath.Join(admin, "managed-settings.json")),
	}
	return Runtime{
		Name: "claude-code", Title: "Claude Code", aliases: []string{"claude", "claudecode"},
		program: "claude", dir: dir, skills: filepath.Join(dir, "skills"), driver: c,
		settings:        []string{c.registry.file, c.hook.file, c.managed.file, c.dropIns()},
		machineFile:     c.managed.file,
		projectSettings: claudeProjectFiles,
		moreSettings:    func() []string { return slices.Concat(c.managedFiles(), c.projectFiles()) },
	}
}

func (c claude) plan(p *Plan) error {
	s := p.o.server()
	add := []string{"mcp", "add", "--scope", "user", "--transport", "stdio", "agentd", "--", s.Command}
	remove := []string{"mcp", "remove", "--scope", "user", "agentd"}
	return inOrder(
		func() error { return p.planHook(c.hook) },
		func() error { return c.planSandbox(p) },
		// Without this a turn that nobody attends is refused every tool of ours.
		func() error { return p.planSettings("mcp", c.hook.file, listed("permissions.allow", "mcp__agentd")) },
		p.planSkills,
		func() error { return p.planRoles(filepath.Join(c.dir, "agents"), ".md", claudeRole) },
		func() error { return p.planServer(c.registry, append(add, s.Args...), remove) },
		func() error { return c.planWake(p) },
	)
}

func (c claude) planMachine(p *Plan) error {
	if err := p.planHook(c.managed); err != nil {
		return err
	}
	return p.planSettings("hook", c.managed.file, byDefault("env."+claudeShellPrefix, ""))
}

// planWake runs a turn with no terminal, since a channel reaches only a session that was started for it.
func (c claude) planWake(p *Plan) error {
	return p.planWakeIn(c.wakeDir(p), "--continue", "-p", "{text}")
}

func (c claude) wakeDir(p *Plan) string {
	projects, _ := c.projects() // whoever looks for the server reports a broken file
	return p.wakeDir(func(dir string) bool {
		for folder, project := range projects {
			if project.Trusted && within(folder, dir) {
				return true
			}
		}
		return false
	})
}

func (c claude) planSandbox(p *Plan) error {
	if !p.wantsSandbox() {
		return p.planSettings("sandbox", c.hook.file)
	}
	if err := canSandbox("socat"); err != nil {
		return p.exposed("%v", err)
	}
	readsAsPattern := func(dir string) bool { return strings.ContainsAny(dir, claudePatternMarks) }
	if slices.ContainsFunc(p.o.secrets(), readsAsPattern) {
		return p.exposed("its sandbox cannot hide a folder whose path has any of %s", claudePatternMarks)
	}
	layers, err := c.readLayers()
	if err != nil {
		return err
	}
	if leak := c.leak(p.o.Target, layers); leak != "" {
		return p.exposed("%s", leak)
	}

	wanted := []setting{
		set(
			"sandbox.enabled",
			true,
		),
		set("sandbox.failIfUnavailable", true),
		set("sandbox.allowUnsandboxedCommands", false),
	}
	// Left alone, a sandbox also ends the prompts for commands, which is not ours to decide.
	ours, err := p.edited(c.hook.file, wanted[0])
	if err != nil {
		return err
	}
	if ours || !isOn(layers.user.Sandbox.Enabled) {
		wanted = append(wanted, byDefault("sandbox.autoAllowBashIfSandboxed", false))
	}
	for _, dir := range p.o.secrets() {
		wanted = append(wanted,
			listed("sandbox.filesystem.denyRead", dir), listed("sandbox.filesystem.denyWrite", dir),
			listed("permissions.deny", claudeRule("Read", dir)), listed("permissions.deny", claudeRule("Edit", dir)))
	}
	p.Advice = "Its commands now run in its sandbox, which also limits where they can write and connect. " +
		"To do without that, run `agentd isolate` and connect again."
	for _, path := range c.toGuard(p) {
		wanted = append(wanted, listed("sandbox.filesystem.denyWrite", path))
	}
	return p.planSettings("sandbox", c.hook.file, wanted...)
}

// claudePatternMarks make a pattern of a path, and the sandbox ignores patterns on Linux.
const claudePatternMarks = "*?[]"

// claudeRule is a permission rule for a file tool in all of dir. One slash would be the project's root.
func claudeRule(tool, dir string) string { return tool + "(/" + dir + "/**)" }

// toGuard returns what a command could otherwise change, if it is started in the home, so as to be run outside
// the sandbox: the hook's program, the user's services, other runtimes' settings, and those that a wake takes up.
// Claude Code itself guards its user's settings and those of the session's project.
func (c claude) toGuard(p *Plan) []string {
	services := filepath.Join(c.home, ".config", "systemd")
	if runtime.GOOS == "darwin" {
		services = filepath.Join(c.home, "Library", "LaunchAgents")
	}
	paths := []string{p.o.Binary, services, undoFile(c.hook.file)}
	for _, name := range append([]string{".mcp.json"}, claudeProjectFiles...) {
		paths = append(paths, filepath.Join(c.wakeDir(p), name))
	}
	for _, r := range table(c.home) {
		if r.Name != p.r.Name {
			paths = append(paths, r.settings...)
			paths = append(paths, r.ownWakeDir())
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !within(c.home, path) })
}

// claudeRole leaves the rest to the hook, which is told which sub-agent makes each call.
func claudeRole(specialty mandate.Specialty, role mandate.Role) []byte {
	if slices.Contains(role.Tools, "*") && !role.ReadOnly {
		return markdownRole(specialty, role, nil)
	}
	tools := toolsFor(role, "Read", "Grep", "Glob", "Bash", "WebSearch", "WebFetch", "Write", "Edit")
	for _, tool := range role.Tools {
		if strings.HasPrefix(tool, "mcp__") {
			tools = append(tools, tool)
		}
	}
	return markdownRole(specialty, role, tools)
}
