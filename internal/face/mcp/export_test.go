package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/client"
)

// Attach serves one client, with a daemon in this process behind it.
func (s *Server) Attach(ctx context.Context, daemon *client.Conn, t sdk.Transport) (*sdk.ServerSession, error) {
	s.dial = func(context.Context) (*client.Conn, error) { return daemon, nil }
	return s.build(&sdk.ServerOptions{}).Connect(ctx, t, nil)
}
