package runtimes

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"agentd/internal/child"
)

// A hook is where and how a runtime's JSON settings take a command to run before each tool.
type hook struct {
	file, event string
	timeout     int // in the runtime's own unit
	onFailure   string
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

// machineLine is the hook of the whole machine.
func machineLine(binary string) string { return child.ShellLine(binary, "gate", "--machine") + orBlock }

// hookLine is the line that this plan installs.
func (p *Plan) hookLine() string {
	if p.machine {
		return machineLine(p.o.Binary)
	}
	return child.ShellLine(p.o.gate()...) + orBlock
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

func matchesEveryTool(matcher string) bool { return slices.Contains([]string{".*", "*", ""}, matcher) }

// lines returns our commands among those that run before every tool.
func (h hook) lines() ([]string, error) {
	d, err := openDocument(h.file)
	if err != nil {
		return nil, err
	}
	groups, err := d.find('[', "hooks", h.event)
	var lines []string
	for _, group := range entries(groups) {
		for _, c := range entries(group.value.Find("/hooks")) {
			line := text(c.value.Find("/command"))
			if gateLine.MatchString(line) && matchesEveryTool(text(group.value.Find("/matcher"))) {
				lines = append(lines, line)
			}
		}
	}
	return lines, err
}

// guards reports whether the file has a hook for this workspace. Other settings may keep it from running.
func (h hook) guards(t Target) (bool, error) {
	lines, err := h.lines()
	return slices.ContainsFunc(lines, t.guards), err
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
	line, kept := p.hookLine(), false
	dropped := dropGates(groups, func(matcher, command string) bool {
		keep := !kept && !p.o.Remove && command == line && matchesEveryTool(matcher)
		kept = kept || keep
		return keep
	})
	c := Change{Part: "hook", Action: "edit", Target: h.file, Detail: "take agentd gate out of hooks." + h.event}
	switch {
	case !p.o.Remove && !kept:
		c.Detail = "hooks." + h.event + " runs " + line
		err = d.push(hookGroup{".*", []hookCommand{{"command", line, h.timeout, h.onFailure}}}, "hooks", h.event)
	case dropped:
		d.prune("hooks", h.event)
	default:
		return nil
	}
	p.write(c, d.bytes())
	return err
}

// dropGates takes our commands out of groups, but for those to keep, and then any group that this emptied.
func dropGates(groups *hujson.Value, keep func(matcher, command string) bool) (dropped bool) {
	drop(groups, func(group *hujson.Value) bool {
		commands := group.Find("/hooks")
		hit := drop(commands, func(c *hujson.Value) bool {
			command := text(c.Find("/command"))
			return gateLine.MatchString(command) && !keep(text(group.Find("/matcher")), command)
		})
		dropped = dropped || hit
		return hit && vacant(commands)
	})
	return dropped
}
