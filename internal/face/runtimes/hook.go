package runtimes

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"agentd/internal/edge/child"
)

// A hook is where and how a runtime's JSON settings take a command to run before each tool.
type hook struct {
	file, event string
	timeout     int // in the runtime's own unit
	onFailure   string
	powerShell  bool // runs its line, and not a POSIX shell
}

type hookGroup struct {
	Matcher string        `json:"matcher"`
	Hooks   []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type      string `json:"type"`
	Command   string `json:"command"`
	Timeout   int    `json:"timeout"`
	OnFailure string `json:"onFailure,omitzero"`
}

func (t Target) gate() []string { return []string{t.Binary, "gate", "--home", t.Home} }

// orBlock makes a block of a missing or crashed binary, whose status would let the tool run.
const orBlock = " || exit 2"

// orBlockInPowerShell does so in PowerShell, which on Windows has no ||.
const orBlockInPowerShell = "; if (-not $?) { exit 2 }"

// gate is the command that this plan's hook runs.
func (p *Plan) gate() []string {
	if p.machine {
		return []string{p.o.Binary, "gate", "--machine"}
	}
	return p.o.gate()
}

// hookLine is that command for a POSIX shell.
func (p *Plan) hookLine() string { return child.ShellLine(p.gate()...) + orBlock }

// line is that command for the shell that runs h.
func (h hook) line(p *Plan) string {
	if !h.powerShell {
		return p.hookLine()
	}
	words := p.gate()
	for i, word := range words {
		if filepath.IsAbs(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", "''") + "'"
		}
	}
	return "& " + strings.Join(words, " ") + orBlockInPowerShell
}

func (h hook) group(p *Plan) hookGroup {
	return hookGroup{".*", []hookCommand{{"command", h.line(p), h.timeout, h.onFailure}}}
}

const shellWord = `((?:[^\s'\\;&|]|'[^']*'|\\.)+)`

// gateLine matches our hook for any binary and workspace, and the plain one that people type.
var gateLine = regexp.MustCompile(`^(?:` + shellWord + ` gate (?:--home ` + shellWord + `|(--machine))` +
	regexp.QuoteMeta(orBlock) + `|((?:\S*/)?agentd) gate)$`)

var quoting = regexp.MustCompile(`'([^']*)'|\\(.)`)

// A gateCall is what one of our hook lines runs.
type gateCall struct {
	binary, home string
	machine      bool
}

func parseGate(line string) (_ gateCall, ok bool) {
	if command, ok := strings.CutSuffix(line, orBlockInPowerShell); ok {
		line = strings.ReplaceAll(strings.TrimPrefix(command, "& "), "''", `'\''`) + orBlock
	}
	match := gateLine.FindStringSubmatch(line)
	if match == nil {
		return gateCall{}, false
	}
	unquote := func(word string) string { return quoting.ReplaceAllString(word, "$1$2") }
	call := gateCall{binary: unquote(match[1] + match[4]), home: unquote(match[2]), machine: match[3] != ""}
	if !strings.ContainsAny(call.binary, `/\`) {
		call.binary, _ = exec.LookPath(call.binary)
	}
	return call, true
}

// guards reports whether a hook's line asks this workspace's gate.
func (t Target) guards(line string) bool {
	call, ok := parseGate(line)
	if call.machine {
		return t.walled() // only an administrator chose its binary
	}
	return ok && t.isHome(call.home) && t.isBinary(call.binary)
}

// blocks reports whether the runtime waits for a command of group before every tool, and heeds its status.
func (h hook) blocks(group, command *hujson.Value) bool {
	if !slices.Contains([]string{".*", "*", ""}, text(group.Find("/matcher"))) || text(command.Find("/type")) != "command" {
		return false
	}
	// Each of these has it run in the background, only sometimes, otherwise, or under a name that can be disabled.
	for _, key := range []string{"async", "asyncRewake", "once", "if", "args", "shell", "name"} {
		if v := command.Find("/" + key); v != nil && text(v) != "false" {
			return false
		}
	}
	// A hook that is cut short lets the tool run.
	timeout, err := strconv.ParseFloat(text(command.Find("/timeout")), 64)
	return err != nil || timeout >= float64(h.timeout)
}

// linesFor returns the file's hooks for this workspace. Other settings may keep them from running.
func (h hook) linesFor(t Target) ([]string, error) {
	d, err := openDocument(h.file)
	if err != nil {
		return nil, err
	}
	groups, err := d.find('[', "hooks", h.event)
	var lines []string
	for _, group := range entries(groups) {
		for _, command := range entries(group.value.Find("/hooks")) {
			line := text(command.value.Find("/command"))
			if t.guards(line) && h.blocks(group.value, command.value) {
				lines = append(lines, line)
			}
		}
	}
	return lines, err
}

// guards reports whether there is any.
func (h hook) guards(t Target) (bool, error) {
	lines, err := h.linesFor(t)
	return len(lines) > 0, err
}

// planHook leaves h with exactly one hook of ours, or with none.
func (p *Plan) planHook(h hook) error {
	d, err := p.document(h.file)
	if err != nil {
		return err
	}
	groups, err := d.find('[', "hooks", h.event)
	if err != nil {
		return err
	}
	// One hook that is already right stays, with whatever the user has tuned in it.
	line, kept := h.line(p), false
	dropped := dropGates(groups, func(group, command *hujson.Value) bool {
		keep := !kept && !p.o.Remove && text(command.Find("/command")) == line && h.blocks(group, command)
		kept = kept || keep
		return keep
	})
	c := Change{Part: "hook", Action: "edit", Target: h.file, Detail: "take agentd gate out of hooks." + h.event}
	switch {
	case !p.o.Remove && !kept:
		c.Detail = "hooks." + h.event + " runs " + line
		err = d.push(h.group(p), "hooks", h.event)
	case dropped:
		d.prune("hooks", h.event)
	default:
		return nil
	}
	p.write(c, d.bytes())
	return err
}

// dropGates takes our commands out of groups, but for those to keep, and then any group that this emptied.
func dropGates(groups *hujson.Value, keep func(group, command *hujson.Value) bool) (dropped bool) {
	drop(groups, func(group *hujson.Value) bool {
		commands := group.Find("/hooks")
		hit := drop(commands, func(c *hujson.Value) bool {
			_, ours := parseGate(text(c.Find("/command")))
			return ours && !keep(group, c)
		})
		dropped = dropped || hit
		return hit && vacant(commands)
	})
	return dropped
}
