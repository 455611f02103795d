package runtimes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// PlanMachineHook plans the hook in the administrator's settings of every
// runtime that has those, installed or not. Applying it takes an administrator's rights.
// A file that cannot be edited is [Left], unless that would leave a hook that is to be removed.
func PlanMachineHook(binary string, remove bool) (*Plan, error) {
	whole := &Plan{Runtime: "machine", machine: true}
	for _, r := range table("") {
		p := &Plan{r: r, machine: true, o: Options{Target: Target{Binary: binary}, Remove: remove}}
		switch err := r.driver.planMachine(p); {
		case err == nil:
			whole.Changes = append(whole.Changes, p.Changes...)
		case !remove:
			whole.unread = whole.unread || errors.Is(err, fs.ErrPermission)
			whole.leave(Change{Part: "hook", Action: "edit", Target: r.machineFile},
				"%s has no administrator's hook: %v. Correct that file, then run `agentd isolate`", r.Title, err)
		case mentionsMachineHook(r.machineFile):
			return nil, fmt.Errorf("%w; nothing was changed", err)
		}
	}
	return whole, nil
}

func mentionsMachineHook(file string) bool {
	content, _ := os.ReadFile(file) // nor can a runtime use one that an administrator cannot read

	return strings.Contains(strings.ReplaceAll(string(content), "\x00", ""), machineGate) // in UTF-16 too
}

// IsCurrent reports whether an administrator who planned and applied the same would change nothing.
func (p *Plan) IsCurrent() bool {
	return !p.unread && !slices.ContainsFunc(p.Changes, func(c Change) bool { return c.State == Planned })
}

// machineRoot goes before each of the administrator's paths, so that tests can have their own.
var machineRoot string

// machinePath chooses among the places of an administrator's file.
func machinePath(linux, macOS, windows string) string {
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(machineRoot, macOS)
	case "windows":
		return filepath.Join(machineRoot, windows)
	}
	return filepath.Join(machineRoot, linux)
}
