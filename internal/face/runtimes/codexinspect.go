package runtimes

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const codexProjectFile = ".codex/config.toml"

// The administrator has three files: what users cannot change, what they can, and what wins over theirs.
func (c codex) requirements() string { return filepath.Join(c.admin, "requirements.toml") }
func (c codex) defaults() string     { return filepath.Join(c.admin, "config.toml") }
func (c codex) managed() string      { return filepath.Join(c.admin, "managed_config.toml") }

// dotEnv is the file from which Codex adds to its environment, and so to that of the shell that runs the hook.
func (c codex) dotEnv() string { return filepath.Join(c.dir, ".env") }

// divertsShell matches a line of it that can keep that shell from running the gate, or change what the gate does.
var divertsShell = regexp.MustCompile(
	`(?m)^\s*(?:export\s+)?(BASH\w*|ENV|SHELL\w*|ZDOTDIR|HOME|XDG_CONFIG_HOME|LD_\w+|DYLD_\w+|AGENTD_\w+)\s*=`)

// codexSettings is what one of Codex's files says of the hook and the sandbox.
type codexSettings struct {
	file     string
	Features struct {
		Hooks      *bool `json:"hooks"`
		OlderHooks *bool `json:"codex_hooks"`
		Terminals  *bool `json:"unified_exec_tty"`
	} `json:"features"`
	Hooks struct {
		State map[string]struct {
			Hash    string `json:"trusted_hash"`
			Enabled *bool  `json:"enabled"`
		} `json:"state"`
		PreToolUse []hookGroup `json:"PreToolUse"`
	} `json:"hooks"`
	SandboxMode        string `json:"sandbox_mode"`
	DefaultPermissions string `json:"default_permissions"`
	Permissions        struct {
		Ours *struct {
			Extends    string         `json:"extends"`
			Filesystem map[string]any `json:"filesystem"`
		} `json:"agentd"`
	} `json:"permissions"`

	// Only requirements have these.
	ManagedHooksOnly bool            `json:"allow_managed_hooks_only"`
	AllowedProfiles  map[string]bool `json:"allowed_permission_profiles"`
}

// hooks returns nil if the file does not say whether hooks run.
func (s codexSettings) hooks() *bool { return cmp.Or(s.Features.Hooks, s.Features.OlderHooks) }

// codexLayers are Codex's files, from the weakest to the strongest.
type codexLayers struct {
	defaults, user codexSettings
	// overlays count in some sessions only: those of a project, or of a profile.
	overlays          []codexSettings
	managed, required codexSettings
}

