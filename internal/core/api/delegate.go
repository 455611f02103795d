package api

import (
	"context"
	"net"

	"agentd/client"
	"agentd/identity"
	"agentd/protocol"
)

// ServeDelegate is [Table.ServeConn] for a connection that has the delegate's
// role, and whose acts by signs. No operation gives that role, so nothing on
// the socket can have it.
func (t *Table) ServeDelegate(ctx context.Context, conn net.Conn, by identity.Authority) {
	t.serve(ctx, conn, &Caller{delegate: by})
}

func errNotDelegated(op client.Spec) error {
	if op.Role == client.Delegate {
		return protocol.Refused.Errorf("only the daemon itself may use %s", op.Name)
	}
	return protocol.Refused.Errorf("a delegate may not use %s", op.Name)
}
