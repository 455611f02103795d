package child

import (
	"context"
	"net"

	"github.com/go-json-experiment/json"

	"agentd/internal/edge/socket"
)

// Through returns the [Runner] for a socket on which the service manager answers each
// connection with [Serve], under an identity that is neither the daemon's nor the person's.
func Through(path string) Runner {
	return func(ctx context.Context, p Program) (output string, err error) {
		conn, err := socket.Dial(ctx, path)
		if err != nil {
			return "", err
		}
		c := socket.NewClient(conn)
		defer c.Close() // which ends the program, if it still runs
		err = c.Call(ctx, "run", p, &output)
		return output, err
	}
}

// Serve runs the programs that conn asks for, until it closes.
func Serve(ctx context.Context, conn net.Conn) {
	socket.Serve(ctx, conn, func(ctx context.Context, _ string, params []byte) (any, error) {
		var p Program
		if err := json.Unmarshal(params, &p); err != nil {
			return nil, err
		}
		return Run(ctx, p)
	})
}
