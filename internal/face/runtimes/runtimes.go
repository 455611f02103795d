// Package runtimes connects the programs that run agents to a workspace.
//
// [Find] a runtime, have it make a [Plan], which only reads, and then
// [Plan.Apply] that. [Inspect] says how far each runtime holds its agent.
package runtimes

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"agentd/protocol"
)

// A Runtime is a program that runs an agent.
type Runtime struct {
	Name  string // as `agentd connect` takes it
	Title string

	aliases []string
	program string
	dir     string // of its settings
	skills  string
	// settings are the user's and the machine's files that decide whether the hook and the sandbox hold.
	settings []string
	// projectSettings are such files of any project, relative to it.
	projectSettings []string
	// machineFile is the one that takes the administrator's hook, if any does.
	machineFile string
	// moreSettings, if set, looks for further files that [Inspect] reads.
	moreSettings func() []string

	driver driver
}

// A driver knows the settings of one runtime.
type driver interface {
	// plan adds the changes that connect the runtime for this user or, with [Options.Remove], undo that.
	plan(p *Plan) error
	// planMachine does so for the hook in the administrator's settings, if the runtime has those.
	planMachine(p *Plan) error
	// inspect fills in what the settings say. An error means that they cannot be read.
	inspect(t Target, r *report) error
}

// table returns the runtimes, with the paths of the user whose home is given.
func table(home string) []Runtime {
	return []Runtime{newClaude(home), newOpenClaw(home), newCodex(home), newGemini(home)}
}

func all() ([]Runtime, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	return table(home), nil
}

// Names lists the runtimes.
func Names() (names []string) {
	for _, r := range table("") {
		names = append(names, r.Name)
	}
	return names
}

// Find returns this user's runtime of that name, or of a usual other name.
func Find(name string) (Runtime, error) {
	known, err := all()
	if err != nil {
		return Runtime{}, err
	}
	plain := strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(name, "_", " "))), "-")
	for _, r := range known {
		if r.Name == plain || slices.Contains(r.aliases, plain) {
			return r, nil
		}
	}
	return Runtime{}, protocol.Invalid.Errorf(
		"there is no runtime %.64q; name one of: %s",
		name,
		strings.Join(Names(), ", "),
	)
}

// Executable returns the path by which a runtime should run this program. The
// one on PATH is preferred, since a package manager's link outlives an upgrade.
func Executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if listed, err := exec.LookPath("agentd"); err == nil {
		a, _ := os.Stat(self)
		if b, _ := os.Stat(listed); os.SameFile(a, b) {
			return listed, nil
		}
	}
	return self, nil
}
