package mcp

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/protocol"
)

// call is [Server.callJSON] with types.
func call[In, Out any](ctx context.Context, s *Server, op client.Op[In, Out], in In) (out Out, err error) {
	encoded, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	args, err := parseArguments(encoded)
	if err != nil {
		return out, err
	}
	reply, err := s.callJSON(ctx, op.Spec, args)
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(reply, &out)
	return out, err
}

// callJSON sees a long poll through a restart of the daemon. Nothing else is
// repeated, since it may have been done.
func (s *Server) callJSON(ctx context.Context, spec client.Spec, args arguments) (jsontext.Value, error) {
	const restart = 3 * time.Second
	var wait client.Seconds
	_ = json.Unmarshal(args["wait"], &wait) // most calls have none
	began := time.Now()
	for {
		var out jsontext.Value
		conn, err := s.dial(ctx)
		if err == nil {
			out, err = spec.CallJSON(ctx, conn, args.encode())
		}
		left := wait.Duration() - time.Since(began)
		mayBeDone := conn != nil && !spec.ReadOnly
		givenUp := left <= 0 && time.Since(began) > restart
		if protocol.CodeOf(err) != protocol.NotRunning || mayBeDone || givenUp {
			return out, err
		}
		if wait > 0 {
			args["wait"] = fmt.Appendf(nil, "%.3f", max(left, time.Millisecond).Seconds())
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
