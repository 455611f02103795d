package runtimes

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/internal/rule/mandate"
)

// openClaw is OpenClaw, whose hook is a plugin.
type openClaw struct {
	home, dir string
	registry  registry
	plugin    string // its directory
}

// pluginFiles are the same for every workspace. Beside them, gate.json has the command that the plugin runs.
var pluginFiles = []string{"index.js", "package.json", "openclaw.plugin.json"}

// wayOut are OpenClaw's tools that reach files or programs by another way than its file tools and its shell,
// or that change its settings.
var wayOut = []string{
	"browser", "computer", "dir_fetch", "dir_list", "file_fetch", "file_write", "gateway", "nodes", "openclaw",
	"plugins", "terminal",
}

func newOpenClaw(home string) Runtime {
	dir := cmp.Or(os.Getenv("OPENCLAW_STATE_DIR"), filepath.Join(home, ".openclaw"))
	file := cmp.Or(os.Getenv("OPENCLAW_CONFIG_PATH"), filepath.Join(dir, "openclaw.json"))
	o := openClaw{
		home: home, dir: dir,
		registry: registry{file, []string{"mcp", "servers", "agentd"}},
		plugin:   filepath.Join(dir, "extensions", "agentd"),
	}
	settings := []string{file, o.gateFile(), o.loadedFile()}
	for _, name := range pluginFiles {
		settings = append(settings, filepath.Join(o.plugin, name))
	}
	return Runtime{
		Name: "openclaw", Title: "OpenClaw", aliases: []string{"open-claw"},
		program: "openclaw", dir: dir, skills: filepath.Join(home, ".agents", "skills"), driver: o,
		settings: settings, moreSettings: func() []string { return []string{o.lockFile()} },
	}
}

func (o openClaw) gateFile() string { return filepath.Join(o.plugin, "gate.json") }

func (o openClaw) plan(p *Plan) error {
	settings, err := o.readSettings()
	if err != nil {
		return err
	}
	if err := p.editAsJSON5(o.registry.file); err != nil {
		return err
	}
	// A running gateway takes up each change at once, so its settings never name a plugin that is not there.
	steps := []func() error{
		func() error { return o.planPlugin(p) },
		func() error { return o.planEntries(p) },
		func() error { return o.planPluginLists(p, settings) },
		func() error { return o.planConfinement(p, settings) },
		func() error { return o.planWebhook(p) },
	}
	if p.o.Remove {
		slices.Reverse(steps)
	}
	if err := inOrder(steps...); err != nil {
		return err
	}
	o.planReload(p, settings)
	return inOrder(p.planSkills, func() error {
		return p.planRoles(filepath.Join(o.dir, "skills"), string(filepath.Separator)+"SKILL.md", openClawRole)
	})
}

// OpenClaw has no settings that only an administrator can change.
func (openClaw) planMachine(*Plan) error { return nil }

func (o openClaw) planPlugin(p *Plan) error {
	gate, err := json.Marshal(p.o.gate())
	if err != nil {
		return err
	}
	if err := p.own("hook", o.gateFile(), append(gate, '\n'), !p.o.Remove); err != nil {
		return err
	}
	for _, name := range pluginFiles {
		if err := p.own("hook", filepath.Join(o.plugin, name), pluginFile(name), !p.o.Remove); err != nil {
			return err
		}
	}
	if p.o.Remove {
		return p.own("hook", o.loadedFile(), nil, false)
	}
	return nil
}

func pluginFile(name string) []byte {
	content, _ := embedded.ReadFile("plugin/" + name) // it is part of the program
	return content
}

