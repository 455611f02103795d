package hub

import (
	"context"
	"net"
	"sync"

	"github.com/go-json-experiment/json"

	"agentd/internal/edge/socket"
	"agentd/protocol"
)

// The methods on a hub's own socket, which only its owner can open.
const (
	MethodInvite  = "invite"  // takes an [InviteRequest]
	MethodMembers = "members" // takes nothing
	MethodRemove  = "remove"  // takes a [RemoveRequest]
)

// A RemoveRequest names the member for [Hub.Remove].
type RemoveRequest struct {
	Name string `json:"name"`
}

func (h *Hub) administer(home Home) error {
	l, err := socket.Listen(home.file("hub.sock"))
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { socket.Accept(ctx, l, h.log, func(conn net.Conn) { socket.Serve(ctx, conn, h.answer) }) })
	h.closers = append(h.closers, serving.Wait, stop)
	return nil
}

func (h *Hub) answer(ctx context.Context, method string, params []byte) (any, error) {
	var r struct {
		InviteRequest
		RemoveRequest
	}
	if err := json.Unmarshal(params, &r); err != nil && params != nil {
		return nil, protocol.Invalid.Errorf("%w", err)
	}
	switch method {
	case MethodInvite:
		return h.Invite(r.InviteRequest)
	case MethodMembers:
		return h.Members(ctx)
	case MethodRemove:
		return h.Remove(ctx, r.Name)
	default:
		return nil, socket.ErrNoMethod
	}
}

// Call calls one method of the hub that is running at home.
func Call[Out any](ctx context.Context, home Home, method string, in any) (out Out, err error) {
	conn, err := socket.Dial(ctx, home.file("hub.sock"))
	if err != nil {
		return out, protocol.StartHub.After(protocol.NotRunning.Errorf("no hub is running at %s", home))
	}
	c := socket.NewClient(conn)
	defer c.Close()
	err = c.Call(ctx, method, in, &out)
	return out, err
}
