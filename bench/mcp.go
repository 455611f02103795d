package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
)

// An mcpServer is `agentd mcp` on stdio, with the least that a client can be.
type mcpServer struct {
	*process
	requests *json.Encoder
	replies  *json.Decoder
	calls    int
}

type mcpRequest struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id,omitzero"`
	Method  string `json:"method"`
	Params  any    `json:"params,omitzero"`
}

type toolCall struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments"`
}

// startMCP starts cmd, and greets it.
func startMCP(cmd *exec.Cmd) (*mcpServer, error) {
	const hello = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	process, err := startProcess(cmd)
	if err != nil {
		return nil, err
	}
	s := &mcpServer{process: process, requests: json.NewEncoder(in), replies: json.NewDecoder(out)}
	if err = s.call("initialize", json.RawMessage(hello)); err == nil {
		err = s.requests.Encode(mcpRequest{Version: "2.0", Method: "notifications/initialized"})
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *mcpServer) useTool(name string, arguments any) error {
	return s.call("tools/call", toolCall{name, arguments})
}

// call skips the notifications that come before its reply.
func (s *mcpServer) call(method string, params any) error {
	s.calls++
	if err := s.requests.Encode(mcpRequest{"2.0", s.calls, method, params}); err != nil {
		return err
	}
	var reply struct {
		ID     int             `json:"id"`
		Error  json.RawMessage `json:"error"`
		Result struct {
			IsError bool            `json:"isError"`
			Content json.RawMessage `json:"content"`
		} `json:"result"`
	}
	var err error
	for err == nil && reply.ID == 0 && reply.Error == nil {
		err = s.replies.Decode(&reply)
	}
	if err == nil && (reply.ID != s.calls || reply.Error != nil || reply.Result.IsError) {
		return fmt.Errorf("%s over MCP failed: %s%s", method, reply.Error, reply.Result.Content)
	}
	return err
}
