package hook

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentd/internal/config"
)

// A search looks through a call for the workspace's own files. It stops an
// agent that was talked into reading them, not a program that hides its aim.
type search struct {
	protected []string
	expand    *strings.Replacer
	// hide and show keep the names in a protected path whole while a text is split into words.
	hide, show      *strings.Replacer
	user, dir, home string
}

func separates(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";|&<>(){}=,`@", r) }

// names returns the protected file that call names, or "".
func names(call Call, home config.Workspace) string {
	user, _ := os.UserHomeDir()
	s := search{user: user, home: string(home), dir: call.Dir, protected: []string{home.AgentKey(), home.PrincipalKey(), home.Store(), home.StopMark(), home.Roles()}}
	passphrase := os.Getenv("AGENTD_PASSPHRASE_FILE")
	if passphrase != "" {
		s.protected = append(s.protected, passphrase)
	}
	s.hide, s.show = placeholders(filepath.Join(string(home), passphrase))
	replacements := []string{`"`, "", "'", "", `\ `, " ", "file://", "", "~/", user + "/"}
	for name, value := range map[string]string{"HOME": user, "AGENTD_HOME": string(home), "AGENTD_PASSPHRASE_FILE": passphrase, "XDG_CONFIG_HOME": os.Getenv("XDG_CONFIG_HOME")} {
		replacements = append(replacements, "$"+name, value, "${"+name+"}", value)
	}
	s.expand = strings.NewReplacer(replacements...)
	if s.dir == "" {
		s.dir, _ = os.Getwd()
	}
	return s.value(call.Input)
}

// placeholders swaps each name in path that would be split for one that would not, and back.
func placeholders(path string) (hide, show *strings.Replacer) {
	var there, back []string
	for i, name := range strings.Split(path, string(filepath.Separator)) {
		if strings.ContainsFunc(name, separates) {
			token := "\x00" + strconv.Itoa(i) + "\x00"
			there, back = append(there, name, token), append(back, token, name)
		}
	}
	return strings.NewReplacer(there...), strings.NewReplacer(back...)
}

func (s search) value(v any) (file string) {
	switch v := v.(type) {
	case string:
		return cmp.Or(s.path(s.dir, v), s.text(v))
	case []any:
		for _, item := range v {
			file = cmp.Or(file, s.value(item))
		}
	case map[string]any:
		for _, key := range []string{"workdir", "cwd", "dir_path"} { // where shell tools are told to run
			if dir, ok := v[key].(string); ok {
				s.dir = absolute(s.dir, s.expand.Replace(dir))
			}
		}
		return s.value(slices.Collect(maps.Values(v)))
	}
	return file
}

func (s search) text(text string) string {
	text = s.hide.Replace(s.expand.Replace(text))
	dir, previous, seen := s.dir, "", map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, separates) {
		if word = s.show.Replace(word); word == "~" {
			word = s.user
		}
		if previous == "cd" || previous == "pushd" || previous == "-C" {
			dir, seen = absolute(dir, word), map[string]bool{}
		}
		// A command on the whole directory, such as tar or grep -r, reaches the keys too.
		if strings.Contains(word, "/") && absolute(dir, word) == s.home && !slices.Contains([]string{"cd", "pushd", "ls", "--home", "AGENTD_HOME"}, previous) {
			return s.home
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
func (s search) path(dir, path string) string {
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
		if info != nil && same(path, file) {
			return file
		}
		if matched, _ := filepath.Match(filepath.Base(path), filepath.Base(file)); matched && same(filepath.Dir(path), filepath.Dir(file)) {
			return file
		}
	}
	return ""
}

func same(a, b string) bool {
	aInfo, aErr := os.Stat(a)
	bInfo, bErr := os.Stat(b)
	return aErr == nil && bErr == nil && os.SameFile(aInfo, bInfo)
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
