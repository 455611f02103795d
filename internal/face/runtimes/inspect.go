package runtimes

import (
	"fmt"
	"os"
	"os/exec"

	"agentd/client"
)

// Inspect says how far each runtime holds this workspace's agent. It only reads settings.
func Inspect(t Target) ([]client.Runtime, error) {
	known, err := all()
	if err != nil {
		return nil, err
	}
	var found []client.Runtime
	for _, r := range known {
		found = append(found, r.inspect(t))
	}
	return found, nil
}

// Files returns every file whose change could change what [Inspect] says. Not all of them exist.
func Files() []string {
	known, _ := all() // with no home, Inspect has no answer that could change
	var files []string
	for _, r := range known {
		files = append(files, r.settings...)
	}
	return files
}

func (r Runtime) inspect(t Target) client.Runtime {
	_, noProgram := exec.LookPath(r.program)
	_, noDir := os.Stat(r.dir)
	blank := client.Runtime{Name: r.Name, Title: r.Title, Installed: noProgram == nil || noDir == nil}
	if !blank.Installed {
		return blank
	}
	found := report{blank}
	if err := r.driver.inspect(t, &found); err != nil {
		blank.Connected = found.Connected
		blank.Faults = []client.Gap{{
			Detail: fmt.Sprintf("The settings of %s cannot be read: %v.", r.Title, err),
			Remedy: fmt.Sprintf("Correct that file, then run `agentd connect %s`.", r.Name),
		}}
		return blank
	}
	if !found.Connected {
		found.Faults, found.Holes = nil, nil
	}
	return found.Runtime
}

// A report gathers what is true of one runtime. Its faults and holes count only if the runtime is connected.
type report struct{ client.Runtime }

// fault notes why the hook or the sandbox does not hold.
func (r *report) fault(remedy, format string, args ...any) {
	r.Faults = append(r.Faults, client.Gap{Detail: fmt.Sprintf(format, args...), Remedy: remedy})
}

// hole notes a way round the hook or the sandbox that `connect` cannot close.
func (r *report) hole(remedy, format string, args ...any) {
	r.Holes = append(r.Holes, client.Gap{Detail: fmt.Sprintf(format, args...), Remedy: remedy})
}

// reconnect is the remedy for whatever `connect` puts right.
func (r *report) reconnect() string { return "Run `agentd connect " + r.Name + "`." }

// isolate is the remedy for whatever only the wall puts right.
const isolate = "Run `agentd isolate`."
