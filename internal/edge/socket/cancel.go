package socket

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// cancelMethod is the notification by which a client says that it will not read the answer to a call.
const cancelMethod = "$/cancelRequest"

type cancelParams struct {
	ID jsontext.Value `json:"id"`
}

// maxAnswered is how many answered calls can still be undone. A cancellation that
// crosses its answer on the wire is at most a moment behind it.
const maxAnswered = 64

// A served call is the context of its handler.
type served struct {
	context.Context
	cancel     context.CancelFunc
	connection context.Context
	id         string
	// undo belongs to the handler until it has returned.
	undo []func()
}

type servedKey struct{}

func (c *served) Value(key any) any {
	if key == (servedKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// IfUnheard has undo run if the answer to the call of ctx reaches nobody, because its caller
// cancelled it or hung up. It is for a handler that takes something away to answer with it.
func IfUnheard(ctx context.Context, undo func()) {
	if c, ok := ctx.Value(servedKey{}).(*served); ok {
		c.undo = append(c.undo, undo)
	}
}

// Connection returns a context that outlasts the call of ctx, and ends when its caller hangs up.
func Connection(ctx context.Context) context.Context {
	if c, ok := ctx.Value(servedKey{}).(*served); ok {
		return c.connection
	}
	return ctx
}

func (c *served) takeBack() {
	for _, undo := range c.undo {
		undo()
	}
}

// cancellable holds the calls of one connection that a cancellation can still reach.
type cancellable struct {
	mu       sync.Mutex
	running  map[string]*served
	answered []*served
}

func (t *cancellable) begin(ctx context.Context, id jsontext.Value) *served {
	c := &served{connection: ctx, id: string(id)}
	c.Context, c.cancel = context.WithCancel(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running[c.id] = c
	return c
}

// end takes c off the running calls, and reports whether its caller still waits.
func (t *cancellable) end(c *served) (awaited bool) {
	defer c.cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running[c.id] == c { // a client may use one id twice
		delete(t.running, c.id)
	}
	if c.Err() != nil {
		return false
	}
	if c.undo != nil {
		t.answered = append(t.answered[max(0, len(t.answered)+1-maxAnswered):], c)
	}
	return true
}

// cancel stops the call that params name. If that has been answered, it returns it, to be taken back.
func (t *cancellable) cancel(params []byte) *served {
	var p cancelParams
	if json.Unmarshal(params, &p) != nil || p.ID == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if c := t.running[string(p.ID)]; c != nil {
		c.cancel()
		return nil
	}
	for i, c := range slices.Backward(t.answered) {
		if c.id == string(p.ID) {
			t.answered = slices.Delete(t.answered, i, i+1)
			return c
		}
	}
	return nil
}
