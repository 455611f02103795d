// Package api is the table of operations, and serves it on the socket.
package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"agentd/client"
	"agentd/internal/edge/socket"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/protocol"
)

// A Table holds every operation. It is filled before it is served.
type Table struct {
	log      *slog.Logger
	brake    *brake.Brake
	ops      map[string]operation
	versions Versions

	// passphrases counts the changes of passphrase since the daemon started. Ending is held to add one.
	passphrases atomic.Uint64
	ending      sync.Mutex
}

type operation struct {
	client.Spec
	run func(ctx context.Context, caller *Caller, params []byte) (any, error)
}

// NewTable returns an empty table, whose [Versions] are made with key.
func NewTable(log *slog.Logger, b *brake.Brake, key protocol.Key) *Table {
	return &Table{log: log, brake: b, ops: map[string]operation{}, versions: Versions{key}}
}

// Handle makes fn the implementation of op.
func Handle[In, Out any](t *Table, op client.Op[In, Out], fn func(context.Context, *Caller, In) (Out, error)) {
	if op.ShownBy != "" {
		panic(op.Name + " acts on what was shown, and so needs Decide")
	}
	handle(t, op.Spec, fn)
}

func handle[In, Out any](t *Table, op client.Spec, fn func(context.Context, *Caller, In) (Out, error)) {
	if _, twice := t.ops[op.Name]; twice {
		panic("the operation " + op.Name + " is registered twice")
	}
	t.ops[op.Name] = operation{op, func(ctx context.Context, caller *Caller, params []byte) (any, error) {
		var in In
		if params != nil {
			if err := json.Unmarshal(params, &in, json.RejectUnknownMembers(true)); err != nil {
				return nil, protocol.Invalid.Errorf("the parameters of %s are wrong: %w", op.Name, err)
			}
		}
		return fn(ctx, caller, in)
	}}
}

// Specs lists the operations, by name.
func (t *Table) Specs() []client.Spec {
	var specs []client.Spec
	for _, name := range slices.Sorted(maps.Keys(t.ops)) {
		specs = append(specs, t.ops[name].Spec)
	}
	return specs
}

// Serve answers the connections to l until ctx ends, and then closes it.
func (t *Table) Serve(ctx context.Context, l net.Listener) {
	socket.Accept(ctx, l, t.log, func(conn net.Conn) { t.ServeConn(ctx, conn) })
}

// ServeConn answers one connection until it closes or ctx ends.
func (t *Table) ServeConn(ctx context.Context, conn net.Conn) { t.serve(ctx, conn, new(Caller)) }

func (t *Table) serve(ctx context.Context, conn net.Conn, caller *Caller) {
	var connection atomic.Pointer[Caller]
	connection.Store(caller)
	socket.Serve(ctx, conn, func(ctx context.Context, method string, params []byte) (any, error) {
		return t.call(ctx, t.callerOf(&connection), method, params)
	})
}

func (t *Table) call(ctx context.Context, caller *Caller, method string, params []byte) (result any, err error) {
	op, ok := t.ops[method]
	switch standing := t.brake.Standing(); {
	case !ok:
		return nil, fmt.Errorf("%w; choose from %s", socket.ErrNoMethod,
			strings.Join(slices.Sorted(maps.Keys(t.ops)), ", "))
	case caller.delegate != nil && op.Delegable:
	case caller.delegate != nil || op.Role == client.Delegate:
		return nil, errNotDelegated(op.Spec)
	case caller.Role() == client.Worker && op.Role != client.Worker && !op.Workers:
		return nil, protocol.Refused.Errorf(
			"a worker cannot use %s: it has only its own task, and the facts in its mandate",
			method,
		)
	case op.Role == client.Worker && caller.Role() != client.Worker:
		return nil, protocol.Refused.Errorf("only a worker can use %s; put a mandate's token in %s", method,
			client.MandateVariable)
	case op.Role == client.Principal && caller.Principal() == nil:
		return nil, protocol.Refused.Errorf("only the principal may use %s; it takes the passphrase", method)
	case standing.State.Exceeds(op.Despite) && caller.Principal() == nil:
		return nil, standing.Err()
	}
	defer func() {
		if recover() != nil {
			t.log.Error("an operation panicked", "operation", method, "stack", string(debug.Stack()))
			result, err = nil, fmt.Errorf("%s hit a bug in the daemon; its log has the details", method)
		}
	}()
	result, err = op.run(ctx, caller, params)
	if unready, ok := errors.AsType[Unready](err); ok {
		unready.Prepare(ctx)
		result, err = op.run(ctx, caller, params)
	}
	if op.ReadOnly && t.loginEnded(caller) { // a long poll must not outlast its login
		return nil, errLoginEnded
	}
	if errors.Is(err, store.ErrClosed) || (err != nil && ctx.Err() != nil) {
		err = protocol.NotRunning.Errorf("%w", store.ErrClosed)
	}
	return result, err
}

// Unready is the error of an operation that has changed nothing, and needs
// something done that is too slow for a transaction. It is then run once more.
type Unready interface {
	error
	Prepare(context.Context)
}
