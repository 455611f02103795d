package runtimes

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/edge/child"
)

// openClaw is OpenClaw, whose hook is a plugin.
type openClaw struct {
	registry registry
	plugin   string // its directory
}

func newOpenClaw(home string) Runtime {
	dir := cmp.Or(os.Getenv("OPENCLAW_STATE_DIR"), filepath.Join(home, ".openclaw"))
	file := cmp.Or(os.Getenv("OPENCLAW_CONFIG_PATH"), filepath.Join(dir, "openclaw.json"))
	o := openClaw{registry{file, []string{"mcp", "servers", "agentd"}}, filepath.Join(dir, "extensions", "agentd")}
	return Runtime{
		Name: "openclaw", Title: "OpenClaw", aliases: []string{"open-claw"},
		program: "openclaw", dir: dir, skills: filepath.Join(home, ".agents", "skills"), driver: o,
		settings: []string{file, filepath.Join(o.plugin, "gate.json"), filepath.Join(o.plugin, "index.js")},
	}
}

func (o openClaw) plan(p *Plan) error {
	p.Advice = "It loads the plugin when its gateway starts: openclaw gateway restart"
	add := []string{"mcp", "add", "agentd", "--command", p.o.Binary}
	for _, arg := range p.o.server().Args {
		add = append(add, "--arg", arg)
	}
	return inOrder(
		func() error { return o.planPlugin(p) },
		func() error { return o.planPluginSwitch(p) },
		p.planSkills,
		func() error { return o.planWebhook(p) },
		func() error { return p.planServer(o.registry, add, []string{"mcp", "unset", "agentd"}) },
	)
}

func (openClaw) planMachine(*Plan) error { return nil }

func (o openClaw) inspect(t Target, r *report) error {
	var gate []string
	serves, serverErr := o.registry.serves(t)
	gateErr := lookUp(filepath.Join(o.plugin, "gate.json"), &gate)
	off, offErr := o.pluginIsOff()
	own := t.guards(child.ShellLine(gate...) + orBlock)
	r.Connected, r.Gated = serves || own, own && !off
	if !r.Gated {
		r.fault(r.reconnect(), "OpenClaw does not load the plugin.")
	}
	return cmp.Or(serverErr, gateErr, offErr)
}

func (o openClaw) planPlugin(p *Plan) error {
	gate, err := json.Marshal(p.o.gate())
	err = cmp.Or(err, p.own("hook", filepath.Join(o.plugin, "gate.json"), append(gate, '\n'), !p.o.Remove))
	for _, name := range []string{"index.js", "package.json", "openclaw.plugin.json"} {
		content, readErr := embedded.ReadFile("plugin/" + name)
		err = cmp.Or(err, readErr, p.own("hook", filepath.Join(o.plugin, name), content, !p.o.Remove))
	}
	return err
}

func (o openClaw) planPluginSwitch(p *Plan) error {
	off, err := o.pluginIsOff()
	if off && !p.o.Remove {
		p.leave(Change{Part: "hook", Action: "edit", Target: o.registry.file},
			"a halt will not stop any tool until plugins (enabled, allow, deny and entries) lets the plugin agentd load")
	}
	return err
}

func (o openClaw) pluginIsOff() (bool, error) {
	var plugins struct {
		Enabled *bool    `json:"enabled"`
		Allow   []string `json:"allow"`
		Deny    []string `json:"deny"`
		Entries struct {
			Agentd struct {
				Enabled *bool `json:"enabled"`
			} `json:"agentd"`
		} `json:"entries"`
	}
	err := lookUp(o.registry.file, &plugins, "plugins")
	unlisted := len(plugins.Allow) > 0 && !slices.Contains(plugins.Allow, "agentd")
	return isOff(plugins.Enabled) || isOff(plugins.Entries.Agentd.Enabled) || slices.Contains(plugins.Deny, "agentd") || unlisted, err
}

// gateway is what OpenClaw's settings say of its webhook.
type gateway struct {
	Gateway struct {
		Port int `json:"port"`
	} `json:"gateway"`
	Hooks struct {
		Enabled *bool  `json:"enabled"`
		Token   any    `json:"token"` // may refer to a secret elsewhere
		Path    string `json:"path"`
	} `json:"hooks"`
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// token returns "" if the token cannot be known here.
func (g gateway) token() string {
	token, _ := g.Hooks.Token.(string)
	for _, match := range variable.FindAllStringSubmatch(token, -1) {
		value := os.Getenv(match[1])
		if value == "" {
			return ""
		}
		token = strings.ReplaceAll(token, match[0], value)
	}
	return strings.TrimSpace(token)
}

func (o openClaw) planWebhook(p *Plan) error {
	if p.o.NoWake {
		return nil
	}
	if p.o.Remove {
		p.removeWake()
		return nil
	}
	var g gateway
	if err := lookUp(o.registry.file, &g); err != nil {
		return err
	}
	w := client.Wake{Name: p.r.Name, Token: g.token()}
	w.URL = fmt.Sprintf("http://127.0.0.1:%d%s", cmp.Or(g.Gateway.Port, 18789), path.Join("/", cmp.Or(g.Hooks.Path, "hooks"), "wake"))
	c := Change{Part: "wake", Action: "set", Target: w.Name, Detail: w.URL}
	switch {
	case g.Hooks.Enabled == nil && g.Hooks.Token == nil:
		if w.Token = rand.Text(); o.openWebhook(p, w.Token) {
			p.setWake(c, w)
			return nil
		}
		fallthrough
	case g.Hooks.Enabled == nil || !*g.Hooks.Enabled:
		p.leave(c, "set hooks.enabled to true and hooks.token to a secret in %s, and run this again", o.registry.file)
	case p.storedWake().URL == w.URL:
	case w.Token == "":
		p.leave(c, "hooks.token cannot be read from %s; put it in a file, and run: %s --token-file FILE", o.registry.file,
			child.ShellLine(p.o.Binary, "wake", "add", w.Name, "--home", p.o.Home, "--url", w.URL))
	default:
		p.setWake(c, w)
	}
	return nil
}

// openWebhook plans to turn the webhook on, unless other users could read the
// token, or the file is in a dialect that can be read but not edited in place.
func (o openClaw) openWebhook(p *Plan, token string) bool {
	if info, err := os.Stat(o.registry.file); err == nil && info.Mode()&0o044 != 0 && runtime.GOOS != "windows" {
		return false
	}
	d, err := p.document(o.registry.file)
	if err != nil || d.put(true, "hooks", "enabled") != nil || d.put(token, "hooks", "token") != nil {
		return false
	}
	p.write(Change{Part: "wake", Action: "edit", Target: o.registry.file, Detail: "turn hooks.enabled on, with a new hooks.token"}, d.bytes())
	return true
}
