package runtimes

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/wake"
)

// wakeFolder, among a runtime's settings, is for the turns that a wake starts when no other folder is trusted.
const wakeFolder = "agentd-wakes"

func (r Runtime) ownWakeDir() string { return filepath.Join(r.dir, wakeFolder) }

// wakeDir chooses where a wake runs: where it has so far, or else here, but only if the user has told the
// runtime to trust that folder. A turn with no terminal would take up a folder's settings without asking.
func (p *Plan) wakeDir(trusted func(dir string) bool) string {
	here, _ := os.Getwd()
	for _, dir := range []string{p.storedWake().Dir, here} {
		if dir != "" && dir != p.r.ownWakeDir() && trusted(dir) {
			return dir
		}
	}
	return p.r.ownWakeDir()
}

// planWakeIn sets a wake that runs the runtime's program with args in dir, or removes it.
func (p *Plan) planWakeIn(dir string, args ...string) error {
	if p.o.NoWake && !p.o.Remove {
		return nil
	}
	const note = "agentd starts a turn in this folder when the agent has mail.\n"
	wanted := dir == p.r.ownWakeDir() && !p.o.Remove
	if err := p.own("wake", filepath.Join(p.r.ownWakeDir(), "README"), []byte(note), wanted); err != nil {
		return err
	}
	p.planCommand(dir, args)
	return nil
}

// planCommand takes "" for the folder that the wake has, or else this one.
func (p *Plan) planCommand(dir string, args []string) {
	if p.o.NoWake {
		return
	}
	if p.o.Remove {
		p.removeWake()
		return
	}
	w := client.Wake{Name: p.r.Name, Command: append([]string{p.r.program}, args...)}
	c := Change{Part: "wake", Action: "set", Target: w.Name, Detail: child.ShellLine(w.Command...)}
	if p.o.sharedByHand() {
		watch := child.ShellLine(
			append([]string{p.o.Binary, "wake", "watch", "--home", p.o.Home, "--"}, w.Command...)...)
		if dir != "" {
			watch = child.ShellLine("cd", dir) + " && " + watch
		}
		p.leave(c, "the daemon would run it as its own user; keep this running as yourself instead: %s", watch)
		return
	}
	pinned, err := wake.Here(wake.Wake(w))
	w = client.Wake(pinned)
	if err != nil {
		p.leave(c, "%v; run this again once %s is on PATH", err, p.r.program)
		return
	}
	stored := p.storedWake()
	w.Dir = cmp.Or(dir, stored.Dir, w.Dir)
	if !slices.Equal(stored.Command, w.Command) || stored.Dir != w.Dir || stored.Path == "" {
		c.Detail += ", in " + w.Dir
		p.setWake(c, w)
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
		planAct(
			p,
			Change{Part: "wake", Action: "remove", Target: p.r.Name},
			client.RemoveWake,
			client.NameRequest{Name: p.r.Name},
		)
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
