package runtimes

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"agentd/internal/edge/child"
)

// openClawSettings is what openclaw.json says of the plugin and of what the agent can reach.
type openClawSettings struct {
	Plugins struct {
		Enabled *bool    `json:"enabled"`
		Allow   []string `json:"allow"`
		Deny    []string `json:"deny"`
		Entries struct {
			Ours struct {
				Enabled bool `json:"enabled"`
				Config  struct {
					Confined bool `json:"confined"`
				} `json:"config"`
			} `json:"agentd"`
		} `json:"entries"`
	} `json:"plugins"`
	Tools  openClawTools `json:"tools"`
	Agents struct {
		Defaults openClawAgent            `json:"defaults"`
		Entries  map[string]openClawAgent `json:"entries"`
		List     []openClawAgent          `json:"list"` // the older form of Entries
	} `json:"agents"`
	Cron struct {
		Triggers struct {
			Enabled *bool `json:"enabled"`
		} `json:"triggers"`
	} `json:"cron"`

	includes bool // other files
}

type openClawAgent struct {
	Workspace string        `json:"workspace"`
	Dir       string        `json:"cwd"`
	Tools     openClawTools `json:"tools"`
	Models    map[string]struct {
		CodeMode any `json:"codeMode"`
	} `json:"models"`
}

type openClawTools struct {
	Deny  []string `json:"deny"`
	Files struct {
		WorkspaceOnly *bool `json:"workspaceOnly"`
	} `json:"fs"`
	Exec struct {
		Mode     string `json:"mode"`
		Security string `json:"security"`
		Ask      string `json:"ask"`
	} `json:"exec"`
	Elevated struct {
		Enabled *bool `json:"enabled"`
	} `json:"elevated"`
	CodeMode any `json:"codeMode"`
}

func (t openClawTools) shellPolicy() string { return cmp.Or(t.Exec.Mode, t.Exec.Security) }

// limitsShell reports whether a policy runs only the commands that a person has allowed.
func limitsShell(policy string) bool {
	return slices.Contains([]string{"deny", "allowlist", "ask"}, policy)
}

// loosens reports whether an agent's own settings undo the limits that are set for all.
func (a openClawAgent) loosens() bool {
	mayBeOn := func(codeMode any) bool { return codeMode != nil && codeMode != false }
	for _, model := range a.Models {
		if mayBeOn(model.CodeMode) {
			return true
		}
	}
	policy := a.Tools.shellPolicy()
	return isOff(a.Tools.Files.WorkspaceOnly) || (policy != "" && !limitsShell(policy)) || mayBeOn(a.Tools.CodeMode)
}

// confines reports whether the settings for all agents are as [openClaw.planConfinement] leaves them.
func (s openClawSettings) confines() bool {
	allowed := func(tool string) bool { return !slices.Contains(s.Tools.Deny, tool) }
	return s.Plugins.Entries.Ours.Config.Confined && isOn(s.Tools.Files.WorkspaceOnly) &&
		limitsShell(s.Tools.shellPolicy()) && isOff(s.Tools.Elevated.Enabled) && s.Tools.CodeMode == false &&
		isOff(s.Cron.Triggers.Enabled) && !slices.ContainsFunc(wayOut, allowed)
}

func (s openClawSettings) enablesPlugin() bool {
	unlisted := len(s.Plugins.Allow) > 0 && !slices.Contains(s.Plugins.Allow, "agentd")
	return s.Plugins.Entries.Ours.Enabled && !isOff(s.Plugins.Enabled) && !unlisted &&
		!slices.Contains(s.Plugins.Deny, "agentd")
}

func (o openClaw) readSettings() (s openClawSettings, err error) {
	if err := lookUp(o.registry.file, &s); err != nil {
		return s, err
	}
	text, _, err := readSettings(o.registry.file)
	s.includes = strings.Contains(text, "$include")
	return s, err
}

// leak returns, as a clause, a way to the keys that the user's own settings open and `connect` does not close.
func (o openClaw) leak(t Target, s openClawSettings) string {
	if s.includes {
		return o.registry.file + " includes other files, which may lift any limit"
	}
	defaults := s.Agents.Defaults
	defaults.Workspace = cmp.Or(defaults.Workspace, filepath.Join(o.dir, "workspace"))
	for _, agent := range slices.Concat([]openClawAgent{defaults}, slices.Collect(maps.Values(s.Agents.Entries)), s.Agents.List) {
		if agent.loosens() {
			return "an agent in " + o.registry.file + " has its own tools.fs, tools.exec or codeMode"
		}
		for _, dir := range []string{agent.Workspace, agent.Dir} {
			folder := resolve(fromSettings(o.home, o.home, dir))
			if dir != "" && (within(folder, resolve(t.Home)) || within(folder, resolve(o.registry.file))) {
				return "its own folder " + folder + " has the keys or its settings in it"
			}
		}
	}
	return ""
}

