package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	waiting map[uint64]*call
}

// A call's result belongs to whoever takes it out of [Client.waiting].
type call struct {
	result any
	done   chan error
}

type request struct {
	JSONRPC string `json:"jsonrpc"`
	ID      uint64 `json:"id"`
	Method  string `json:"method"`
	Params  any    `json:"params"`
}

type response struct {
	ID     uint64 `json:"id"`
	Result sink   `json:"result"`
	Error  *struct {
		Code    int64         `json:"code"`
		Message string        `json:"message"`
		Next    protocol.Hint `json:"data"`
	} `json:"error"`
}

// A sink decodes a value when the decoder reaches it.
type sink struct{ decode func(*jsontext.Decoder) error }

func (s *sink) UnmarshalJSONFrom(d *jsontext.Decoder) error { return s.decode(d) }

var errGone = protocol.NotRunning.Errorf("the daemon stopped before it answered, so this may or may not have been done")

// NewClient takes over conn.
func NewClient(conn net.Conn) *Client {
	c := &Client{lines: newLines(conn, 1<<30), gone: make(chan struct{}), waiting: map[uint64]*call{}}
	go c.read()
	return c
}

func (c *Client) read() {
	defer close(c.gone)
	for c.lines.Scan() && c.answer(c.lines.Bytes()) {
	}
}

// answer ends the call that line is for, and reports whether line was a response.
// The daemon writes the id first, so a result is decoded once, where it is wanted.
func (c *Client) answer(line []byte) bool {
	var r response
	var answered *call
	r.Result.decode = func(d *jsontext.Decoder) error {
		if answered = c.take(r.ID); answered == nil {
			return d.SkipValue()
		}
		return json.UnmarshalDecode(d, answered.result)
	}
	err := json.Unmarshal(line, &r)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errGone
	}
	if err == nil && r.Error != nil && answered == nil {
		if answered = c.take(r.ID); answered != nil {
			err = r.Error.Next.After(protocol.CodeFromWire(r.Error.Code).Errorf("%s", r.Error.Message))
		}
	}
	if answered != nil {
		answered.done <- err
	}
	return answered != nil || err == nil
}

func (c *Client) expect(waiting *call) (id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	c.waiting[c.lastID] = waiting
	return c.lastID
}

func (c *Client) take(id uint64) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.waiting, id)
	return c.waiting[id]
}

// Call calls method and decodes its result. The error has a [protocol.Code].
// If ctx ends first, the call is cancelled in the daemon too.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	waiting := &call{result, make(chan error, 1)}
	id := c.expect(waiting)
	err := c.send(id, method, params)
	if err == nil {
		select {
		case err := <-waiting.done:
			return err
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.gone:
			err = errGone
		}
	}
	if c.take(id) == nil { // it is being answered after all
		return <-waiting.done
	}
	if ctx.Err() != nil {
		c.cancel(id)
	}
	return err
}

// cancel tells the daemon that nobody will read the answer to a call.
func (c *Client) cancel(id uint64) {
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"id":%d}}`, cancelMethod, id)
	_ = c.lines.write(line) // a broken connection tells it the same
}

func (c *Client) send(id uint64, method string, params any) error {
	line, err := json.Marshal(&request{"2.0", id, method, params})
	switch {
	case err != nil:
		return protocol.Invalid.Errorf(
			"the request holds text that is not UTF-8; convert it first, for example with iconv (%w)",
			err,
		)
	case len(line) >= MaxRequest:
		return protocol.Refused.Errorf("a request is limited to %d MiB", MaxRequest>>20)
	case c.lines.write(line) != nil:
		return errGone
	}
	return nil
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
