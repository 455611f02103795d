package runtimes

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"agentd/client"
	"agentd/internal/child"
	"agentd/internal/wake"
)

// planWakeCommand sets a wake that runs the runtime's program, or removes a wake of either kind.
func (p *Plan) planWakeCommand() error {
	if p.o.NoWake || (p.r.wake == nil && !p.r.webhook) {
		return nil
	}
	if p.o.Remove {
		p.removeWake()
		return nil
	}
	if p.r.webhook {
		return nil
	}
	w := client.Wake{Name: p.r.Name, Command: append([]string{p.r.program}, p.r.wake...)}
	if i := slices.Index(w.Command, "{thread}"); i >= 0 {
		w.Command[i] = p.o.Thread
	}
	c := Change{Part: "wake", Action: "set", Target: w.Name, Detail: child.ShellLine(w.Command...)}
	if p.o.Shared {
		p.leave(c, "the daemon would run it as its own user; keep this running as yourself instead: %s",
			child.ShellLine(append([]string{p.o.Binary, "wake", "watch", "--home", p.o.Home, "--"}, w.Command...)...))
	} else if here, err := wake.Here(w); err != nil {
		p.leave(c, "%v; run this again once %s is on PATH", err, p.r.program)
	} else if !slices.Equal(p.storedWake().Command, here.Command) {
		c.Detail += ", in " + here.Dir
		p.setWake(c, here)
	}
	return nil
}

func (p *Plan) storedWake() client.Wake {
	if p.o.Wakes != nil {
		for _, w := range p.o.Wakes.Wakes {
			if w.Name == p.r.Name {
				return w
			}
		}
	}
	return client.Wake{}
}

func (p *Plan) setWake(c Change, w client.Wake) { planAct(p, c, client.SetWake, w) }

func (p *Plan) removeWake() {
	if p.o.Wakes == nil || p.storedWake().Name != "" {
		planAct(p, Change{Part: "wake", Action: "remove", Target: p.r.Name}, client.RemoveWake, client.NameRequest{Name: p.r.Name})
	}
}

// planAct plans a principal's act on the wakes.
func planAct[In any](p *Plan, c Change, op client.Op[In, client.Wakes], in In) {
	if p.o.Wakes == nil {
		p.leave(c, "the daemon is not running; start it with `agentd run`, and run this again")
		return
	}
	p.add(c, func(ctx context.Context) error {
		conn, err := p.o.Principal(ctx)
		if err == nil {
			_, err = op.Call(ctx, conn, in)
		}
		return err
	})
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

func (p *Plan) planWebhook() error {
	if !p.r.webhook || p.o.NoWake || p.o.Remove {
		return nil
	}
	var g gateway
	if err := lookUp(p.r.registry, &g); err != nil {
		return err
	}
	w := client.Wake{Name: p.r.Name, Token: g.token()}
	w.URL = fmt.Sprintf("http://127.0.0.1:%d%s", cmp.Or(g.Gateway.Port, 18789), path.Join("/", cmp.Or(g.Hooks.Path, "hooks"), "wake"))
	c := Change{Part: "wake", Action: "set", Target: w.Name, Detail: w.URL}
	switch {
	case g.Hooks.Enabled == nil && g.Hooks.Token == nil:
		if w.Token = rand.Text(); p.openWebhook(w.Token) {
			p.setWake(c, w)
			return nil
		}
		fallthrough
	case g.Hooks.Enabled == nil || !*g.Hooks.Enabled:
		p.leave(c, "set hooks.enabled to true and hooks.token to a secret in %s, and run this again", p.r.registry)
	case p.storedWake().URL == w.URL:
	case w.Token == "":
		p.leave(c, "hooks.token cannot be read from %s; put it in a file, and run: %s --token-file FILE", p.r.registry,
			child.ShellLine(p.o.Binary, "wake", "add", w.Name, "--home", p.o.Home, "--url", w.URL))
	default:
		p.setWake(c, w)
	}
	return nil
}

// openWebhook plans to turn the webhook on, unless other users could read the
// token, or the file is in a dialect that can be read but not edited in place.
func (p *Plan) openWebhook(token string) bool {
	if info, err := os.Stat(p.r.registry); err == nil && info.Mode()&0o044 != 0 && runtime.GOOS != "windows" {
		return false
	}
	d, err := openDocument(p.r.registry)
	if err != nil || d.put(true, "hooks", "enabled") != nil || d.put(token, "hooks", "token") != nil {
		return false
	}
	p.write(Change{Part: "wake", Action: "edit", Target: p.r.registry, Detail: "turn hooks.enabled on, with a new hooks.token"}, d.bytes())
	return true
}