// planEntries enables the plugin and registers the server. Both entries are wholly ours, whoever wrote them.
func (o openClaw) planEntries(p *Plan) error {
	d, err := p.document(o.registry.file)
	if err != nil {
		return err
	}
	s := p.o.server()
	wanted := []setting{
		set("plugins.entries.agentd.enabled", true),
		set("mcp.servers.agentd.command", s.Command),
		set("mcp.servers.agentd.args", s.Args),
	}
	c := Change{Part: "mcp", Action: "edit", Target: o.registry.file}
	var details []string
	for _, s := range wanted {
		if entry := s.Keys[:3]; p.o.Remove {
			if d.remove(entry...) {
				details = append(details, "take out "+strings.Join(entry, "."))
			}
			continue
		}
		_, changed, err := d.apply(s)
		if err != nil {
			return err
		}
		if changed {
			details = append(details, s.String())
		}
	}
	if c.Detail = strings.Join(details, "\n"); c.Detail != "" {
		p.write(c, d.bytes())
	}
	return nil
}

// planPluginLists admits the plugin to a list of those allowed. What shuts it out on purpose is the user's to undo.
func (o openClaw) planPluginLists(p *Plan, settings openClawSettings) error {
	plugins := settings.Plugins
	if !p.o.Remove && (isOff(plugins.Enabled) || slices.Contains(plugins.Deny, "agentd")) {
		p.leave(Change{Part: "hook", Action: "edit", Target: o.registry.file},
			"a halt will not stop any tool until plugins.enabled and plugins.deny let the plugin agentd load")
	}
	if len(plugins.Allow) == 0 {
		return p.planSettings("hook", o.registry.file)
	}
	return p.planSettings("hook", o.registry.file, listed("plugins.allow", "agentd"))
}

// planConfinement keeps the agent to its own folder. OpenClaw's only sandbox for a shell is a
// container, so its shell is kept to the commands that its user has allowed.
func (o openClaw) planConfinement(p *Plan, settings openClawSettings) error {
	if !p.wantsSandbox() {
		return p.planSettings("sandbox", o.registry.file)
	}
	if leak := o.leak(p.o.Target, settings); leak != "" {
		return p.exposed("%s", leak)
	}
	wanted := []setting{
		set("plugins.entries.agentd.config.confined", true),
		set("tools.fs.workspaceOnly", true),
		set("tools.elevated.enabled", false),
		set("tools.codeMode", false),        // its scripts run in the gateway's own process
		set("cron.triggers.enabled", false), // a trigger runs any command
	}
	// OpenClaw refuses a file that has both the older key and the newer.
	key, policy := "tools.exec.mode", settings.Tools.Exec.Mode
	if exec := settings.Tools.Exec; exec.Security != "" || exec.Ask != "" {
		key, policy = "tools.exec.security", exec.Security
	}
	if !limitsShell(policy) {
		policy = "allowlist"
	}
	wanted = append(wanted, set(key, policy))
	for _, tool := range wayOut {
		wanted = append(wanted, listed("tools.deny", tool))
	}
	p.Advice = "Its shell now runs only what `openclaw approvals allowlist` has, and its file tools stay in its own " +
		"folder. To lift that, run `agentd isolate` and then this again."
	return p.planSettings("sandbox", o.registry.file, wanted...)
}

// planReload has a running gateway load the plugin as it now is, and waits for that.
func (o openClaw) planReload(p *Plan, settings openClawSettings) {
	gateway := o.gateway()
	if p.o.Remove || gateway == 0 || isOff(settings.Plugins.Enabled) ||
		slices.Contains(settings.Plugins.Deny, "agentd") {
		return
	}
	if !o.hasLoaded(gateway, p.wantsSandbox()) {
		p.run("hook", "plugins", "reload", "agentd")
	}
}

// openClawRole is a skill that starts a sub-agent with a label by which the plugin knows its role. An agent of
// its own for each role would make a fleet of the user's one agent, and change how their messages are routed.
func openClawRole(specialty mandate.Specialty, role mandate.Role) []byte {
	description, _ := json.Marshal(specialty.Description) // JSON is YAML too, and a string has no error
	return fmt.Appendf(nil, "---\n%s\nname: %s\ndescription: %s\n---\n\n"+
		"Do not do this work yourself. Call `sessions_spawn` with a `label` that starts with `%[2]s: `, followed by a "+
		"few words for this task. The label holds the sub-agent to its role. Begin its `task` with:\n\n> %[4]s\n",
		roleMark, specialty.Role, description, rolePrompt(role))
}
