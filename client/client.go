// Package client talks to a running agentd over its socket.
//
// Each operation is a variable of type [Op]:
//
//	conn, err := client.Dial(ctx, "")
//	sent, err := client.Send.Call(ctx, conn, client.SendRequest{Peer: "bob", Text: "Dinner at seven?"})
//
// A connection acts as the agent until [Unlock] makes it the principal's. An
// error carries a [protocol.Code].
package client

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/internal/edge/config"
	"agentd/internal/edge/socket"
	"agentd/protocol"
	"agentd/safetystop"
)

// A Conn is a connection to a daemon. It is safe for concurrent use.
type Conn struct{ rpc *socket.Client }

// Dial connects to the daemon of the workspace at home. If home is empty, that
// is AGENTD_HOME or else the default. If [MandateVariable] is set, the
// connection is a worker's.
func Dial(ctx context.Context, home string) (*Conn, error) {
	w, err := config.Locate(home)
	if err != nil {
		return nil, err
	}
	conn, err := socket.Dial(ctx, w.Socket())
	switch {
	case err == nil:
		return assume(ctx, NewConn(conn))
	case errors.Is(err, fs.ErrPermission), ctx.Err() != nil:
		return nil, err
	}
	if err := w.Check(); err != nil && !w.IsShared() {
		return nil, protocol.NotRunning.Errorf("the daemon is not running, and %w", err)
	}
	return nil, w.HowToStart().After(protocol.NotRunning.Errorf("the daemon of %s is not running", w))
}

// NewConn takes over a connection that already leads to a daemon.
func NewConn(conn net.Conn) *Conn { return &Conn{socket.NewClient(conn)} }

// Close ends the connection, and with it any principal's authority.
func (c *Conn) Close() error { return c.rpc.Close() }

// Closed reports whether the connection has ended, from either side.
func (c *Conn) Closed() bool { return c.rpc.Closed() }

// A Role is the authority that a connection has.
type Role string

// The roles. The principal may do all that the agent may.
const (
	Agent     Role = "agent"
	Principal Role = "principal"
	// Worker is a connection that has taken up a mandate. It can call only what is for workers.
	Worker Role = "worker"
	// Delegate is a face inside the daemon. It may call only what is [Spec.Delegable].
	Delegate Role = "delegate"
)

// A Spec describes an operation, whatever its types.
type Spec struct {
	Name        string // the JSON-RPC method
	Role        Role   // the least that may call it
	Description string
	In, Out     reflect.Type
	// Despite is the strictest state in which the agent may still call it.
	Despite safetystop.State
	// Tool is its name over MCP, if it is offered there.
	Tool string
	// Workers is set if a worker may call it as well as the agent.
	Workers bool
	// ReadOnly is set if it changes nothing, and so is safe to repeat.
	ReadOnly bool
	// Delegable is set if a [Delegate] may call it, even while the agent is stopped.
	Delegable bool
	// ShownBy, if set, names the operation that shows what this one acts on. That
	// gives a [Version], which [Op.Decide] takes.
	ShownBy string
}

// An Op is an operation that takes In and gives Out. It is declared once, here,
// for the daemon and all of its clients.
type Op[In, Out any] struct{ Spec }

var specs []Spec

// Specs lists every operation.
func Specs() []Spec { return slices.Clone(specs) }

func op[In, Out any](name string, role Role, description string, options ...func(*Spec)) Op[In, Out] {
	s := Spec{
		Name:        name,
		Role:        role,
		Description: description,
		In:          reflect.TypeFor[In](),
		Out:         reflect.TypeFor[Out](),
		Despite:     safetystop.Running,
	}
	for _, option := range options {
		option(&s)
	}
	specs = append(specs, s)
	return Op[In, Out]{s}
}

func tool(name string) func(*Spec) { return func(s *Spec) { s.Tool = name } }
func delegable(s *Spec)            { s.Delegable = true }
func whilePaused(s *Spec)          { s.Despite = safetystop.Paused }
func whileStopped(s *Spec)         { s.Despite = safetystop.Halted }
func workersToo(s *Spec)           { s.Workers = true }
func readOnly(s *Spec)             { s.ReadOnly = true }

// CallJSON performs the operation for a caller that has no types.
func (s Spec) CallJSON(ctx context.Context, c *Conn, in jsontext.Value) (out jsontext.Value, err error) {
	err = c.rpc.Call(ctx, s.Name, in, &out)
	return out, err
}

// Call performs the operation.
func (o Op[In, Out]) Call(ctx context.Context, c *Conn, in In) (Out, error) {
	var out Out
	err := c.rpc.Call(ctx, o.Name, &in, &out)
	return out, err
}

// None is the input or output of an operation that has none.
type None struct{}

// Seconds is a duration in JSON.
type Seconds float64

// In converts d.
func In(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Duration converts s. A negative one is zero, and a century is the longest.
func (s Seconds) Duration() time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(float64(min(max(s, 0), century)) * float64(time.Second))
}
