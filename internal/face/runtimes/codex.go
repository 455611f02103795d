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
		Name:    "codex",
		Title:   "Codex CLI",
		aliases: []string{"codex-cli", "openai-codex"},
		program: "codex",
		dir:     dir,
		skills:  filepath.Join(home, ".agents", "skills"),
		driver:  c,
		settings: []string{
			c.registry.file,
			c.hook.file,
			c.dotEnv(),
			c.requirements(),
			c.defaults(),
			c.managed(),
		},
		machineFile:     c.requirements(),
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
		func() error { return c.planHook(p, config) },
		func() error { return c.editConfig(p, config) },
		func() error { return p.planTOML("mcp", config) },
		p.planSkills,
		func() error { return p.planRoles(filepath.Join(c.dir, "agents"), ".toml", codexRole) },
		func() error { return c.planWake(p) },
	)
}

// planHook also has the trust in the user's own hooks follow them, since Codex records it by their place.
func (c codex) planHook(p *Plan, config *tomlFile) error {
	d, err := p.document(c.hook.file)
	if err != nil {
		return err
	}
	before := c.keysOfOthers(p, d)
	if err := p.planHook(c.hook); err != nil {
		return err
	}
	moved := map[string]string{}
	for i, key := range c.keysOfOthers(p, d) {
		if key != before[i] {
			moved[before[i]] = key
		}
	}
	config.rename(moved, "hooks", "state")
	return nil
}

// keysOfOthers returns the keys of the hooks that are not ours, in order.
func (c codex) keysOfOthers(p *Plan, d *document) (keys []string) {
	groups, _ := d.find('[', "hooks", c.hook.event) // planning the hook reports a wrong kind of value
	for i, group := range entries(groups) {
		for j, command := range entries(group.value.Find("/hooks")) {
			if !p.owns(command.value) {
				keys = append(keys, c.trustKey(i, j))
			}
		}
	}
	return keys
}

func (c codex) trustKey(group, command int) string {
	return fmt.Sprintf("%s:pre_tool_use:%d:%d", c.hook.file, group, command)
}

func (c codex) editConfig(p *Plan, config *tomlFile) error {
	keepChosenPermissions(config)
	if p.o.Remove {
		config.drop(c.registry.keys...)
		return nil
	}
	s := p.o.server()
	config.set(s.Command, "mcp_servers", "agentd", "command")
	config.set(anyList(s.Args), "mcp_servers", "agentd", "args")
	// Without this a turn that nobody attends is refused every tool of ours.
	if approval := []string{"mcp_servers", "agentd", "default_tools_approval_mode"}; !config.wasChanged(approval...) {
		config.set("approve", approval...)
	}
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
				found = append(found, codexHook{c.trustKey(i, j), codexHash(group.value, command.value)})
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

	base := baseProfile(config, layers.defaults)
	config.set(nil, "sandbox_mode") // the older setting, which does not combine with a profile
	config.set(codexProfile, "default_permissions")
	config.set(base, "permissions", codexProfile, "extends")
	config.set("deny", "permissions", codexProfile, "filesystem", secret)
	for _, path := range c.readOnly(p, secret) {
		if rule := []string{"permissions", codexProfile, "filesystem", path}; config.get(rule...) != "deny" {
			config.set("read", rule...)
		}
	}
	// For a snapshot Codex runs the shell's start-up files, which a command can write, outside the sandbox.
	config.set(false, "features", "shell_snapshot")
	return nil
}

// keepChosenPermissions keeps older permissions from coming back over those that the user has put on our lines.
func keepChosenPermissions(config *tomlFile) {
	switch extends := []string{"permissions", codexProfile, "extends"}; {
	case config.wasChanged("default_permissions"):
	case config.wasChanged(extends...):
		config.set(config.get(extends...), "default_permissions")
	default:
		return
	}
	if valueIn(config.before, "sandbox_mode") == nil {
		config.set(nil, "sandbox_mode")
	}
}

// baseProfile returns the permissions that Codex would have without ours: the user's, or else the machine's.
func baseProfile(config *tomlFile, defaults codexSettings) string {
	profile, _ := config.get("default_permissions").(string)
	mode, _ := config.get("sandbox_mode").(string)
	if profile == codexProfile {
		profile, _ = config.get("permissions", codexProfile, "extends").(string)
	}
	if profile == "" && mode == "" {
		profile, mode = defaults.DefaultPermissions, defaults.SandboxMode
	}
	switch {
	case profile == "" && mode == "read-only":
		return ":read-only"
	case profile == "", profile == ":danger-full-access", profile == codexProfile:
		return ":workspace"
	}
	return profile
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
	if thread := cmp.Or(p.o.Thread, threadOf(p.storedWake().Command)); thread != "" {
		return p.planWakeIn("", "exec", "--skip-git-repo-check", "resume", thread, "{text}")
	}
	trusted := c.trustedProjects()
	dir := p.wakeDir(func(dir string) bool { return slices.Contains(trusted, dir) })
	return p.planWakeIn(dir, "exec", "--skip-git-repo-check", "{text}")
}

// threadOf returns the thread that such a wake continues, or "".
func threadOf(command []string) string {
	if n := len(command); n > 3 && command[n-3] == "resume" {
		return command[n-2]
	}
	return ""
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
		if required.get("features", "hooks") == nil && required.get("features", "codex_hooks") != false {
			required.set(true, "features", "hooks")
		}
		required.push(map[string]any{"matcher": ".*", "hooks": []any{command}}, "hooks", c.hook.event)
	}
	return p.planTOML("hook", required)
}
