package runtimes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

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
		if r.moreSettings != nil {
			files = append(files, r.moreSettings()...)
		}
	}
	return files
}

// HookSettings returns what keeps any runtime's hook on: the user's and the
// machine's files and directories, and those of a project, relative to it.
func HookSettings() (absolute, inProject []string) {
	home, _ := os.UserHomeDir() // with none, the rest still counts
	for _, r := range table(home) {
		for _, path := range r.settings {
			absolute = append(absolute, path)
			if filepath.Ext(path) != "" {
				absolute = append(absolute, undoFile(path)) // from which `connect` would restore anything
			}
		}
		inProject = append(inProject, r.projectSettings...)
	}
	return slices.DeleteFunc(absolute, func(path string) bool { return !filepath.IsAbs(path) }), inProject
}

// Unsandboxed returns what is run outside every sandbox: this program, and the user's services.
func Unsandboxed() []string {
	program, _ := os.Executable()
	home, _ := os.UserHomeDir() // what is not known gives no absolute path
	paths := []string{
		program, filepath.Join(home, "Library", "LaunchAgents"),
		filepath.Join(home, ".config", "systemd"), filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "systemd"),
		filepath.Join(home, ".local", "share", "systemd"), filepath.Join(os.Getenv("XDG_DATA_HOME"), "systemd"),
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

// projectFiles returns the paths that names have in each of dirs, and in the current directory.
func projectFiles(dirs []string, names ...string) []string {
	if here, err := os.Getwd(); err == nil {
		dirs = append(dirs, here)
	}
	var files []string
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		for _, name := range names {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// fromSettings makes a path absolute as a runtime does one in the settings of project.
func fromSettings(home, project, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(project, path)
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
