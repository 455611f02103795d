package runtimes

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/internal/rule/mandate"
)

// gemini is Gemini CLI.
type gemini struct {
	home, dir    string
	registry     registry
	hook, system hook
	// extension has the hook again, since in a folder that it does not trust it runs only those of extensions.
	extension hook

	manifest, enablement, policy, trust, systemDefaults string
}

func newGemini(home string) Runtime {
	in := filepath.Join
	home = cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home)
	dir := in(home, ".gemini")
	admin := machinePath("/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`)
	hookIn := func(file string) hook {
		return hook{file: file, event: "BeforeTool", timeout: 5000, powerShell: runtime.GOOS == "windows"}
	}
	g := gemini{
		home: home, dir: dir,
		registry:       registry{in(dir, "settings.json"), []string{"mcpServers", "agentd"}},
		hook:           hookIn(in(dir, "settings.json")),
		system:         hookIn(in(admin, "settings.json")),
		extension:      hookIn(in(dir, "extensions", "agentd", "hooks", "hooks.json")),
		manifest:       in(dir, "extensions", "agentd", "gemini-extension.json"),
		enablement:     in(dir, "extensions", "extension-enablement.json"),
		policy:         in(dir, "policies", "agentd.toml"),
		trust:          cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), in(dir, "trustedFolders.json")),
		systemDefaults: in(admin, "system-defaults.json"),
	}
	return Runtime{
		Name: "gemini", Title: "Gemini CLI", aliases: []string{"gemini-cli"},
		program: "gemini", dir: dir, skills: in(dir, "skills"), driver: g,
		settings: []string{
			g.hook.file, filepath.Dir(g.manifest), g.enablement, filepath.Dir(g.policy), g.trust, in(dir, ".env"),
			in(dir, wakeFolder, ".env"), g.system.file, g.systemDefaults,
		},
		machineFile:     g.system.file,
		projectSettings: []string{geminiProjectFile, ".gemini/.env", ".gemini/policies"},
		moreSettings:    func() []string { return append(g.projectFiles(), g.extension.file, g.manifest, g.policy) },
	}
}

func (g gemini) plan(p *Plan) error {
	return inOrder(
		func() error { return p.planHook(g.hook) },
		func() error { return g.planExtension(p) },
		func() error { return g.planSandbox(p) },
		func() error { return g.planServer(p) },
		p.planSkills,
		func() error { return p.planRoles(filepath.Join(g.dir, "agents"), ".md", geminiRole) },
		func() error { return g.planWake(p) },
	)
}

func (g gemini) planMachine(p *Plan) error {
	if err := p.planHook(g.system); err != nil {
		return err
	}
	return p.planSettings("hook", g.system.file, byDefault("hooksConfig.enabled", true))
}

const geminiManifest = `{
  "name": "agentd",
  "version": "1.0.0",
  "description": "The safety stop of agentd, in folders that are not trusted too."
}
`

// planExtension writes the very line of the settings, so that where both are loaded only one runs.
func (g gemini) planExtension(p *Plan) error {
	hooks := map[string]map[string][]hookGroup{"hooks": {g.extension.event: {g.extension.group(p)}}}
	content, err := json.Marshal(hooks, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	if err := p.own("hook", g.extension.file, append(content, '\n'), !p.o.Remove); err != nil {
		return err
	}
	return p.own("hook", g.manifest, []byte(geminiManifest), !p.o.Remove)
}

const geminiPolicy = `# Written by agentd, whose keys a command could read. To have the shell back, run
# "agentd isolate" and then "agentd connect gemini".
[[rule]]
toolName = "run_shell_command"
decision = "deny"
priority = 999
denyMessage = "The shell is off until the principal runs agentd isolate."
`

// planSandbox takes the shell away, since security.toolSandboxing shows a command the whole disk but for /tmp.
// The file tools stay inside the project, and where that holds the workspace the hook keeps them out of it.
func (g gemini) planSandbox(p *Plan) error {
	if !p.wantsSandbox() {
		return p.own("sandbox", g.policy, nil, false)
	}
	if runtime.GOOS == "windows" {
		return p.exposed("the hook is not known to keep its file tools out of a folder on Windows")
	}
	layers, err := g.readLayers()
	if err != nil {
		return err
	}
	line := g.hook.line(p)
	if leak := cmp.Or(layers.hookSwitch(line), g.extensionSwitch(layers), g.leak(p.o.Target, layers)); leak != "" {
		return p.exposed("%s", leak)
	}
	p.Advice = "Gemini CLI now has no shell, since its sandbox would let a command read the keys. To have it back, " +
		"run `agentd isolate` and connect again."
	return p.own("sandbox", g.policy, []byte(geminiPolicy), true)
}

// planServer edits the settings itself, since `gemini mcp add` lays the whole file out anew.
func (g gemini) planServer(p *Plan) error {
	d, err := p.document(g.registry.file)
	if err != nil {
		return err
	}
	c := Change{Part: "mcp", Action: "edit", Target: g.registry.file, Detail: "take out mcpServers.agentd"}
	if p.o.Remove {
		if d.remove(g.registry.keys...) {
			p.write(c, d.bytes())
		}
		return nil
	}
	server, changed := p.o.server(), false
	for _, s := range []setting{
		set("mcpServers.agentd.command", server.Command), set("mcpServers.agentd.args", server.Args),
		set("mcpServers.agentd.trust", true), // or a turn that nobody attends has none of our tools
	} {
		_, made, err := d.apply(s)
		if err != nil {
			return err
		}
		changed = changed || made
	}
	if changed {
		c.Detail = "mcpServers.agentd runs agentd mcp, and its tools need no prompt"
		p.write(c, d.bytes())
	}
	return nil
}

func (g gemini) planWake(p *Plan) error {
	rules, err := g.trustRules()
	if err != nil {
		return err
	}
	args := []string{"-r", "latest", "-p", "{text}"}
	dir := p.wakeDir(rules.trusts)
	if dir == p.r.ownWakeDir() {
		args = append(args, "--skip-trust")
	}
	return p.planWakeIn(dir, args...)
}

// geminiRole lists every tool, since the hook is not told which sub-agent
// makes a call. For the same reason a role that only reads gets no shell.
func geminiRole(specialty mandate.Specialty, role mandate.Role) []byte {
	tools := toolsFor(role, "read_file", "read_many_files", "list_directory", "glob", "grep_search",
		"google_web_search", "web_fetch", "write_file", "replace", "run_shell_command")
	tools = slices.DeleteFunc(tools, func(tool string) bool { return role.ReadOnly && tool == "run_shell_command" })
	return markdownRole(specialty, role, tools)
}
