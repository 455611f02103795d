package runtimes

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/child"
	"agentd/protocol"
)

// A Target is what a runtime is connected to. Both paths are absolute.
type Target struct{ Binary, Home string }

// Options say what to plan.
type Options struct {
	Target
	Remove bool
	// Layers choose the skills. They are nil if they cannot be known.
	Layers protocol.Layers
	// Shared is set if Home is only the directory that a daemon of another OS user shares.
	Shared bool

	NoWake bool
	Thread string // for a runtime whose wake names one
	// Wakes are those that the daemon has, or nil if it is not running.
	Wakes *client.Wakes
	// Principal returns a connection with the principal's authority, or [ErrNoPassphrase].
	Principal func(context.Context) (*client.Conn, error)
}

// ErrNoPassphrase leaves the wake for later.
var ErrNoPassphrase = errors.New("a wake takes the principal's passphrase; run this again in a terminal, or with --passphrase-file")

// A State is how far a change has come.
type State string

// The states of a change.
const (
	Planned State = "planned"
	Done    State = "done"
	Left    State = "left" // for the user to do
	Failed  State = "failed"
)

// A Change is one step of a plan. It shows no secret.
type Change struct {
	Part   string `json:"part"`   // hook, skill, mcp or wake
	Action string `json:"action"` // write, edit, delete, run, set or remove
	Target string `json:"target"` // a path, a command line or a wake
	Detail string `json:"detail,omitzero"`
	State  State  `json:"state"`
	// Reason says why it is left or has failed, and what to do.
	Reason string `json:"reason,omitzero"`

	apply func(context.Context) error
}

// A Plan is what differs between a runtime's settings and those wanted.
type Plan struct {
	Runtime string   `json:"runtime"`
	Changes []Change `json:"changes"`
	Advice  string   `json:"advice,omitzero"`

	r Runtime
	o Options
}

func (r Runtime) newPlan(o Options) *Plan { return &Plan{Runtime: r.Name, r: r, o: o} }

// Plan works out every change, and makes none.
func (r Runtime) Plan(o Options) (*Plan, error) {
	p := r.newPlan(o)
	if !o.Remove {
		p.Advice = strings.ReplaceAll(r.advice, "{thread}", o.Thread)
	}
	// Our own edits come before the runtime's program, which may rewrite the same file.
	for _, part := range []func() error{p.planHook, p.planHookSwitch, p.planSkills, p.planWebhook, p.planServer, p.planWakeCommand} {
		if err := part(); err != nil {
			return nil, fmt.Errorf("%w; nothing was changed", err)
		}
	}
	// A prompt for the passphrase comes last, so that no file goes stale while it waits.
	if i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Part == "wake" && c.Action == "set" }); i >= 0 {
		c := p.Changes[i]
		p.Changes = append(slices.Delete(p.Changes, i, i+1), c)
	}
	return p, nil
}

// Apply makes the planned changes. One that fails does not stop the others.
func (p *Plan) Apply(ctx context.Context) error {
	var failures error
	for i := range p.Changes {
		c := &p.Changes[i]
		if c.State != Planned {
			continue
		}
		switch err := c.apply(ctx); {
		case err == nil:
			c.State = Done
		case errors.Is(err, ErrNoPassphrase):
			c.State, c.Reason = Left, err.Error()
		default:
			c.State, c.Reason, failures = Failed, err.Error(), errors.Join(failures, err)
		}
	}
	return failures
}

func (p *Plan) add(c Change, apply func(context.Context) error) {
	c.State, c.apply = Planned, apply
	p.Changes = append(p.Changes, c)
}

func (p *Plan) leave(c Change, format string, args ...any) {
	c.State, c.Reason = Left, fmt.Sprintf(format, args...)
	p.Changes = append(p.Changes, c)
}

func (p *Plan) planServer() error {
	var server *struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	if err := lookUp(p.r.registry, &server, append(slices.Clone(p.r.servers), "agentd")...); err != nil {
		return err
	}
	args := []string{"mcp", "--home", p.o.Home}
	if server != nil {
		if !p.o.Remove && server.Command == p.o.Binary && slices.Equal(server.Args, args) {
			return nil
		}
		p.run(p.r.unregister)
	}
	if p.o.Remove {
		return nil
	}
	register := append(slices.Clone(p.r.register), p.o.Binary)
	if p.r.separator {
		register = append(register, "--")
	}
	for _, arg := range args {
		if p.r.argFlag != "" {
			register = append(register, p.r.argFlag)
		}
		register = append(register, arg)
	}
	p.run(register)
	return nil
}

// run plans a call of the runtime's own program.
func (p *Plan) run(args []string) {
	const patience = 2 * time.Minute
	args = append([]string{p.r.program}, args...)
	c := Change{Part: "mcp", Action: "run", Target: child.ShellLine(args...)}
	if _, err := exec.LookPath(p.r.program); err != nil {
		p.leave(c, "%s is not on PATH; run this command once it is", p.r.program)
		return
	}
	p.add(c, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if output, err := child.Command(ctx, args).CombinedOutput(); err != nil {
			return fmt.Errorf("%s failed (%w): %.500s", p.r.program, err, strings.TrimSpace(string(output)))
		}
		return nil
	})
}
