package runtimes

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const geminiProjectFile = ".gemini/settings.json"

// geminiSettings are what one file of Gemini CLI says about hooks and what its tools can reach.
type geminiSettings struct {
	file string

	Hooks struct {
		Enabled  *bool    `json:"enabled"`
		Disabled []string `json:"disabled"`
	} `json:"hooksConfig"`
	PolicyPaths []string `json:"policyPaths"`
	Context     struct {
		IncludeDirectories []string `json:"includeDirectories"`
	} `json:"context"`
	Security struct {
		AllowedExtensions []string `json:"allowedExtensions"`
	} `json:"security"`
}

func readGeminiSettings(file string) (s geminiSettings, err error) {
	err = lookUp(file, &s)
	s.file = file
	return s, err
}

// geminiLayers are all the settings that a session may have. The system's beat a project's, which beat the user's.
type geminiLayers struct {
	defaults, user, system geminiSettings
	projects               []geminiSettings
}

func (g gemini) readLayers() (geminiLayers, error) {
	defaults, defaultsErr := readGeminiSettings(g.systemDefaults)
	user, userErr := readGeminiSettings(g.hook.file)
	system, systemErr := readGeminiSettings(g.system.file)
	layers := geminiLayers{defaults: defaults, user: user, system: system}
	for _, file := range g.projectFiles() {
		// Gemini CLI does not start in a project whose file it cannot read.
		if s, err := readGeminiSettings(file); err == nil && !sameFile(file, g.hook.file) {
			layers.projects = append(layers.projects, s)
		}
	}
	return layers, cmp.Or(defaultsErr, userErr, systemErr)
}

func (l geminiLayers) all() []geminiSettings {
	return append([]geminiSettings{l.defaults, l.user, l.system}, l.projects...)
}

// projectFiles returns the settings of the folders in which Gemini CLI has been used.
func (g gemini) projectFiles() []string {
	var used map[string]any
	_ = lookUp(filepath.Join(g.dir, "projects.json"), &used, "projects") // it makes a broken one anew
	return projectFiles(slices.Collect(maps.Keys(used)), geminiProjectFile)
}

// geminiTrust says, by folder, whether its own settings count.
type geminiTrust map[string]string

func (g gemini) trustRules() (rules geminiTrust, err error) {
	err = lookUp(g.trust, &rules)
	return rules, err
}

// trusts goes by the longest rule that covers dir.
func (rules geminiTrust) trusts(dir string) bool {
	longest := ""
	for path, level := range rules {
		folder := path
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(path)
		}
		if within(resolve(folder), resolve(dir)) && len(path) > len(longest) {
			longest = path
		}
	}
	return strings.HasPrefix(rules[longest], "TRUST_")
}

func (g gemini) inspect(t Target, r *report) error {
	serves, serverErr := g.registry.serves(t)
	own, ownErr := g.hook.linesFor(t)
	system, systemErr := g.system.linesFor(t)
	extension, extensionErr := g.extension.linesFor(t)
	layers, layersErr := g.readLayers()
	r.Connected = serves || len(own) > 0 || len(extension) > 0
	if err := cmp.Or(serverErr, ownErr, systemErr, extensionErr, layersErr); err != nil {
		return err
	}

	const takeOut = "Take that out of the file."
	extensionOff := g.extensionSwitch(layers)
	if _, err := os.Stat(g.manifest); err != nil || extensionOff != "" {
		extension = nil
	}
	runs := func(line string) bool { return layers.hookSwitch(line) == "" }
	lines := slices.Concat(own, system, extension)
	r.Gated = slices.ContainsFunc(extension, runs) // no other runs in every folder
	switch {
	case len(lines) == 0:
		r.fault(r.reconnect(), "Gemini CLI has no working hook for this workspace, so a stop does not reach its tools.")
	case !slices.ContainsFunc(lines, runs):
		r.fault(takeOut, "A stop does not reach the tools of Gemini CLI, since %s.", layers.hookSwitch(lines[0]))
	case r.Gated:
	case extensionOff == "" && len(extension) == 0:
		r.fault(r.reconnect(), "Gemini CLI runs no hook in a folder that it does not trust.")
	default:
		r.fault(takeOut, "Gemini CLI runs no hook in a folder that it does not trust, since %s.",
			cmp.Or(extensionOff, layers.hookSwitch(slices.Concat(extension, lines)[0])))
	}

	if !t.keysApart() {
		g.inspectSandbox(t, layers, r)
	} else if r.Gated {
		r.hole("", "A program of the agent's could switch off the hook of Gemini CLI: "+
			"hooksConfig.disabled in your settings or a project's beats the administrator's.")
	}
	return nil
}

