package hook

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentd/internal/edge/config"
)

// A search looks through a call for the files that the agent must leave alone. It
// stops an agent that was talked into touching them, not a program that hides its aim.
type search struct {
	protected []string
	settings  *settingsMatcher // nil within prose
	expand    *strings.Replacer
	// hide and show keep the names in a protected path whole while a text is split into words.
	hide, show *strings.Replacer
	user, dir  string
	// whole is the directory that no command may take as a whole.
	whole string
	// moves is set if the tool itself moves or removes what it is given.
	moves bool
}

func separates(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";|&<>(){}=,`@", r) }

// searchTools read all that is under the folder in which they start.
var searchTools = []string{"grep_search", "search_file_content", "read_many_files"}

var movingTool = regexp.MustCompile(`(?i)move|rename|delete`)

// checkPaths refuses a call that names the workspace's own files, or a hook's settings.
func checkPaths(call Call, home config.Workspace, settings Settings) error {
	s := newSearch(call.Dir, home, settings)
	s.moves = movingTool.MatchString(call.Tool)
	file := s.value(call.Input)
	if file != "" && s.settings.found == file {
		return fmt.Errorf("%s keeps the safety stop on, so it is for the principal alone", file)
	}
	if file != "" {
		return fmt.Errorf("%s is not for the agent to touch; use the agentd tools instead", file)
	}
	if !slices.Contains(searchTools, call.Tool) || home.IsShared() {
		return nil
	}
	fields, _ := call.Input.(map[string]any)
	start, _ := fields["dir_path"].(string)
	for _, spelling := range spellings(s.expand.Replace(start)) {
		if within(resolved(absolute(s.dir, spelling)), resolved(string(home))) {
			return fmt.Errorf(
				"this would search %s too, which is not for the agent to touch; name a folder beside it",
				home,
			)
		}
	}
	return nil
}

func newSearch(dir string, home config.Workspace, settings Settings) search {
	user, _ := os.UserHomeDir()
	s := search{
		user: user, dir: dir, whole: string(home), settings: newSettingsMatcher(settings),
		protected: []string{home.AgentKey(), home.PrincipalKey(), home.Store(), home.StopMark(), home.Roles()},
	}
	if wall, ok := home.Wall(); ok {
		s.whole = string(wall)
	}
	passphrase := os.Getenv("AGENTD_PASSPHRASE_FILE")
	if passphrase != "" {
		s.protected = append(s.protected, passphrase)
	}
	s.hide, s.show = placeholders(filepath.Join(string(home), passphrase, user, walls))
	replacements := []string{`"`, "", "'", "", `\ `, " ", "file://", "", "~/", user + "/"}
	variables := map[string]string{"HOME": user, "AGENTD_HOME": string(home)}
	for _, name := range []string{
		"AGENTD_PASSPHRASE_FILE", "XDG_CONFIG_HOME",
		"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH",
	} {
		variables[name] = os.Getenv(name)
	}
	for name, value := range variables {
		replacements = append(replacements, "$"+name, value, "${"+name+"}", value)
	}
	s.expand = strings.NewReplacer(replacements...)
	if s.dir == "" {
		s.dir, _ = os.Getwd()
	}
	return s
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
		for _, spelling := range spellings(v) {
			file = cmp.Or(file, s.path(s.dir, spelling))
		}
		if file == "" {
			return s.text(v)
		}
	case []any:
		for _, item := range v {
			if file := s.value(item); file != "" {
				return file
			}
		}
	case map[string]any:
		for _, key := range []string{"workdir", "cwd", "dir_path"} { // where shell tools are told to run
			if dir, ok := v[key].(string); ok {
				s.dir = absolute(s.dir, s.expand.Replace(dir))
			}
		}
		for key, item := range v {
			if file := s.field(key, item); file != "" {
				return file
			}
		}
	}
	return file
}

func (s search) field(key string, value any) string {
	prose := s
	prose.settings = nil
	if slices.Contains(proseFields, key) {
		return prose.value(value)
	}
	if !slices.Contains(commandFields, key) {
		return s.value(value)
	}
	line := commandLine(value)
	done := withoutMentions(line)
	if value == done || line == "" {
		return s.value(value)
	}
	return cmp.Or(prose.value(value), s.value(done))
}

