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
	"strings"

	"agentd/client"
	"agentd/internal/edge/child"
)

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

// planWebhook sets a wake that calls the gateway's webhook, which it turns on unless the user has a say in that.
func (o openClaw) planWebhook(p *Plan) error {
	file := o.registry.file
	if p.o.Remove {
		if !p.o.NoWake {
			p.removeWake()
		}
		return o.planToken(p, "")
	}
	if p.o.NoWake {
		return nil
	}
	var g gateway
	if err := lookUp(file, &g); err != nil {
		return err
	}
	route := path.Join("/", cmp.Or(g.Hooks.Path, "hooks"), "wake")
	w := client.Wake{Name: p.r.Name, Token: g.token()}
	w.URL = fmt.Sprintf("http://127.0.0.1:%d%s", cmp.Or(g.Gateway.Port, 18789), route)
	c := Change{Part: "wake", Action: "set", Target: w.Name, Detail: w.URL}
	untouched := g.Hooks.Enabled == nil && g.Hooks.Token == nil
	switch {
	case untouched && othersCanRead(file):
		p.leave(c, "other users could read a token in %s; run `chmod 600` on it, and then this again", file)
	case untouched:
		w.Token = rand.Text()
		p.setWake(c, w)
		return o.planToken(p, w.Token)
	case !isOn(g.Hooks.Enabled):
		p.leave(c, "set hooks.enabled to true and hooks.token to a secret in %s, and run this again", file)
	case p.storedWake().URL == w.URL:
	case w.Token == "":
		p.leave(c, "hooks.token cannot be read from %s; put it in a file, and run: %s --token-file FILE", file,
			child.ShellLine(p.o.Binary, "wake", "add", w.Name, "--home", p.o.Home, "--url", w.URL))
	default:
		p.setWake(c, w)
	}
	return nil
}

// planToken turns the webhook on or, with [Options.Remove], undoes that. The change does not show the token.
func (o openClaw) planToken(p *Plan, token string) error {
	before := len(p.Changes)
	err := p.planSettings("wake", o.registry.file, set("hooks.enabled", true), set("hooks.token", token))
	for i := before; i < len(p.Changes); i++ {
		p.Changes[i].Detail = "hooks.enabled and hooks.token"
	}
	return err
}

// othersCanRead reports whether the modes of a file and of its directory let in other users.
func othersCanRead(file string) bool {
	file = resolve(file)
	info, err := os.Stat(file)
	if err != nil || runtime.GOOS == "windows" {
		return false
	}
	dir, err := os.Stat(filepath.Dir(file))
	return info.Mode()&0o044 != 0 && (err != nil || dir.Mode()&0o011 != 0)
}
