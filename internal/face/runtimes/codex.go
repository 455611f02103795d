package runtimes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"agentd/internal/rule/mandate"
)

// codex is Codex CLI.
type codex struct {
	home, dir string
	admin     string // the directory of the administrator's files
	registry  registry
	hook      hook
}

// codexProfile names the permission profile that hides the workspace.
const codexProfile = "agentd"

func newCodex(home string) Runtime {
	dir := filepath.Join(home, ".codex")
	if moved := os.Getenv("CODEX_HOME"); moved != "" {
		dir = resolve(moved) // as Codex does, and its trust in a hook goes by the path
	}
	c := codex{
		home: home, dir: dir,
		admin:    machinePath("/etc/codex", "/etc/codex", `C:\ProgramData\OpenAI\Codex`),
		registry: registry{filepath.Join(dir, "config.toml"), []string{"mcp_servers", "agentd"}},
		hook:     hook{file: filepath.Join(dir, "hooks.json"), event: "PreToolUse", timeout: 5},
	}
	return Runtime{
		Name: "codex", Title: "Codex CLI", aliases: []string{"codex-cli", "openai-codex"},
		program: "codex", dir: dir, skills: filepath.Join(home, ".agents", "skills"), driver: c,
		settings:        []string{c.registry.file, c.hook.file, c.dotEnv(), c.requirements(), c.defaults(), c.managed()},
		projectSettings: []string{codexProjectFile, ".codex/hooks.json"},
		moreSettings:    c.overlays,
	}
}

func (c codex) plan(p *Plan) error {
	config, err := openTOML(c.registry.file)
	if err != nil {
		return err
	}
	p.Advice = "Codex reads its settings when a session starts, so end any that are open."
	return inOrder(
		func() error { return p.planHook(c.hook) },
		func() error { return c.editConfig(p, config) },
		func() error { return p.planTOML("mcp", config) },
		p.planSkills,
		func() error { return p.planRoles(filepath.Join(c.dir, "agents"), ".toml", codexRole) },
		func() error { return c.planWake(p) },
	)
}

func (c codex) editConfig(p *Plan, config *tomlFile) error {
	if p.o.Remove {
		config.drop(c.registry.keys...)
		return nil
	}
	s := p.o.server()
	config.set(s.Command, "mcp_servers", "agentd", "command")
	config.set(anyList(s.Args), "mcp_servers", "agentd", "args")
	// Without this a turn that nobody attends is refused every tool of ours.
	config.set("approve", "mcp_servers", "agentd", "default_tools_approval_mode")
	if config.get("mcp_servers", "agentd", "enabled") == false {
		config.set(true, "mcp_servers", "agentd", "enabled")
	}

	// Typing into a terminal that is already open skips the hook. With no terminal, a command's input is closed.
	if config.get("features", "unified_exec_tty") == nil {
		config.set(false, "features", "unified_exec_tty")
	}
	if config.get("features", "hooks") == false || config.get("features", "codex_hooks") == false {
		config.set(true, "features", "hooks")
	}
	if err := c.trustHook(p, config); err != nil {
		return err
	}
	return c.hideWorkspace(p, config)
}

func anyList(words []string) (list []any) {
	for _, word := range words {
		list = append(list, word)
	}
	return list
}

// trustHook makes the record that Codex's /hooks would, for our hook alone.
func (c codex) trustHook(p *Plan, config *tomlFile) error {
	d, err := p.document(c.hook.file)
	if err != nil {
		return err
	}
	ours, err := c.hooksIn(d, func(line string) bool { return line == p.hookLine() })
	for _, h := range ours {
		config.set(h.hash, "hooks", "state", h.key, "trusted_hash")
		if config.get("hooks", "state", h.key, "enabled") == false {
			config.set(true, "hooks", "state", h.key, "enabled")
		}
	}
	return err
}

// A codexHook is a hook as Codex records its trust: by its place, and by a hash of what it runs.
type codexHook struct{ key, hash string }

// hooksIn returns the hooks that can block any tool and have a wanted line.
func (c codex) hooksIn(d *document, wanted func(line string) bool) ([]codexHook, error) {
	groups, err := d.find('[', "hooks", c.hook.event)
	var found []codexHook
	for i, group := range entries(groups) {
		for j, command := range entries(group.value.Find("/hooks")) {
			if wanted(text(command.value.Find("/command"))) && c.hook.blocks(group.value, command.value) {
				key := fmt.Sprintf("%s:pre_tool_use:%d:%d", c.hook.file, i, j)
				found = append(found, codexHook{key, codexHash(group.value, command.value)})
			}
		}
	}
	return found, err
}