func (c codex) trustedProjects() (dirs []string) {
	var projects map[string]struct {
		Trust string `json:"trust_level"`
	}
	_ = lookUp(c.registry.file, &projects, "projects") // whoever reads the rest of the file reports a fault in it
	for _, dir := range slices.Sorted(maps.Keys(projects)) {
		if projects[dir].Trust == "trusted" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (c codex) overlays() []string {
	files, _ := filepath.Glob(filepath.Join(c.dir, "*.config.toml"))
	for _, dir := range c.trustedProjects() {
		// Started in the home, Codex does not take the user's file for a project's.
		if file := filepath.Join(dir, codexProjectFile); !sameFile(file, c.registry.file) {
			files = append(files, file)
		}
	}
	return files
}

func (c codex) readLayers() (codexLayers, error) {
	var all []codexSettings
	for _, file := range append([]string{c.defaults(), c.registry.file, c.managed(), c.requirements()}, c.overlays()...) {
		s := codexSettings{file: file}
		if err := lookUp(file, &s); err != nil {
			return codexLayers{}, err
		}
		all = append(all, s)
	}
	return codexLayers{defaults: all[0], user: all[1], managed: all[2], required: all[3], overlays: all[4:]}, nil
}

// deciding returns the files that settle a feature, in one session or another.
func (l codexLayers) deciding(feature func(codexSettings) *bool) []codexSettings {
	says := func(s codexSettings) bool { return feature(s) != nil }
	for _, s := range []codexSettings{l.required, l.managed} {
		if says(s) {
			return []codexSettings{s}
		}
	}
	usual := l.user
	if !says(usual) {
		usual = l.defaults
	}
	return append(
		[]codexSettings{usual},
		slices.DeleteFunc(slices.Clone(l.overlays), func(s codexSettings) bool { return !says(s) })...)
}

// replacesProfile returns a file that puts other permissions over the user's, or "".
func (l codexLayers) replacesProfile() string {
	if l.required.AllowedProfiles != nil && !l.required.AllowedProfiles[codexProfile] {
		return l.required.file
	}
	for _, s := range append(slices.Clone(l.overlays), l.managed) {
		if s.SandboxMode != "" || s.Permissions.Ours != nil ||
			cmp.Or(s.DefaultPermissions, codexProfile) != codexProfile {
			return s.file
		}
	}
	return ""
}

func (c codex) inspect(t Target, r *report) error {
	serves, err := c.registry.serves(t)
	r.Connected = serves
	hooks, hooksErr := openDocument(c.hook.file)
	if hooksErr != nil {
		return hooksErr
	}
	own, ownErr := c.hooksIn(hooks, t.guards)
	r.Connected = serves || len(own) > 0
	if err := cmp.Or(err, ownErr); err != nil {
		return err
	}
	layers, err := c.readLayers()
	if err != nil {
		return err
	}
	c.inspectHook(t, r, layers, own, jsontext.Value(hooks.bytes()).IsValid())
	if !t.keysApart() {
		c.inspectSandbox(t, r, layers)
	}
	return nil
}

func (c codex) inspectHook(t Target, r *report, layers codexLayers, own []codexHook, plainJSON bool) {
	required := slices.ContainsFunc(layers.required.Hooks.PreToolUse, func(group hookGroup) bool {
		return group.Matcher == ".*" &&
			slices.ContainsFunc(group.Hooks, func(h hookCommand) bool { return t.guards(h.Command) })
	})
	trusted := slices.ContainsFunc(own, func(h codexHook) bool {
		state := layers.user.Hooks.State[h.key]
		return state.Hash == h.hash && !isOff(state.Enabled)
	})
	deciding := layers.deciding(codexSettings.hooks)
	off := slices.IndexFunc(deciding, func(s codexSettings) bool { return isOff(s.hooks()) })
	environment, _ := os.ReadFile(c.dotEnv()) // nor can Codex use one that cannot be read
	diversion := divertsShell.FindSubmatch(environment)
	switch {
	case diversion != nil:
		r.fault("Take that line out.", "Codex may skip the hook, since %s sets %s.", c.dotEnv(), diversion[1])
	case off >= 0:
		r.fault("Take that setting out.", "Codex runs no hook, since %s turns features.hooks off.", deciding[off].file)
	case required:
		r.Gated, r.Locked = true, isOn(layers.required.hooks())
	case layers.required.ManagedHooksOnly:
		r.fault(isolate, "Codex runs only an administrator's hooks, as %s requires.", layers.required.file)
	case len(own) == 0:
		r.fault(r.reconnect(), "Codex has no hook for this workspace.")
	case !plainJSON:
		r.fault("Take that out of the file.",
			"Codex ignores all of %s, since it has a comment, a trailing comma or a byte-order mark.", c.hook.file)
	case !trusted:
		r.fault(r.reconnect(), "Codex skips the hook, which is disabled or not trusted.")
	default:
		r.Gated = true
	}

	terminals := func(s codexSettings) *bool { return s.Features.Terminals }
	if slices.ContainsFunc(layers.deciding(terminals), func(s codexSettings) bool { return !isOff(terminals(s)) }) {
		r.hole("Set features.unified_exec_tty to false in its settings.",
			"A stopped Codex can still type into a terminal that it had opened, since write_stdin skips the hook.")
	}
	if r.Locked {
		r.hole("", "Codex runs the hook with your shell, so a script that changes that shell's environment, "+
			"or a file that it always reads such as ~/.zshenv, can have it skipped.")
	}
	if r.Gated && !r.Locked {
		r.hole(isolate, "Codex runs no hook when it is started with --ignore-user-config or --disable hooks.")
	}
}

func (c codex) inspectSandbox(t Target, r *report, layers codexLayers) {
	if file := layers.replacesProfile(); file != "" {
		r.fault(isolate, "Codex can read the keys, since %s has it use other permissions than ours.", file)
		return
	}
	user := layers.user
	if user.SandboxMode != "" || user.DefaultPermissions != codexProfile || user.Permissions.Ours == nil {
		r.fault(
			r.reconnect(),
			"Codex can read the keys, since its default permissions are not the profile %s.",
			codexProfile,
		)
		return
	}
	secret, rules := resolve(t.Home), user.Permissions.Ours.Filesystem
	hidden := rules[secret] == "deny"
	for path, access := range rules {
		// The rule for the longer path wins.
		hidden = hidden && (access == "deny" || !within(secret, fromSettings(c.home, c.dir, path)))
	}
	if !hidden {
		r.fault(
			r.reconnect(),
			"Codex can read the keys, since its profile %s does not deny all of %s.",
			codexProfile,
			secret,
		)
		return
	}
	r.Sandboxed = true
	r.sandboxHole()
	r.hole(
		isolate,
		"Codex can read the keys in a session that is given other permissions, by --sandbox or /permissions.",
	)
	if base := user.Permissions.Ours.Extends; base != ":workspace" && base != ":read-only" {
		r.hole(isolate, "Whatever your own profile %s allows still holds for Codex, and the network or a socket "+
			"can be a way out of its sandbox.", base)
	}
}
