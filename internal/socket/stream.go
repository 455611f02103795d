package socket

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/jsonrpc2"
)

// MaxRequest bounds one line from a client.
const MaxRequest = 4 << 20

// maxUnsent makes writers wait for a reader that has fallen behind.
const maxUnsent = 1 << 20

// A stream implements [jsonrpc2.ObjectStream]. What is written while the last
// write is under way goes out in one system call.
type stream struct {
	conn   net.Conn
	lines  *bufio.Scanner
	server bool

	mu      sync.Mutex
	changed sync.Cond
	unsent  []byte
	writing bool
	err     error
}

func newStream(conn net.Conn, server bool) *stream {
	s := &stream{conn: conn, lines: bufio.NewScanner(conn), server: server}
	s.changed.L = &s.mu
	if server {
		s.lines.Buffer(nil, MaxRequest)
	} else {
		s.lines.Buffer(nil, 1<<30)
	}
	return s
}

// ReadObject skips the lines that it must refuse, and says why.
func (s *stream) ReadObject(v any) error {
	for s.lines.Scan() {
		line := bytes.TrimSpace(s.lines.Bytes())
		if len(line) == 0 {
			continue
		}
		err := s.decode(line, v)
		if err == nil || !s.server {
			return err
		}
		s.refuse(line, err)
	}
	if errors.Is(s.lines.Err(), bufio.ErrTooLong) {
		s.refuse(nil, fmt.Errorf("a request is limited to %d MiB", MaxRequest>>20))
	}
	return io.EOF
}

func (s *stream) decode(line []byte, v any) error {
	// The library would quietly replace what is not UTF-8.
	if value := jsontext.Value(line); s.server && (value.Kind() != '{' || !value.IsValid()) {
		return errors.New("a request is one JSON object on one line, in UTF-8, with no name twice")
	}
	return v.(json.Unmarshaler).UnmarshalJSON(line)
}

// refuse answers a line that is no request, under its id if that can be made out.
func (s *stream) refuse(line []byte, why error) {
	var response struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      any            `json:"id"`
		Error   jsonrpc2.Error `json:"error"`
	}
	_ = json.Unmarshal(line, &response, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	response.JSONRPC, response.Error = "2.0", jsonrpc2.Error{Code: jsonrpc2.CodeParseError, Message: why.Error()}
	if encoded, err := json.Marshal(response); err == nil {
		_ = s.write(encoded)
	}
}

func (s *stream) WriteObject(v any) error {
	encoded, err := v.(json.Marshaler).MarshalJSON()
	if err != nil {
		return err
	}
	return s.write(encoded)
}

func (s *stream) write(line []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unsent) > maxUnsent && s.err == nil {
		s.changed.Wait()
	}
	if s.err != nil {
		return s.err
	}
	s.unsent = append(append(s.unsent, line...), '\n')
	if !s.writing {
		s.writing = true
		go s.flush()
	}
	return nil
}

func (s *stream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.unsent) > 0 && s.err == nil {
		data := s.unsent
		s.unsent = nil
		s.mu.Unlock()
		_, err := s.conn.Write(data)
		s.mu.Lock()
		s.err = err
		s.changed.Broadcast()
	}
	s.writing = false
	s.changed.Broadcast()
}

// Close gives what has been written a moment to leave.
func (s *stream) Close() error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(time.Second))
	s.mu.Lock()
	for s.writing {
		s.changed.Wait()
	}
	s.mu.Unlock()
	return s.conn.Close()
}
