package runtimes

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var claudeProjectFiles = []string{".claude/settings.json", ".claude/settings.local.json"}

// claudeShellPrefix names a program that is given every hook's line to run, the administrator's too.
const claudeShellPrefix = "CLAUDE_CODE_SHELL_PREFIX"

// claudeSettings are what one file of Claude Code says about hooks and the sandbox.
type claudeSettings struct {
	file string
	// ignored is set if it has comments or the like, for which Claude Code leaves out the whole file.
	ignored bool

	DisableAllHooks       bool           `json:"disableAllHooks"`
	AllowManagedHooksOnly bool           `json:"allowManagedHooksOnly"`
	PluginOnly            any            `json:"strictPluginOnlyCustomization"` // true, or a list of what
	Env                   map[string]any `json:"env"`
	ManagedRulesOnly      bool           `json:"allowManagedPermissionRulesOnly"`
	Permissions           struct {
		Deny []string `json:"deny"`
	} `json:"permissions"`
	Sandbox struct {
		Enabled           *bool    `json:"enabled"`
		FailIfUnavailable *bool    `json:"failIfUnavailable"`
		AllowUnsandboxed  *bool    `json:"allowUnsandboxedCommands"`
		ExcludedCommands  []string `json:"excludedCommands"`
		Filesystem        struct {
			Disabled   bool     `json:"disabled"`
			DenyRead   []string `json:"denyRead"`
			AllowRead  []string `json:"allowRead"`
			AllowWrite []string `json:"allowWrite"`
		} `json:"filesystem"`
		Network struct {
			AllowAllUnixSockets bool `json:"allowAllUnixSockets"`
		} `json:"network"`
	} `json:"sandbox"`
}

func readClaudeSettings(file string) (claudeSettings, error) {
	text, _, err := readSettings(file)
	if err != nil {
		return claudeSettings{}, err
	}
	s := claudeSettings{file: file}
	if err := lookUp(file, &s); err != nil {
		return s, err
	}
	if strings.Trim(text, blanks) != "" && !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return claudeSettings{file: file, ignored: true}, nil
	}
	s.file = file // an empty file reads as null, which clears all
	return s, nil
}

// claudeLayers are all the settings that a session may have.
type claudeLayers struct {
	user              claudeSettings
	managed, projects []claudeSettings
}

func (c claude) readLayers() (layers claudeLayers, err error) {
	if layers.user, err = readClaudeSettings(c.hook.file); err != nil {
		return layers, err
	}
	for _, file := range c.managedFiles() {
		s, err := readClaudeSettings(file)
		if err != nil {
			return layers, err
		}
		layers.managed = append(layers.managed, s)
	}
	for _, file := range c.projectFiles() {
		// Claude Code leaves out a project's file that it cannot read, too.
		if s, err := readClaudeSettings(file); err == nil && !sameFile(file, c.hook.file) {
			layers.projects = append(layers.projects, s)
		}
	}
	return layers, nil
}

func (c claude) dropIns() string { return strings.TrimSuffix(c.managed.file, ".json") + ".d" }

func (c claude) managedFiles() []string {
	dropIns, _ := filepath.Glob(filepath.Join(c.dropIns(), "*.json")) // the pattern is well formed
	return append([]string{c.managed.file}, dropIns...)
}

type claudeProject struct {
	Trusted bool `json:"hasTrustDialogAccepted"`
}

// projects returns the folders in which Claude Code has been used.
func (c claude) projects() (projects map[string]claudeProject, err error) {
	err = lookUp(c.registry.file, &projects, "projects")
	return projects, err
}

func (c claude) projectFiles() []string {
	projects, _ := c.projects() // whoever looks for the server reports a broken file
	return projectFiles(slices.Collect(maps.Keys(projects)), claudeProjectFiles...)
}

func (c claude) inspect(t Target, r *report) error {
	serves, serverErr := c.registry.serves(t)
	own, ownErr := c.hook.guards(t)
	machine, machineErr := c.managed.guards(t)
	layers, layersErr := c.readLayers()
	r.Connected = serves || own
	if err := cmp.Or(serverErr, ownErr, machineErr, layersErr); err != nil {
		return err
	}

	r.Locked = machine && layers.machineHookSwitch() == ""
	switch off := layers.userHookSwitch(); {
	case r.Locked:
		r.Gated = true
	case !own:
		r.fault(
			r.reconnect(),
			"Claude Code has no working hook for this workspace, so a stop does not reach its tools.",
		)
	case off != "":
		r.fault("Take that out of the file.", "A stop does not reach the tools of Claude Code, since %s.", off)
	default:
		r.Gated = true
	}
	if r.Gated && !r.Locked {
		r.hole(isolate, "Claude Code drops the hook if it is started with --bare or --safe-mode, and all of your "+
			"settings if one of them has the wrong kind of value.")
	}
	if t.keysApart() && r.Gated && !r.Locked {
		r.hole(
			isolate,
			"The hook of Claude Code is only in your own settings, which a program of the agent's could change.",
		)
	}
	if !t.keysApart() {
		c.inspectSandbox(t, layers, r)
	}
	return nil
}

