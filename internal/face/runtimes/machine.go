package runtimes

import (
	"fmt"
	"path/filepath"
	"runtime"
)

// PlanMachineHook plans the hook in the administrator's settings of every
// runtime that has those, installed or not. Applying it takes an administrator's rights.
func PlanMachineHook(binary string, remove bool) (*Plan, error) {
	p := &Plan{Runtime: "machine", machine: true, o: Options{Target: Target{Binary: binary}, Remove: remove}}
	for _, r := range table("") {
		p.r = r
		if err := r.driver.planMachine(p); err != nil {
			return nil, fmt.Errorf("%w; nothing was changed", err)
		}
	}
	return p, nil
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
