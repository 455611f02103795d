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
	"time"

	"agentd/internal/config"
	"agentd/internal/socket"
	"agentd/protocol"
)

// A Conn is a connection to a daemon. It is safe for concurrent use.
type Conn struct{ rpc *socket.Client }

// Dial connects to the daemon of the workspace at home. If home is empty, that
// is AGENTD_HOME or else the default.
func Dial(ctx context.Context, home string) (*Conn, error) {
	w, err := config.Locate(home)
	if err != nil {
		return nil, err
	}
	conn, err := socket.Dial(ctx, w.Socket())
	switch {
	case err == nil:
		return NewConn(conn), nil
	case errors.Is(err, fs.ErrPermission), ctx.Err() != nil:
		return nil, err
	}
	if err := w.Check(); err != nil {
		return nil, protocol.NotRunning.Errorf("the daemon is not running, and %w", err)
	}
	return nil, protocol.NotRunning.Errorf("the daemon of %s is not running; start it with `agentd run`", w)
}

// NewConn takes over a connection that already leads to a daemon.
func NewConn(conn net.Conn) *Conn { return &Conn{socket.NewClient(conn)} }

// Close ends the connection, and with it any principal's authority.
func (c *Conn) Close() error { return c.rpc.Close() }

// A Role is the authority that a connection has.
type Role string

// The roles. The principal may do all that the agent may.
const (
	Agent     Role = "agent"
	Principal Role = "principal"
)

// A Spec describes an operation, whatever its types.
type Spec struct {
	Name        string // the JSON-RPC method
	Role        Role   // the least that may call it
	Description string
	In, Out     reflect.Type
}

// An Op is an operation that takes In and gives Out. It is declared once, here,
// for the daemon and all of its clients.
type Op[In, Out any] struct{ Spec }

func op[In, Out any](name string, role Role, description string) Op[In, Out] {
	return Op[In, Out]{Spec{name, role, description, reflect.TypeFor[In](), reflect.TypeFor[Out]()}}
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
