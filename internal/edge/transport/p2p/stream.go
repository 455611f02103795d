package p2p

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	libp2p "github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"
	"golang.org/x/time/rate"

	"agentd/internal/edge/transport"
	"agentd/protocol"
)

// writeTimeout gives up on a peer that has stopped reading. The largest frame
// makes it in time at 150 kbit/s.
const writeTimeout = 30 * time.Second

// A stream carries one lane in one direction. Each frame follows its length as
// a varint. The first frame lists the sender's addresses, and the rest are envelopes.
func protocolID(lane protocol.Lane) libp2p.ID { return libp2p.ID("/agentd/1/" + lane.String()) }

type outgoing struct {
	mu      sync.Mutex
	stream  network.Stream
	release func() bool // stops the path from resetting stream
}

// Send implements [transport.Transport].
func (t *Transport) Send(ctx context.Context, to transport.Endpoint, lane protocol.Lane, frames ...[]byte) error {
	p := t.pathTo(peerID(to.Key))
	if p == nil {
		return transport.ErrUnreachable
	}
	out := &p.lanes[lane]
	out.mu.Lock()
	defer out.mu.Unlock()

	var data []byte
	fresh := out.stream == nil
	if fresh {
		addresses, err := json.Marshal(t.Addresses())
		if err != nil {
			return err
		}
		stream, err := p.conn.NewStream(ctx)
		if err != nil {
			return err
		}
		out.stream, out.release = stream, context.AfterFunc(p.ctx, func() { _ = stream.Reset() })
		data = appendFrame(data, addresses)
	}
	for _, frame := range frames {
		data = appendFrame(data, frame)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	err := out.stream.SetDeadline(deadline)
	if err == nil && fresh {
		err = multistream.SelectProtoOrFail(protocolID(lane), out.stream)
	}
	if err == nil {
		_, err = out.stream.Write(data)
	}
	if err != nil {
		out.release()
		_ = out.stream.Reset()
		out.stream = nil
	}
	return err
}

// pathTo returns the path to id, or else nil and has it dialled sooner.
func (t *Transport) pathTo(id peer.ID) *path {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.paths[id]
	if c := t.contacts[id]; p == nil && c != nil && !c.wanted {
		c.wanted = true
		c.bell.Ring()
	}
	return p
}

func appendFrame(data, frame []byte) []byte {
	return append(binary.AppendUvarint(data, uint64(len(frame))), frame...)
}

// serve reads one incoming stream until it ends.
func (t *Transport) serve(s network.Stream, lane protocol.Lane) {
	defer func() { _ = s.Reset() }()
	if !t.enter() {
		return
	}
	defer t.tasks.Done()

	queue := make(chan []byte, 16)
	var draining sync.WaitGroup
	draining.Go(func() { transport.Drain(nil, queue, lane, t.handler) })
	err := t.read(s.Conn().RemotePeer(), bufio.NewReader(s), queue)
	t.log.Debug("a stream ended", "lane", lane, "error", err)
	close(queue)
	draining.Wait()
}

func (t *Transport) read(from peer.ID, r *bufio.Reader, queue chan<- []byte) error {
	strangerPace := rate.NewLimiter(10, 20)
	for first := true; ; first = false {
		size, err := binary.ReadUvarint(r)
		if err != nil {
			return err
		}
		limit := uint64(protocol.MaxEnvelope)
		if first || !t.isContact(from) {
			limit = protocol.MaxHandshake
			if err := strangerPace.Wait(t.ctx); err != nil {
				return err
			}
		}
		if size > limit {
			return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(r, frame); err != nil {
			return err
		}
		if !first {
			queue <- frame
		} else if err := t.learn(from, frame); err != nil {
			return err
		}
	}
}

func (t *Transport) isContact(id peer.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.contacts[id] != nil
}

// learn takes note of where a peer says that it listens.
func (t *Transport) learn(from peer.ID, frame []byte) error {
	var addresses []multiaddr.Multiaddr
	if err := json.Unmarshal(frame, &addresses); err != nil {
		return err
	}
	if addresses = dialable(addresses); len(addresses) == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.paths[from]; p != nil {
		p.announced = addresses
	}
	if c := t.contacts[from]; c != nil {
		t.handler.Moved(c.agent, addresses)
	}
	return nil
}
