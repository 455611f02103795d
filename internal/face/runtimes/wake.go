package runtimes

import (
	"context"
	"slices"

	"agentd/client"
	"agentd/internal/child"
	"agentd/internal/wake"
)

// planWakeCommand sets a wake that runs the runtime's program with args, or removes it.
func (p *Plan) planWakeCommand(args ...string) {
	if p.o.NoWake {
		return
	}
	if p.o.Remove {
		p.removeWake()
		return
	}
	w := client.Wake{Name: p.r.Name, Command: append([]string{p.r.program}, args...)}
	c := Change{Part: "wake", Action: "set", Target: w.Name, Detail: child.ShellLine(w.Command...)}
	if p.o.keysApart() && !p.o.walled() {
		p.leave(c, "the daemon would run it as its own user; keep this running as yourself instead: %s",
			child.ShellLine(append([]string{p.o.Binary, "wake", "watch", "--home", p.o.Home, "--"}, w.Command...)...))
	} else if here, err := wake.Here(w); err != nil {
		p.leave(c, "%v; run this again once %s is on PATH", err, p.r.program)
	} else if !slices.Equal(p.storedWake().Command, here.Command) {
		c.Detail += ", in " + here.Dir
		p.setWake(c, here)
	}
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