// hookSwitch returns, as a clause, what keeps the hook with that line from running, or "".
func (l geminiLayers) hookSwitch(line string) string {
	for _, s := range l.all() {
		if slices.Contains(s.Hooks.Disabled, line) {
			return s.file + " lists the hook in hooksConfig.disabled"
		}
	}
	// With no project, and then in each.
	for _, project := range append([]geminiSettings{{}}, l.projects...) {
		byRank := []geminiSettings{l.system, project, l.user, l.defaults}
		i := slices.IndexFunc(byRank, func(s geminiSettings) bool { return s.Hooks.Enabled != nil })
		if i >= 0 && isOff(byRank[i].Hooks.Enabled) {
			return byRank[i].file + " sets hooksConfig.enabled to false"
		}
	}
	return ""
}

// extensionSwitch does so for our extension, in any folder.
func (g gemini) extensionSwitch(l geminiLayers) string {
	for _, s := range []geminiSettings{l.defaults, l.user, l.system} {
		if len(s.Security.AllowedExtensions) > 0 {
			return s.file + " sets security.allowedExtensions"
		}
	}
	var folders []string
	err := lookUp(g.enablement, &folders, "agentd", "overrides")
	if err != nil || slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(folder, "!") }) {
		return g.enablement + " disables the extension agentd"
	}
	return ""
}

func (g gemini) inspectSandbox(t Target, layers geminiLayers, r *report) {
	policy, _ := os.ReadFile(g.policy)
	switch leak := g.leak(t, layers); {
	case leak != "":
		r.fault("Take that out of the file, or run `agentd isolate`.", "Gemini CLI can read the keys, since %s.", leak)
	case string(policy) != geminiPolicy:
		r.fault(r.reconnect(), "Gemini CLI has a shell, which can read the keys.")
	case !r.Gated:
		r.fault(
			isolate,
			"Without the hook, the file tools of Gemini CLI can read the keys if it is started above them.",
		)
	default:
		r.Sandboxed = true
		r.sandboxHole()
		r.hole(isolate, "A project's own settings can switch off the hook of Gemini CLI, and give it a shell. "+
			"Only the projects that it remembers, and this folder, were checked.")
	}
}

// leak returns, as a clause, a setting that opens the workspace in spite of our policy and the hook, or "".
func (g gemini) leak(t Target, layers geminiLayers) string {
	for _, s := range layers.all() {
		absolute := func(path string) string {
			return resolve(fromSettings(g.home, filepath.Dir(filepath.Dir(s.file)), path))
		}
		hasPolicy := func(path string) bool {
			return slices.Contains([]string{g.policy, filepath.Dir(g.policy)}, absolute(path))
		}
		if len(s.PolicyPaths) > 0 && !slices.ContainsFunc(s.PolicyPaths, hasPolicy) {
			return s.file + " sets policyPaths, which leave out " + g.policy
		}
		// A search that names no folder goes through these too, unseen by the hook.
		hasKeys := func(path string) bool { return within(absolute(path), resolve(t.Home)) }
		if slices.ContainsFunc(s.Context.IncludeDirectories, hasKeys) {
			return s.file + " has the workspace under context.includeDirectories"
		}
	}
	return ""
}