// machineHookSwitch returns, as a clause, what keeps the administrator's hook from running, or "".
func (l claudeLayers) machineHookSwitch() string {
	if l.managed[0].ignored {
		return l.managed[0].ignoredClause()
	}
	for _, s := range l.managed {
		if s.DisableAllHooks {
			return s.sets("disableAllHooks")
		}
	}
	return l.shellPrefix()
}

// userHookSwitch does so for the user's hook.
func (l claudeLayers) userHookSwitch() string {
	if l.user.ignored {
		return l.user.ignoredClause()
	}
	for _, s := range l.managed {
		list, _ := s.PluginOnly.([]any)
		switch {
		case s.AllowManagedHooksOnly:
			return s.sets("allowManagedHooksOnly")
		case s.PluginOnly == true, slices.Contains(list, any("hooks")):
			return s.sets("strictPluginOnlyCustomization")
		}
	}
	for _, s := range l.all() {
		if s.DisableAllHooks {
			return s.sets("disableAllHooks")
		}
	}
	// A project cannot set these.
	for _, s := range append(slices.Clone(l.managed), l.user) {
		for _, mode := range []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} {
			if slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(fmt.Sprint(s.Env[mode]))) {
				return s.sets("env." + mode)
			}
		}
	}
	return l.shellPrefix()
}

func (l claudeLayers) shellPrefix() string {
	for _, s := range l.managed {
		if s.Env[claudeShellPrefix] == "" {
			return ""
		}
	}
	for _, s := range l.all() {
		if prefix := s.Env[claudeShellPrefix]; prefix != nil && prefix != "" {
			return s.sets("env." + claudeShellPrefix)
		}
	}
	return ""
}

func (l claudeLayers) all() []claudeSettings {
	return slices.Concat(l.managed, []claudeSettings{l.user}, l.projects)
}

func (s claudeSettings) sets(key string) string { return s.file + " sets " + key }

func (s claudeSettings) ignoredClause() string {
	return s.file + " has a comment or a trailing comma, for which Claude Code ignores all of it"
}

func (c claude) inspectSandbox(t Target, layers claudeLayers, r *report) {
	if leak := c.leak(t, layers); leak != "" {
		r.fault("Take that out of the file, or run `agentd isolate`.", "Claude Code can read the keys, since %s.", leak)
		return
	}
	user := layers.user
	r.Sandboxed = isOn(user.Sandbox.Enabled) && isOn(user.Sandbox.FailIfUnavailable) &&
		isOff(user.Sandbox.AllowUnsandboxed)
	for _, dir := range t.secrets() {
		hidden := slices.Contains(user.Sandbox.Filesystem.DenyRead, dir)
		r.Sandboxed = r.Sandboxed && hidden && slices.Contains(user.Permissions.Deny, claudeRule("Read", dir))
	}
	if !r.Sandboxed {
		r.fault(r.reconnect(), "The sandbox of Claude Code does not hide this workspace.")
		return
	}
	r.sandboxHole()
	r.hole(isolate, "A project's own settings can switch off the hook and the sandbox of Claude Code. "+
		"Only the projects that it remembers, and this folder, were checked.")
}

// leak returns, as a clause, a setting that opens the workspace in spite of those that `connect` makes, or "".
func (c claude) leak(t Target, layers claudeLayers) string {
	if layers.user.ignored {
		return layers.user.ignoredClause()
	}
	for _, s := range layers.managed {
		switch {
		case isOn(s.Sandbox.AllowUnsandboxed):
			return s.sets("sandbox.allowUnsandboxedCommands")
		case s.ManagedRulesOnly:
			return s.sets("allowManagedPermissionRulesOnly")
		}
	}
	for _, s := range append(slices.Clone(layers.managed), layers.user) {
		if s.Sandbox.Filesystem.Disabled {
			return s.sets("sandbox.filesystem.disabled")
		}
	}
	for _, s := range layers.all() {
		opens := func(path string) bool { return c.opens(t, s.file, path) }
		switch sandbox := s.Sandbox; {
		case isOff(sandbox.Enabled) && s.file != layers.user.file:
			return s.sets("sandbox.enabled to false")
		case len(sandbox.ExcludedCommands) > 0:
			return s.sets("sandbox.excludedCommands")
		case sandbox.Network.AllowAllUnixSockets: // through which the session's bus runs any command
			return s.sets("sandbox.network.allowAllUnixSockets")
		case slices.ContainsFunc(sandbox.Filesystem.AllowRead, opens):
			return s.sets("sandbox.filesystem.allowRead for the workspace")
		case slices.ContainsFunc(sandbox.Filesystem.AllowWrite, opens):
			return s.sets("sandbox.filesystem.allowWrite for the workspace")
		}
	}
	return ""
}

// opens reports whether a path that file allows lies in the workspace. Allowing a folder above it opens nothing.
func (c claude) opens(t Target, file, path string) bool {
	path = resolve(fromSettings(c.home, filepath.Dir(filepath.Dir(file)), path))
	return slices.ContainsFunc(t.secrets(), func(dir string) bool { return within(dir, path) })
}
