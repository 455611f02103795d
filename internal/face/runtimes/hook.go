package runtimes

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"agentd/internal/child"
)

// A hook is where and how a runtime takes a command to run before each tool.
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

const shellWord = `(?:[^\s'\\;&|]|'[^']*'|\\.)+`

// gateLine matches our hook for any binary and workspace, and the plain one that people type.
var gateLine = regexp.MustCompile(`^(?:` + shellWord + ` gate --home ` + shellWord + regexp.QuoteMeta(orBlock) + `|(?:\S*/)?agentd gate)$`)

func (p *Plan) planHook() error {
	if p.r.plugin != "" {
		return p.planPlugin()
	}
	h, line := p.r.hook, child.ShellLine(p.o.gate()...)+orBlock
	d, err := openDocument(h.file)
	if err != nil {
		return err
	}
	groups, err := d.find('[', "hooks", h.event)
	if err != nil {
		return err
	}
	// One hook that is already right stays, with whatever the user has tuned in it.
	kept := false
	dropped := dropGates(groups, func(matcher, command string) bool {
		keep := !kept && !p.o.Remove && command == line && slices.Contains([]string{".*", "*", ""}, matcher)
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

func (p *Plan) planPlugin() error {
	gate, err := json.Marshal(p.o.gate())
	err = cmp.Or(err, p.own("hook", filepath.Join(p.r.plugin, "gate.json"), append(gate, '\n'), !p.o.Remove))
	for _, name := range []string{"index.js", "package.json", "openclaw.plugin.json"} {
		content, readErr := embedded.ReadFile("plugin/" + name)
		err = cmp.Or(err, readErr, p.own("hook", filepath.Join(p.r.plugin, name), content, !p.o.Remove))
	}
	return err
}

// planHookSwitch tells of a setting of the user's under which the hook would never run.
func (p *Plan) planHookSwitch() error {
	if p.o.Remove {
		return nil
	}
	var s struct {
		DisableAllHooks bool `json:"disableAllHooks"`
		Plugins         struct {
			Enabled *bool    `json:"enabled"`
			Allow   []string `json:"allow"`
			Deny    []string `json:"deny"`
			Entries struct {
				Agentd struct {
					Enabled *bool `json:"enabled"`
				} `json:"agentd"`
			} `json:"entries"`
		} `json:"plugins"`
	}
	c := Change{Part: "hook", Action: "edit", Target: cmp.Or(p.r.hook.file, p.r.registry)}
	err := lookUp(c.Target, &s)
	switch plugins := s.Plugins; {
	case s.DisableAllHooks:
		p.leave(c, "a halt will not stop any tool until you take out disableAllHooks")
	case p.r.plugin == "":
	case isOff(plugins.Enabled), isOff(plugins.Entries.Agentd.Enabled), slices.Contains(plugins.Deny, "agentd"),
		len(plugins.Allow) > 0 && !slices.Contains(plugins.Allow, "agentd"):
		p.leave(c, "a halt will not stop any tool until plugins (enabled, allow, deny and entries) lets the plugin agentd load")
	}
	return err
}

func isOff(setting *bool) bool { return setting != nil && !*setting }
