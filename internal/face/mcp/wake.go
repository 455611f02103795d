package mcp

import (
	"context"

	"agentd/client"
	"agentd/internal/edge/wake"
)

// WakeSource returns the [wake.Source] of a process other than the daemon.
func WakeSource(daemon *client.Redialer) wake.Source {
	return func(ctx context.Context, r wake.Request) (wake.Due, error) {
		conn, err := daemon.Conn(ctx)
		if err != nil {
			return wake.Due{}, err
		}
		request := client.DueRequest{After: r.After, UntilStopped: r.UntilStopped, Wait: client.In(r.Wait)}
		due, err := client.AwaitDue.Call(ctx, conn, request)
		return wake.Due(due), err
	}
}
