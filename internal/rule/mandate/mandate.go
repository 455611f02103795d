// Package mandate is what a sub-agent may do.
//
// A [Role] is where the [Limits] of a worker start. Whatever is derived from
// them can only narrow, which [Limits.Wider] checks, and [Limits.Allow] applies
// them to one tool call.
package mandate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentd/protocol"
)

// Limits are all that a worker holds.
type Limits struct {
	// Tools and Facts are names in any letter case, each of which may end in *.
	Tools []string `json:"tools"`
	Facts []string `json:"facts"`
	// Clearance is the highest tier of those facts that it may read.
	Clearance protocol.Tier `json:"clearance"`
	Credits   int           `json:"credits"`
	// ReadOnly passes a shell command only if all of it is known to change nothing.
	ReadOnly bool `json:"read_only"`
	// TypedOnly keeps a peer's free text from it.
	TypedOnly bool `json:"typed_only"`
}

const maxPatterns = 256

// Validate checks that l makes sense.
func (l Limits) Validate() error {
	for _, pattern := range slices.Concat(l.Tools, l.Facts) {
		if protocol.CheckName("name", pattern) != nil || strings.Contains(strings.TrimSuffix(pattern, "*"), "*") {
			return protocol.Invalid.Errorf("%.64q is not a name, or a name that ends in *", pattern)
		}
	}
	if l.Clearance < protocol.TierOpen || l.Clearance > protocol.TierAuthorized || l.Credits < 0 || l.Credits > 1e6 ||
		len(l.Tools)+len(l.Facts) > maxPatterns {
		return protocol.Invalid.Errorf(
			"a mandate has a clearance of 1, 2 or 3, up to a million credits, and up to %d tools and facts",
			maxPatterns,
		)
	}
	return nil
}

// Covers reports whether some pattern matches name, or everything that name, as a pattern, does.
func Covers(patterns []string, name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(strings.ToLower(pattern), "*")
		return strings.HasPrefix(name, prefix) && (open || name == prefix)
	})
}

// Wider names every field in which l allows more than parent.
func (l Limits) Wider(parent Limits) (fields []string) {
	add := func(wider bool, format string, args ...any) {
		if wider {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	beyond := func(names, patterns []string) string {
		return strings.Join(
			slices.DeleteFunc(slices.Clone(names), func(name string) bool { return Covers(patterns, name) }),
			", ",
		)
	}
	tools, facts := beyond(l.Tools, parent.Tools), beyond(l.Facts, parent.Facts)
	add(tools != "", "tools (%s)", tools)
	add(facts != "", "facts (%s)", facts)
	add(l.Clearance > parent.Clearance, "clearance (%d, over %d)", l.Clearance, parent.Clearance)
	add(l.Credits > parent.Credits, "credits (%d, over %d)", l.Credits, parent.Credits)
	add(parent.ReadOnly && !l.ReadOnly, "read-only")
	add(parent.TypedOnly && !l.TypedOnly, "typed-only")
	return fields
}

// AllowsFact reports whether a fact may be read.
func (l Limits) AllowsFact(name string, tier protocol.Tier) bool {
	return tier <= l.Clearance && Covers(l.Facts, name)
}

// The names of tools in the runtimes that agentd connects to.
var (
	shellTools   = []string{"Bash", "shell", "shell_command", "exec", "exec_command", "run_shell_command"}
	readingTools = []string{
		"Read",
		"Grep",
		"Glob",
		"LS",
		"read_file",
		"read_many_files",
		"list_directory",
		"grep_search",
		"search_file_content",
	}
	webTools     = []string{"WebSearch", "WebFetch", "web_search", "web_fetch", "google_web_search"}
	writingTools = []string{"Write", "Edit", "write_file", "replace", "apply_patch"}
	// No worker may start another.
	spawningTools = []string{
		"Task",
		"Agent",
		"spawn_agent",
		"collaborationspawn_agent",
		"sessions_spawn",
		"invoke_agent",
	}

	// ownTool matches agentd's tools, however a runtime prefixes them.
	ownTool = regexp.MustCompile(`^(?:mcp_+)?agentd[_.]+(\w+)$`)
)

// IsShell reports whether tool is a runtime's shell.
func IsShell(tool string) bool { return Covers(shellTools, tool) }

// Allow returns why a tool call is beyond l, or nil. Command is what a shell tool is to run.
func (l Limits) Allow(tool, command string) error {
	switch own := ownTool.FindStringSubmatch(tool); {
	case own != nil && (strings.HasPrefix(own[1], "work_") || own[1] == "halt" || own[1] == "pause"):
		return nil
	case own != nil, Covers(spawningTools, tool):
		return errors.New("a worker can neither message peers nor start workers")
	case !Covers(l.Tools, tool):
		return fmt.Errorf("%.64s is not among its tools", tool)
	case !l.ReadOnly, Covers(readingTools, tool), Covers(webTools, tool):
		return nil
	case IsShell(tool):
		return ReadOnly(command)
	default:
		return fmt.Errorf("it is read-only, and %.64s is not known to be", tool)
	}
}

// A Role is a kind of worker.
type Role struct {
	Name string `json:"name"`
	Limits
}

// Roles are the built-in roles. None may read a fact until the principal says which.
var Roles = []Role{
	{"analyst", Limits{Tools: slices.Concat(readingTools, shellTools), Clearance: 1, Credits: 10, ReadOnly: true}},
	{
		"investigator",
		Limits{Tools: slices.Concat(readingTools, shellTools, webTools), Clearance: 1, Credits: 10, ReadOnly: true},
	},
	{"researcher", Limits{Tools: slices.Concat(readingTools, webTools, writingTools), Clearance: 1, Credits: 10}},
	{"admin", Limits{Tools: []string{"*"}, Clearance: 1, Credits: 10, TypedOnly: true}},
}

// FindRole returns the one of roles with that name, in any letter case.
func FindRole(roles []Role, name string) (Role, error) {
	names := make([]string, len(roles))
	for i, r := range roles {
		names[i] = r.Name
	}
	name, err := protocol.Choose("role", name, names)
	if err != nil {
		return Role{}, err
	}
	return roles[slices.Index(names, name)], nil
}
