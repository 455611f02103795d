package p2p

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"agentd/protocol"
)

// A stranger may connect, since that is how pairing starts, but not for long
// and not in numbers.
const (
	strangerStay = time.Minute
	maxStrangers = 32
)

// A path is the connection on which we send to one peer: always the newest,
// since an older one may lead to where the peer used to be.
type path struct {
	conn   network.Conn
	opened time.Time
	lanes  [len(protocol.Lanes)]outgoing

	// ctx ends when the path is replaced, which resets its streams.
	ctx    context.Context
	cancel context.CancelFunc

	announced []multiaddr.Multiaddr // guarded by Transport.mu
}

func (t *Transport) connected(conn network.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.usePath(conn.RemotePeer(), conn)
	if t.contacts[conn.RemotePeer()] == nil {
		t.admitStranger(conn.RemotePeer())
	}
}

func (t *Transport) disconnected(conn network.Conn) {
	id := conn.RemotePeer()
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.paths[id]; p == nil || p.conn != conn {
		return
	}
	var newest network.Conn
	for _, other := range t.swarm.ConnsToPeer(id) {
		if !other.IsClosed() {
			newest = other
		}
	}
	t.usePath(id, newest)
}

// usePath makes conn, which may be nil, the path to id. It is called with t.mu held.
func (t *Transport) usePath(id peer.ID, conn network.Conn) {
	if old := t.paths[id]; old != nil {
		old.cancel()
		delete(t.paths, id)
	}
	if t.ctx.Err() != nil {
		return
	}
	if conn != nil {
		p := &path{conn: conn, opened: time.Now()}
		p.ctx, p.cancel = context.WithCancel(t.ctx)
		t.paths[id] = p
	}
	switch c := t.contacts[id]; {
	case c == nil && conn == nil:
		t.swarm.Peerstore().RemovePeer(id)
	case c == nil:
	case conn == nil:
		t.handler.Down(c.agent)
		c.bell.Ring()
	default:
		c.wanted = false
		t.handler.Up(c.agent)
	}
}

// admitStranger is called with t.mu held.
func (t *Transport) admitStranger(id peer.ID) {
	p := t.paths[id]
	if p == nil {
		return
	}
	timer := time.AfterFunc(strangerStay, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.contacts[id] == nil {
			t.hangUp(id)
		}
	})
	context.AfterFunc(p.ctx, func() { timer.Stop() })

	strangers, oldest := 0, id
	for other, p := range t.paths {
		if t.contacts[other] == nil {
			strangers++
			if p.opened.Before(t.paths[oldest].opened) {
				oldest = other
			}
		}
	}
	if strangers > maxStrangers {
		t.usePath(oldest, nil)
		t.hangUp(oldest)
	}
}
