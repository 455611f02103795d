package socket

import (
	"context"
	"net"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/protocol"
)

// A Client makes calls on one connection, from any number of goroutines. It
// does without jsonrpc2, whose encoding costs a caller more than the daemon
// spends on storing a message.
type Client struct {
	lines *lines
	gone  chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan<- response
}

type request struct {
	JSONRPC string `json:"jsonrpc"`
	ID      uint64 `json:"id"`
	Method  string `json:"method"`
	Params  any    `json:"params"`
}

type response struct {
	ID     uint64         `json:"id"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Code    int64  `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

var errGone = protocol.NotRunning.Errorf("the daemon stopped before it answered, so this may or may not have been done")

// NewClient takes over conn.
func NewClient(conn net.Conn) *Client {
	c := &Client{lines: newLines(conn, 1<<30), gone: make(chan struct{}), waiting: map[uint64]chan<- response{}}
	go c.read()
	return c
}

func (c *Client) read() {
	defer close(c.gone)
	for c.lines.Scan() {
		var r response
		if json.Unmarshal(c.lines.Bytes(), &r) != nil {
			return
		}
		if answer := c.forget(r.ID); answer != nil {
			answer <- r
		}
	}
}

func (c *Client) expect(answer chan<- response) (id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.waiting[c.lastID] = answer
	return c.lastID
}

func (c *Client) forget(id uint64) chan<- response {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.waiting, id)
	return c.waiting[id]
}

// Call calls method and decodes its result. The error has a [protocol.Code].
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	answer := make(chan response, 1)
	id := c.expect(answer)
	defer c.forget(id)
	line, err := json.Marshal(&request{"2.0", id, method, params})
	switch {
	case err != nil:
		return protocol.Invalid.Errorf("the request holds text that is not UTF-8; convert it first, for example with iconv (%w)", err)
	case len(line) >= MaxRequest:
		return protocol.Refused.Errorf("a request is limited to %d MiB", MaxRequest>>20)
	case c.lines.write(line) != nil:
		return errGone
	}
	var r response
	select {
	case <-ctx.Done():
		return ctx.Err()
	case r = <-answer:
	case <-c.gone:
		if len(answer) == 0 {
			return errGone
		}
		r = <-answer
	}
	if r.Error != nil {
		return protocol.CodeFromWire(r.Error.Code).Errorf("%s", r.Error.Message)
	}
	return json.Unmarshal(r.Result, result)
}

// Close ends the connection.
func (c *Client) Close() error {
	err := c.lines.Close()
	<-c.gone
	return err
}

// Closed reports whether the connection has ended.
func (c *Client) Closed() bool {
	select {
	case <-c.gone:
		return true
	default:
		return false
	}
}
