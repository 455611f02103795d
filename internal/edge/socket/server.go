package socket

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"agentd/protocol"
)

// maxCalls bounds the calls in progress on one connection. Further ones wait unread.
const maxCalls = 1024

// The library's own log could quote a request.
var quiet = jsonrpc2.SetLogger(log.New(io.Discard, "", 0))

// A Handler answers one call. Params is nil if there were none. The context ends
// when the caller cancels the call or hangs up.
type Handler func(ctx context.Context, method string, params []byte) (result any, err error)

// ErrNoMethod is what a [Handler] wraps for a method that it does not have.
var ErrNoMethod = errors.New("there is no such operation")

// Serve answers calls on conn, concurrently, until it closes or ctx ends.
func Serve(ctx context.Context, conn net.Conn, h Handler) {
	s := &server{handler: h, stream: &stream{lines: newLines(conn, MaxRequest)}, calls: make(chan func())}
	s.stream.drain, s.open.running = s.drain, map[string]*served{}
	ctx, hangUp := context.WithCancel(ctx)
	rpc := jsonrpc2.NewConn(ctx, s.stream, s, quiet)
	<-rpc.DisconnectNotify()
	hangUp()
	s.mu.Lock()
	s.closed = true
	close(s.calls)
	s.mu.Unlock()
	s.workers.Wait()
}

// A server keeps its workers between calls, because growing a fresh
// goroutine's stack costs more than a small call does.
type server struct {
	handler    Handler
	stream     *stream
	calls      chan func()
	workers    sync.WaitGroup
	unanswered atomic.Int64
	open       cancellable

	mu      sync.Mutex
	started int
	closed  bool
}

func (s *server) Handle(ctx context.Context, rpc *jsonrpc2.Conn, request *jsonrpc2.Request) {
	id, params := s.stream.id, s.stream.params
	if request.Notif && request.Method == cancelMethod {
		if answered := s.open.cancel(params); answered != nil {
			s.start(answered.takeBack)
		}
		return
	}
	s.unanswered.Add(1)
	call := s.open.begin(ctx, id)
	s.start(func() {
		defer s.unanswered.Add(-1)
		result, err := s.handler(call, request.Method, params)
		if call.undo != nil && (request.Notif || s.gone()) {
			call.cancel()
		}
		if !s.open.end(call) {
			call.takeBack()
		}
		if request.Notif {
			return
		}
		if err == nil {
			err = s.stream.writeResult(id, result)
		}
		if err != nil {
			_ = rpc.ReplyWithError(ctx, request.ID, wireError(err)) // fails only when nobody is left to tell
		}
	})
}

// start gives call to a worker.
func (s *server) start(call func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	select {
	case s.calls <- call:
		return
	default:
	}
	if s.started < maxCalls {
		s.started++
		s.workers.Go(func() {
			for call := range s.calls {
				call()
			}
		})
	}
	s.calls <- call
}

// drain waits until every call is answered, for a client such as nc that has closed only its own half.
func (s *server) drain() {
	for s.unanswered.Load() > 0 && !s.gone() {
		time.Sleep(10 * time.Millisecond)
	}
}

// gone reports whether the client has hung up for good, which an empty write tells.
func (s *server) gone() bool {
	_, err := s.stream.conn.Write(nil)
	return err != nil
}

func wireError(err error) *jsonrpc2.Error {
	code := protocol.CodeOf(err).Wire()
	if errors.Is(err, ErrNoMethod) {
		code = jsonrpc2.CodeMethodNotFound
	}
	wire := &jsonrpc2.Error{Code: code, Message: err.Error()}
	if next := protocol.HintOf(err); next != (protocol.Hint{}) {
		wire.SetError(next)
	}
	return wire
}
