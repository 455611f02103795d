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
	"agentd/internal/edge/child"
	"agentd/protocol"
)

// Options say what to plan.
type Options struct {
	Target
	Remove bool
	// Layers choose the skills. They are nil if they cannot be known.
	Layers protocol.Layers
	// Unprotected accepts an agent that can read the keys.
	Unprotected bool

	NoWake bool
	Thread string // for Codex's wake to continue, or "" to leave that as it is
	// Wakes are those that the daemon has, or nil if it is not running.
	Wakes *client.Wakes
	// Principal returns a connection with the principal's authority, or [ErrNoPassphrase].
	Principal func(context.Context) (*client.Conn, error)
}

// ErrNoPassphrase leaves the wake for later.
var ErrNoPassphrase = errors.New(
	"a wake takes the principal's passphrase; run this again in a terminal, or with --passphrase-file",
)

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
	Part   string `json:"part"`   // hook, sandbox, skill, role, mcp or wake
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
	// Faults and Holes are those that [Inspect] finds once the plan has been applied.
	Faults []client.Gap `json:"faults,omitempty"`
	Holes  []client.Gap `json:"holes,omitempty"`

	r         Runtime
	o         Options
	machine   bool                 // it changes the administrator's files
	unread    bool                 // one of those is closed to this user
	documents map[string]*document // by path, with the edits planned so far
}

// Plan works out every change, and makes none.
func (r Runtime) Plan(o Options) (*Plan, error) {
	p := &Plan{Runtime: r.Name, r: r, o: o}
	if o.sharedByHand() { // and so no sandbox would know what to hide
		if err := p.exposed("the daemon that shares this directory is not under another OS user"); err != nil {
			return nil, fmt.Errorf("%w; nothing was changed", err)
		}
	}
	if err := r.driver.plan(p); err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	if o.Remove {
		p.Advice = ""
	}
	// A prompt for the passphrase comes last, so that no file goes stale while it waits.
	if i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Part == "wake" && c.Action == "set" }); i >= 0 {
		c := p.Changes[i]
		p.Changes = append(slices.Delete(p.Changes, i, i+1), c)
	}
	return p, nil
}

// HasAgentd reports whether the runtime has our hook or our server, for whichever workspace.
func (r Runtime) HasAgentd() bool {
	removal, err := r.Plan(Options{Remove: true, NoWake: true})
	return err == nil &&
		slices.ContainsFunc(removal.Changes, func(c Change) bool { return c.Part == "hook" || c.Part == "mcp" })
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
	if !p.machine && !p.o.Remove {
		found := p.r.inspect(p.o.Target)
		p.Faults, p.Holes = found.Faults, found.Holes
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

// inOrder runs steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// An Exposure is the error of a plan that would leave the agent able to read the keys.
type Exposure struct {
	Reason string // a clause
}

func (e Exposure) Error() string { return e.Unwrap().Error() }

// Unwrap makes it a refusal.
func (e Exposure) Unwrap() error {
	return protocol.Refused.Errorf("the agent could read the keys, since %s. Run `agentd isolate` first, "+
		"or accept that with --unprotected", e.Reason)
}

// exposed refuses to connect an agent that could read the keys, for the reason given, unless that was accepted.
func (p *Plan) exposed(format string, args ...any) error {
	if !p.wantsSandbox() {
		return nil
	}
	return Exposure{fmt.Sprintf(format, args...)}
}

// document returns a settings file with the edits planned so far, so that several parts can change one file.
func (p *Plan) document(path string) (*document, error) {
	if d := p.documents[path]; d != nil {
		return d, nil
	}
	d, err := openDocument(path)
	if err != nil {
		return nil, err
	}
	if p.documents == nil {
		p.documents = map[string]*document{}
	}
	p.documents[path] = d
	return d, nil
}

// run plans a call of the runtime's own program. That may rewrite its settings, so plan our edits of them first.
func (p *Plan) run(part string, args ...string) {
	const patience = 2 * time.Minute
	args = append([]string{p.r.program}, args...)
	c := Change{Part: part, Action: "run", Target: child.ShellLine(args...)}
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