// proseFields hold what is written or said. Settings are no secret, so it may mention them.
var proseFields = []string{
	"content", "old_string", "new_string", "oldText", "newText", "new_source", "instruction",
	"text", "message", "prompt", "task", "description", "reason",
}

// spellings returns the paths that a file tool may take path for. Gemini CLI's undo these disguises.
func spellings(path string) []string {
	if len(path) > longestPath || !strings.ContainsAny(path, "%@\x00") {
		return []string{path}
	}
	var all []string
	path = strings.ReplaceAll(path, "\x00", "")
	for range 4 { // it decodes at each of a few steps
		all = append(
			all,
			path,
			strings.TrimPrefix(path, "@"),
			strings.TrimLeft(path, "@/"),
			strings.TrimPrefix(path, "file://"),
		)
		if decoded, err := url.PathUnescape(path); err == nil {
			path = decoded
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// onlyLooks are the words after which a directory's name is harmless.
var onlyLooks = []string{"cd", "pushd", "ls", "--home", "AGENTD_HOME"}

func endsCommand(r rune) bool { return strings.ContainsRune(";|&\n", r) }

func (s search) text(text string) string {
	text = s.hide.Replace(s.expand.Replace(strings.ReplaceAll(text, "\\\n", " ")))
	dir, previous, seen := s.dir, "", map[string]bool{}
	for command := range strings.FieldsFuncSeq(text, endsCommand) {
		for hidden := range strings.FieldsFuncSeq(command, separates) {
			word := s.show.Replace(hidden)
			if word == "~" {
				word = s.user
			}
			if previous == "cd" || previous == "pushd" || previous == "-C" {
				dir, seen = absolute(dir, word), map[string]bool{}
			}
			// A command on a whole directory, such as tar or mv, reaches what is in it.
			if strings.ContainsAny(word, "/.") && !slices.Contains(onlyLooks, previous) {
				path := absolute(dir, word)
				if path == s.whole && strings.Contains(word, "/") {
					return path
				}
				named := strings.HasSuffix(strings.TrimRight(word, "/."), filepath.Base(path))
				if named && s.settings.holds(path) && (s.moves || slices.Contains(displaced(command), hidden)) {
					s.settings.found = path
					return path
				}
			}
			previous = word
			if !seen[word] && strings.ContainsAny(word, `/\.*?`) {
				if file := s.path(dir, word); file != "" {
					return file
				}
				seen[word] = true
			}
		}
	}
	return ""
}

const longestPath = 4096

// path matches a path or a pattern, also through links.
func (s search) path(dir, path string) string {
	if len(path) > longestPath {
		return ""
	}
	path = absolute(dir, path)
	if side := walledSide(path); side != "" {
		return side
	}
	info, _ := os.Stat(path)
	for _, file := range s.protected {
		if matched, _ := filepath.Match(path, file); matched || strings.EqualFold(path, file) {
			return file
		}
		if info != nil && same(path, file) {
			return file
		}
		matched, _ := filepath.Match(filepath.Base(path), filepath.Base(file))
		if matched && same(filepath.Dir(path), filepath.Dir(file)) {
			return file
		}
	}
	return s.settings.match(path, info)
}

// walledSide returns the daemon's side of any user's wall that path, or a pattern, leads into. Only
// a command with an administrator's rights gets in there, but an agent may have been given those.
func walledSide(path string) string {
	separator := string(filepath.Separator)
	rest, under := strings.CutPrefix(path, walls+separator)
	user, rest, _ := strings.Cut(rest, separator)
	name, _, _ := strings.Cut(rest, separator)
	if !under {
		return ""
	}
	side := string(config.WallOf(user).Workspace())
	if matched, _ := filepath.Match(name, filepath.Base(side)); matched {
		return side
	}
	return ""
}

var walls = config.Walls()

// resolved follows the links in path, if it exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// within reports whether path is dir or lies under it, in any letter case, as on most Macs.
func within(dir, path string) bool {
	dir = strings.TrimSuffix(dir, string(filepath.Separator))
	return len(path) >= len(dir) && strings.EqualFold(path[:len(dir)], dir) &&
		(len(path) == len(dir) || os.IsPathSeparator(path[len(dir)]))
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
