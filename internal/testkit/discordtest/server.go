// Package discordtest stands in for Discord's REST API and gateway, and
// enforces their documented limits. It shares no code with the client library.
package discordtest

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// What the stand-in has: one bot, in one server with one channel, which has a webhook.
const (
	Token   = "the.bot.token"
	Channel = "100"
	// Webhook is a path, to put after the endpoint.
	Webhook = "/api/webhooks/200/the-webhook-token"
)

// Direct returns the channel of the bot's direct messages with account.
func Direct(account string) string { return "9" + account }

// A Message is one in a channel, as it now stands.
type Message struct {
	ID, Channel, Content string
	Buttons              []string // their ids
	Pings                []string
	Edits                int

	nonce string
	time  time.Time
}

// A Server is the stand-in. It is an [http.Handler], and also answers [Server.Dial].
type Server struct {
	routes   *http.ServeMux
	http     *http.Server
	pipes    chan net.Conn
	closed   chan struct{}
	starting sync.Once

	mu       sync.Mutex
	messages []Message
	heard    []byte
	requests int
	offences []string
	faults   []Fault
	windows  map[string][]time.Time
	commands []string
	gateway  gateway
}

// New returns a stand-in, which the caller must close.
func New() *Server {
	s := &Server{pipes: make(chan net.Conn), closed: make(chan struct{}), windows: map[string][]time.Time{}}
	s.gateway.replies = map[string]chan string{}
	s.routes, s.http = s.newRoutes(), &http.Server{Handler: s}
	return s
}

// Close ends every connection.
func (s *Server) Close() {
	close(s.closed)
	_ = s.http.Close()
	s.Drop()
}

// Dial connects in memory, whatever the address, so it works under a fake clock.
func (s *Server) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	s.starting.Do(func() { go func() { _ = s.http.Serve(listener{s}) }() })
	ours, theirs := net.Pipe()
	select {
	case s.pipes <- ours:
		return theirs, nil
	case <-s.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type listener struct{ s *Server }

func (l listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.s.pipes:
		return conn, nil
	case <-l.s.closed:
		return nil, net.ErrClosed
	}
}

func (listener) Close() error   { return nil }
func (listener) Addr() net.Addr { return &net.TCPAddr{} }

func locked[T any](s *Server, fn func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fn()
}

// Messages returns those in a channel, oldest first.
func (s *Server) Messages(channel string) []Message {
	return locked(s, func() []Message {
		return slices.DeleteFunc(slices.Clone(s.messages), func(m Message) bool { return m.Channel != channel })
	})
}

// Heard returns every byte of every request's body, and of the gateway's frames.
func (s *Server) Heard() []byte { return locked(s, func() []byte { return slices.Clone(s.heard) }) }

// Requests counts the REST requests.
func (s *Server) Requests() int { return locked(s, func() int { return s.requests }) }

// Offences lists what the client did that Discord forbids, or that would have pinged or previewed.
func (s *Server) Offences() []string {
	return locked(s, func() []string { return slices.Clone(s.offences) })
}

// A Fault is the answer to one post or edit.
type Fault struct {
	Status, Code int
	// Taken has the request carried out all the same.
	Taken bool
}

// Fail gives faults to the next posts and edits, in place of any that are left.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}
