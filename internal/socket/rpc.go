package socket

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/sourcegraph/jsonrpc2"

	"agentd/protocol"
)

// maxCalls bounds the calls in progress on one connection. Further ones wait unread.
const maxCalls = 1024

// The library's own log could quote a request.
var quiet = jsonrpc2.SetLogger(log.New(io.Discard, "", 0))

// A Handler answers one call. Params is nil if there were none.
type Handler func(ctx context.Context, method string, params []byte) (result any, err error)

// ErrNoMethod is what a [Handler] wraps for a method that it does not have.
var ErrNoMethod = errors.New("there is no such operation")

// Serve answers calls on conn, concurrently, until it closes or ctx ends.
func Serve(ctx context.Context, conn net.Conn, h Handler) {
	s := &server{handler: h, slots: make(chan struct{}, maxCalls)}
	rpc := jsonrpc2.NewConn(ctx, newStream(conn, true), s, quiet)
	<-rpc.DisconnectNotify()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.calls.Wait()
}

type server struct {
	handler Handler
	slots   chan struct{}
	calls   sync.WaitGroup

	mu     sync.Mutex
	closed bool
}

func (s *server) Handle(ctx context.Context, rpc *jsonrpc2.Conn, request *jsonrpc2.Request) {
	s.slots <- struct{}{}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		<-s.slots
		return
	}
	s.calls.Go(func() {
		defer func() { <-s.slots }()
		if response := s.answer(ctx, request); !request.Notif {
			_ = rpc.SendResponse(ctx, response) // fails only when nobody is left to tell
		}
	})
}

func (s *server) answer(ctx context.Context, request *jsonrpc2.Request) *jsonrpc2.Response {
	var params []byte
	if request.Params != nil {
		params = *request.Params
	}
	var encoded stdjson.RawMessage
	result, err := s.handler(ctx, request.Method, params)
	if err == nil {
		encoded, err = json.Marshal(result)
	}
	if err == nil {
		return &jsonrpc2.Response{ID: request.ID, Result: &encoded}
	}
	code := protocol.CodeOf(err).Wire()
	if errors.Is(err, ErrNoMethod) {
		code = jsonrpc2.CodeMethodNotFound
	}
	return &jsonrpc2.Response{ID: request.ID, Error: &jsonrpc2.Error{Code: code, Message: err.Error()}}
}

// A Client makes calls on one connection, from any number of goroutines.
type Client struct{ rpc *jsonrpc2.Conn }

// NewClient takes over conn.
func NewClient(conn net.Conn) *Client {
	ignore := jsonrpc2.HandlerWithError(func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) {
		return nil, ErrNoMethod
	})
	return &Client{jsonrpc2.NewConn(context.Background(), newStream(conn, false), ignore, quiet)}
}

// Call calls method and decodes its result. The error has a [protocol.Code].
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	encoded, err := json.Marshal(params)
	if err != nil {
		return protocol.Invalid.Errorf("the request holds text that is not UTF-8; convert it first, for example with iconv (%w)", err)
	}
	if len(encoded) > MaxRequest-1024 {
		return protocol.Refused.Errorf("a request is limited to %d MiB", MaxRequest>>20)
	}
	var answer stdjson.RawMessage
	err = c.rpc.Call(ctx, method, stdjson.RawMessage(encoded), &answer)
	if refusal, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return protocol.CodeFromWire(refusal.Code).Errorf("%s", refusal.Message)
	}
	switch {
	case err == nil:
		return json.Unmarshal(answer, result)
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return protocol.NotRunning.Errorf("the daemon stopped before it answered, so this may or may not have been done")
	}
}

// Close ends the connection.
func (c *Client) Close() error {
	if err := c.rpc.Close(); !errors.Is(err, jsonrpc2.ErrClosed) {
		return err
	}
	return nil
}