// lockFile is where a running gateway says which process it is.
func (o openClaw) lockFile() string {
	dir := "openclaw"
	if runtime.GOOS != "windows" {
		dir += fmt.Sprint("-", os.Getuid())
	}
	return filepath.Join(o.dir, "tmp", dir, "gateway.state.lock")
}

// loadedFile is where the plugin says that it has started in a gateway.
func (o openClaw) loadedFile() string { return filepath.Join(o.dir, "agentd-loaded.json") }

// gateway returns the process id of the running gateway, or 0.
func (o openClaw) gateway() int {
	var pid int
	if lookUp(o.lockFile(), &pid, "pid") != nil || pid <= 0 {
		return 0
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return 0
	}
	defer process.Release() //nolint:errcheck // it only frees a handle
	if err := process.Signal(syscall.Signal(0)); errors.Is(err, os.ErrProcessDone) || errors.Is(err, os.ErrPermission) {
		return 0
	}
	return pid
}

// hasLoaded reports whether that gateway runs this version of the plugin, with that setting.
func (o openClaw) hasLoaded(gateway int, confined bool) bool {
	type loaded struct {
		PID      int    `json:"pid"`
		Source   string `json:"source"`
		Confined bool   `json:"confined"`
	}
	var have loaded
	source := fmt.Sprintf("%x", sha256.Sum256(pluginFile("index.js")))
	return lookUp(o.loadedFile(), &have) == nil && have == loaded{gateway, source, confined}
}

func (o openClaw) pluginIsIntact() bool {
	return !slices.ContainsFunc(pluginFiles, func(name string) bool {
		have, _ := os.ReadFile(filepath.Join(o.plugin, name))
		return !bytes.Equal(have, pluginFile(name))
	})
}

func (o openClaw) inspect(t Target, r *report) error {
	var gate []string
	serves, serverErr := o.registry.serves(t)
	gateErr := lookUp(o.gateFile(), &gate)
	guards := len(gate) > 0 && t.guards(child.ShellLine(gate...)+orBlock)
	r.Connected = serves || guards
	if err := cmp.Or(serverErr, gateErr); err != nil {
		return err
	}
	settings, err := o.readSettings()
	if err != nil {
		return err
	}

	switch gateway := o.gateway(); {
	case !guards || !o.pluginIsIntact():
		r.fault(r.reconnect(), "OpenClaw's plugin is missing, changed, out of date or for another workspace.")
	case !settings.enablesPlugin():
		r.fault(
			r.reconnect(),
			"OpenClaw does not load the plugin, since plugins in %s does not enable it.",
			o.registry.file,
		)
	case gateway != 0 && !o.hasLoaded(gateway, settings.Plugins.Entries.Ours.Config.Confined):
		r.fault(
			"Run `openclaw gateway restart`.",
			"The OpenClaw gateway that is running has not loaded the plugin as it now is.",
		)
	default:
		r.Gated = true
	}
	if !t.keysApart() {
		o.inspectConfinement(t, r, settings)
	}
	if r.Gated && !r.Sandboxed {
		r.hole("", "OpenClaw has no settings that only an administrator can change, so a script that its agent "+
			"runs can switch the plugin off. That then shows here.")
	}
	return nil
}

func (o openClaw) inspectConfinement(t Target, r *report, settings openClawSettings) {
	switch leak := o.leak(t, settings); {
	case leak != "":
		r.fault(isolate, "OpenClaw can read the keys, since %s.", leak)
	case !settings.confines():
		r.fault(r.reconnect(), "OpenClaw can read the keys, since its tools are not kept to its own folder.")
	case r.Gated: // only the plugin keeps a sub-agent to that folder
		r.Sandboxed = true
		r.sandboxHole()
		r.hole(isolate, "OpenClaw can read the keys with any command that you allow, such as cat, in a session that "+
			"you give full access, and through a runtime that it drives, which has its own tools.")
	}
}
