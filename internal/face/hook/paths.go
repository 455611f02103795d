package hook

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"agentd/internal/config"
)

// A search looks through a call for the workspace's own files. It stops an
// agent that was talked into reading them, not a program that hides its aim.
type search struct {
	home      string
	protected []string
	expand    *strings.Replacer
	dir       string
}

// homeToken stands for the workspace while a text is split into words, since its path may have spaces.
const homeToken = "\x00"

// names returns the protected file that call names, or "".
func names(call Call, home config.Workspace) string {
	user, _ := os.UserHomeDir()
	s := &search{home: string(home), dir: call.Dir, protected: []string{home.AgentKey(), home.PrincipalKey(), home.Store(), home.StopMark()}}
	if file := os.Getenv("AGENTD_PASSPHRASE_FILE"); file != "" {
		s.protected = append(s.protected, file)
	}
	replacements := []string{`"`, "", "'", "", `\ `, " ", "file://", "", "~/", user + "/"}
	for name, value := range map[string]string{"HOME": user, "AGENTD_HOME": s.home, "XDG_CONFIG_HOME": os.Getenv("XDG_CONFIG_HOME")} {
		replacements = append(replacements, "$"+name, value, "${"+name+"}", value)
	}
	s.expand = strings.NewReplacer(replacements...)
	if s.dir == "" {
		s.dir, _ = os.Getwd()
	}
	return s.value(call.Input)
}

func (s *search) value(v any) (file string) {
	switch v := v.(type) {
	case string:
		return cmp.Or(s.path(s.dir, v), s.text(v))
	case []any:
		for _, item := range v {
			file = cmp.Or(file, s.value(item))
		}
	case map[string]any:
		return s.value(slices.Collect(maps.Values(v)))
	}
	return file
}

func (s *search) text(text string) string {
	text = strings.ReplaceAll(s.expand.Replace(text), s.home, homeToken)
	dir, previous, seen := s.dir, "", map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";|&<>(){}=,`@", r) }) {
		if word = strings.ReplaceAll(word, homeToken, s.home); previous == "cd" || previous == "pushd" || previous == "-C" {
			dir, seen = absolute(dir, word), map[string]bool{}
		}
		if previous = word; !seen[word] && strings.ContainsAny(word, `/\.*?`) {
			if file := s.path(dir, word); file != "" {
				return file
			}
			seen[word] = true
		}
	}
	return ""
}

// path matches a path or a pattern, also through links.
func (s *search) path(dir, path string) string {
	const longest = 4096
	if len(path) > longest {
		return ""
	}
	path = absolute(dir, path)
	info, _ := os.Stat(path)
	for _, file := range s.protected {
		if matched, _ := filepath.Match(path, file); matched || strings.EqualFold(path, file) {
			return file
		}
		if info == nil {
			continue
		}
		if other, err := os.Stat(file); err == nil && os.SameFile(info, other) {
			return file
		}
	}
	return ""
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