// codexHash is the SHA-256 of a hook's JSON, with defaults filled in and keys in order.
func codexHash(group, command *hujson.Value) string {
	type handler struct {
		Async         bool    `json:"async"`
		Command       string  `json:"command"`
		StatusMessage *string `json:"statusMessage,omitzero"`
		Timeout       int     `json:"timeout"`
		Type          string  `json:"type"`
	}
	identity := struct {
		Event   string    `json:"event_name"`
		Hooks   []handler `json:"hooks"`
		Matcher *string   `json:"matcher,omitzero"`
	}{Event: "pre_tool_use", Hooks: []handler{{Timeout: 600}}}
	if matcher := group.Find("/matcher"); matcher != nil {
		identity.Matcher = new(text(matcher))
	}
	_ = json.Unmarshal(plain(command), &identity.Hooks[0]) // Codex does not run one that is malformed
	encoded, _ := json.Marshal(identity)                   // plain data has no error
	return fmt.Sprintf("sha256:%x", sha256.Sum256(encoded))
}

// hideWorkspace makes the default a permission profile that is the user's own, less the workspace.
func (c codex) hideWorkspace(p *Plan, config *tomlFile) error {
	if !p.wantsSandbox() {
		return nil
	}
	if err := canSandbox(); err != nil {
		return p.exposed("%v", err)
	}
	secret := resolve(p.o.Home)
	if strings.ContainsAny(secret, "*?[]{}") {
		return p.exposed("its sandbox would take the workspace's path for a pattern")
	}
	layers, err := c.readLayers()
	if err != nil {
		return err
	}
	if file := layers.replacesProfile(); file != "" {
		return p.exposed("%s has Codex use other permissions than ours", file)
	}

	base, _ := config.get("default_permissions").(string)
	if base == "" && config.get("sandbox_mode") == "read-only" {
		base = ":read-only"
	}
	if base == ":danger-full-access" || base == codexProfile {
		base = ""
	}
	config.set(nil, "sandbox_mode") // the older setting, which does not combine with a profile
	config.set(codexProfile, "default_permissions")
	config.set(cmp.Or(base, ":workspace"), "permissions", codexProfile, "extends")
	config.set("deny", "permissions", codexProfile, "filesystem", secret)
	for _, path := range c.readOnly(p, secret) {
		config.set("read", "permissions", codexProfile, "filesystem", path)
	}
	// For a snapshot Codex runs the shell's start-up files, which a command can write, outside the sandbox.
	config.set(false, "features", "shell_snapshot")
	return nil
}

// readOnly returns what Codex could otherwise change when it is started in the home: the folders
// above the workspace, since moving one would uncover it, the hook's program and every runtime's settings.
func (c codex) readOnly(p *Plan, secret string) []string {
	home := resolve(c.home)
	paths := []string{resolve(c.dir)}
	for dir := filepath.Dir(secret); !within(dir, home) && dir != resolve("/tmp"); dir = filepath.Dir(dir) {
		paths = append(paths, dir)
	}
	others := []string{p.o.Binary}
	for _, r := range table(c.home) {
		others = append(others, r.dir)
	}
	for _, path := range others {
		if real, err := filepath.EvalSymlinks(path); err == nil && within(home, real) && !within(secret, real) {
			paths = append(paths, real)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// planWake starts a new turn with no terminal, since a thread to queue a message for may not exist.
func (c codex) planWake(p *Plan) error {
	if p.o.Thread != "" {
		return p.planWakeIn("", "exec", "--skip-git-repo-check", "resume", p.o.Thread, "{text}")
	}
	trusted := c.trustedProjects()
	dir := p.wakeDir(func(dir string) bool { return slices.Contains(trusted, dir) })
	return p.planWakeIn(dir, "exec", "--skip-git-repo-check", "{text}")
}

// codexRole leaves the limits to the hook, which is told which sub-agent makes each call.
func codexRole(specialty mandate.Specialty, role mandate.Role) []byte {
	return []byte(strings.Join([]string{
		roleMark,
		spellTOML("name", specialty.Role),
		spellTOML("description", specialty.Description),
		spellTOML("developer_instructions", rolePrompt(role)),
	}, "\n") + "\n")
}

// planMachine puts the hook among the administrator's requirements, where it needs no trust and cannot be disabled.
func (c codex) planMachine(p *Plan) error {
	required, err := openTOML(c.requirements())
	if err != nil {
		return err
	}
	if !p.o.Remove {
		command := map[string]any{"type": "command", "command": p.hookLine(), "timeout": c.hook.timeout}
		required.set(true, "features", "hooks")
		required.push(map[string]any{"matcher": ".*", "hooks": []any{command}}, "hooks", c.hook.event)
	}
	return p.planTOML("hook", required)
}
