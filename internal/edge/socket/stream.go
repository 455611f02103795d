package socket

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sourcegraph/jsonrpc2"
)

// MaxRequest bounds one line from a client.
const MaxRequest = 4 << 20

// A stream is the server's [jsonrpc2.ObjectStream]. It keeps parameters and
// results from the library, which would go over them four times and quietly
// replace what is not UTF-8.
type stream struct {
	*lines
	// id and params are those of the request last read. The library handles each
	// request before it reads the next.
	id, params jsontext.Value
	// drain runs when the input has ended, before the library hangs up.
	drain func()
}

// ReadObject skips the lines that it must refuse, and says why.
func (s *stream) ReadObject(v any) error {
	for s.Scan() {
		line := bytes.TrimSpace(s.Bytes())
		if len(line) == 0 {
			continue
		}
		if s.decode(line, v.(json.Unmarshaler)) == nil {
			return nil
		}
		s.refuse(line, "a request is one JSON object on one line, in UTF-8, with a method and with no name twice")
	}
	if errors.Is(s.Err(), bufio.ErrTooLong) {
		s.refuse(nil, fmt.Sprintf("a request is limited to %d MiB", MaxRequest>>20))
	}
	s.drain()
	return io.EOF
}

func (s *stream) decode(line []byte, into json.Unmarshaler) error {
	var request struct {
		ID     jsontext.Value `json:"id,omitzero"`
		Method string         `json:"method,omitzero"`
		Params jsontext.Value `json:"params,omitzero"`
	}
	if err := json.Unmarshal(line, &request); err != nil {
		return err
	}
	s.id, s.params, request.Params = request.ID, request.Params, nil
	bare, err := json.Marshal(&request)
	if err != nil {
		return err
	}
	return into.UnmarshalJSON(bare)
}

// refuse answers a line that is no request, under its id if that can be made out.
func (s *stream) refuse(line []byte, why string) {
	var response struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      any            `json:"id"`
		Error   jsonrpc2.Error `json:"error"`
	}
	_ = json.Unmarshal(line, &response, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	response.JSONRPC, response.Error = "2.0", jsonrpc2.Error{Code: jsonrpc2.CodeParseError, Message: why}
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

func (s *stream) writeResult(id jsontext.Value, result any) error {
	encoded, err := json.Marshal(&struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Result  any            `json:"result"`
	}{"2.0", id, result})
	if err != nil {
		return err
	}
	return s.write(encoded)
}
