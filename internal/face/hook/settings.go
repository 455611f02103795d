package hook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Settings are the files, and the directories of them, that keep the runtimes' hooks on.
type Settings struct {
	Absolute []string
	// InProject are relative to any project, and start with a directory, as .claude/settings.json does.
	InProject []string
	// ReadOnly are files and directories that may be named, but not written by a file tool while there is no wall.
	ReadOnly []string
}

// switchOff matches the commands that change [Settings] against the hook without naming them.
var switchOff = sync.OnceValue(func() *regexp.Regexp {
	const more, end = `[^;|&\n]*`, `($|[\s;|&)])`
	return regexp.MustCompile(strings.Join([]string{
		`\bagentd\b` + more + ` connect ` + more + `--(remove|unprotected)\b`,
		`\b(plugins|extensions)\s+(disable|uninstall)\b` + more + `\s(agentd|--all)` + end,
		`\bopenclaw\b` + more + `\sconfig\s+(set|unset)\b` + more +
			`\splugins(\W+(entries\W+agentd|enabled|allow|deny)\b|(\.entries)?` + end + `)`,
		`\bcodex\b` + more + `\s(features\s+disable\s+|--disable[\s=]+)(codex_)?hooks\b`,
		`\bcodex\b` + more + `\sfeatures\s+enable\s+(unified_exec_tty|shell_snapshot)\b`,
		`\bcodex\b` + more + `\s(-c|--config)[\s=]*features\.(codex_)?hooks\s*=\s*false\b`,
	}, "|"))
})

// checkSwitch refuses such a command.
func checkSwitch(call Call) error {
	fields, _ := call.Input.(map[string]any)
	for _, key := range commandFields {
		line := commandLine(fields[key])
		names := func(program string) bool { return strings.Contains(line, program) }
		if !slices.ContainsFunc([]string{"agentd", "openclaw", "codex", "gemini"}, names) {
			continue // which saves most calls the compiling
		}
		if switchOff().MatchString(strings.NewReplacer("'", "", `"`, "").Replace(withoutMentions(line))) {
			return errors.New("only the principal may take agentd out of a runtime")
		}
	}
	return nil
}

// A settingsMatcher finds the paths that lead to [Settings]. A nil one finds none.
type settingsMatcher struct {
	Settings
	// targets are where Absolute lead, since a file may be a link into a folder of dotfiles. They are found on need.
	targets []string
	// found is what was last matched.
	found string
}

func newSettingsMatcher(s Settings) *settingsMatcher { return &settingsMatcher{Settings: s} }

// match returns the settings that a path or a pattern names, also through links, or "". Info is nil if it does not exist.
func (m *settingsMatcher) match(path string, info fs.FileInfo) string {
	if m == nil {
		return ""
	}
	file := m.named(path)
	switch {
	case file != "":
	case info != nil:
		file = m.linked(resolved(path))
	case m.hasName(filepath.Base(path)):
		file = m.linked(filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path)))
	}
	if file != "" {
		m.found = file
	}
	return file
}

// named goes by the path's spelling alone.
func (m *settingsMatcher) named(path string) string {
	isPattern := strings.ContainsAny(path, "*?[") && filepath.Base(path) != ".*" // which is mostly a regular expression
	for _, file := range m.Absolute {
		if within(file, path) || (isPattern && shellMatches(path, file)) {
			return file
		}
	}
	slashed := strings.ToLower(filepath.ToSlash(path)) + "/"
	for _, name := range m.InProject {
		if strings.Contains(slashed, name) && strings.Contains(slashed, "/"+name+"/") {
			return path
		}
		if !isPattern {
			continue
		}
		if file := filepath.Join(filepath.Dir(filepath.Dir(path)), name); shellMatches(path, file) {
			return file
		}
	}
	return ""
}

// linked is named for a path whose links have been followed.
func (m *settingsMatcher) linked(path string) string {
	if m.targets == nil {
		for _, file := range m.Absolute {
			if _, err := os.Stat(file); err == nil {
				file = resolved(file)
			}
			m.targets = append(m.targets, file)
		}
	}
	if i := slices.IndexFunc(m.targets, func(target string) bool { return within(target, path) }); i >= 0 {
		return m.Absolute[i]
	}
	return m.named(path)
}

func (m *settingsMatcher) hasName(name string) bool {
	same := func(file string) bool { return strings.EqualFold(filepath.Base(file), name) }
	return slices.ContainsFunc(m.Absolute, same) || slices.ContainsFunc(m.InProject, same)
}

// holds reports whether dir is a runtime's own directory, such as ~/.claude, which could be moved away whole.
func (m *settingsMatcher) holds(dir string) bool {
	name := filepath.Base(dir)
	if m == nil || !strings.HasPrefix(name, ".") {
		return false
	}
	ofUser := slices.ContainsFunc(m.Absolute, func(file string) bool { return filepath.Dir(file) == dir })
	ofProject := slices.ContainsFunc(m.InProject, func(file string) bool { return filepath.Dir(file) == name })
	return ofUser || ofProject
}

// shellMatches is [filepath.Match] as a shell does it, where a wildcard does not stand for a leading dot.
func shellMatches(pattern, path string) bool {
	matched, _ := filepath.Match(pattern, path)
	hidden := string(filepath.Separator) + "."
	return matched && strings.Count(pattern, hidden) == strings.Count(path, hidden)
}
