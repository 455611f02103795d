package runtimes

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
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

// machineGate is in the machine's hook, whatever its program and shell.
const machineGate = " gate --machine"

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
	if !ok || !t.isBinary(call.binary) {
		return false
	}
	if call.machine {
		return t.walled()
	}
	return t.isHome(call.home)
}

// blocks reports whether the runtime waits for a command of group before every tool, and heeds its status.
func (h hook) blocks(group, command *hujson.Value) bool {
	if !slices.Contains([]string{".*", "*", ""}, text(group.Find("/matcher"))) ||
		text(command.Find("/type")) != "command" {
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
	line := h.line(p)
	var kept *hujson.Value
	var renewed bool
	if !p.o.Remove {
		if kept, renewed, err = p.keepHook(h, groups); err != nil {
			return err
		}
	}
	dropped := p.dropGates(groups, kept)
	c := Change{Part: "hook", Action: "edit", Target: h.file, Detail: "hooks." + h.event + " runs " + line}
	switch {
	case !p.o.Remove && kept == nil:
		err = d.push(h.group(p), "hooks", h.event)
	case renewed:
	case dropped:
		c.Detail = "take agentd gate out of hooks." + h.event
		d.prune("hooks", h.event)
	default:
		return nil
	}
	p.write(c, d.bytes())
	return err
}

// owns reports whether a hook is this plan's to change. An administrator's own gate for one workspace is not.
func (p *Plan) owns(command *hujson.Value) bool {
	call, ok := parseGate(text(command.Find("/command")))
	return ok && (call.machine || !p.machine)
}

// keepHook chooses a hook of ours to stay in its place, with whatever the user has tuned in it, and renews its line.
func (p *Plan) keepHook(h hook, groups *hujson.Value) (kept *hujson.Value, renewed bool, err error) {
	line := h.line(p)
	for _, group := range entries(groups) {
		for _, command := range entries(group.value.Find("/hooks")) {
			if !p.owns(command.value) || !h.blocks(group.value, command.value) {
				continue
			}
			if text(command.value.Find("/command")) == line {
				return command.value, false, nil
			}
			if text(command.value.Find("/onFailure")) == h.onFailure { // one that was typed by hand may lack it
				kept = cmp.Or(kept, command.value)
			}
		}
	}
	if kept == nil {
		return nil, false, nil
	}
	encoded, err := json.Marshal(line)
	if err != nil {
		return nil, false, err
	}
	return kept, true, overwrite(kept.Find("/command"), encoded)
}

// dropGates takes our commands out of groups, but for kept, and then any group that this emptied.
func (p *Plan) dropGates(groups, kept *hujson.Value) (dropped bool) {
	var keep hujson.ValueTrimmed // which stays the same while the entries around it move
	if kept != nil {
		keep = kept.Value
	}
	drop(groups, func(group *hujson.Value) bool {
		commands := group.Find("/hooks")
		hit := drop(commands, func(c *hujson.Value) bool { return p.owns(c) && c.Value != keep })
		dropped = dropped || hit
		return hit && vacant(commands)
	})
	return dropped
}
