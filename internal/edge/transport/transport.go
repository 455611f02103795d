// Package transport is the seam between the daemon and the network.
//
// A [Transport] moves batches of frames on a lane. It may lose, repeat or
// reorder them, and nothing that it says about a frame's sender is believed.
package transport

import (
	"context"
	"errors"
	"fmt"

	"github.com/multiformats/go-multiaddr"

	"agentd/protocol"
)

// ErrUnreachable means that there is no path to a peer just now.
var ErrUnreachable = errors.New("the peer cannot be reached")

// TooLarge is the error for a frame that the only path there is cannot carry.
type TooLarge struct{ Limit int }

func (e TooLarge) Error() string {
	return fmt.Sprintf("the path carries at most %d bytes at a time", e.Limit)
}

// An Endpoint is where frames for one agent go.
type Endpoint struct {
	Agent protocol.ID
	Key   protocol.ID // the transport key on its card
}

// A Contact is an endpoint to stay in touch with.
type Contact struct {
	Endpoint
	Addresses []multiaddr.Multiaddr
}

// A Handler is told what a transport sees.
type Handler interface {
	// Receive takes over frames. It blocks until they are dealt with, which
	// holds back that one lane from that one sender.
	Receive(lane protocol.Lane, frames [][]byte)

	// The rest are about contacts, and must not block or call the transport.

	// Up says that there is a new path, so frames sent before may be lost.
	Up(agent protocol.ID)
	// Down says that there is no path left.
	Down(agent protocol.ID)
	// Moved says where the contact now listens.
	Moved(agent protocol.ID, addresses []multiaddr.Multiaddr)
}

// A Transport connects one daemon to others.
type Transport interface {
	// Start begins handing frames to h.
	Start(h Handler) error
	// Keep replaces the set of contacts. Anyone else may only shake hands.
	Keep(contacts []Contact)
	// Send passes frames on, if there is a path now. It does not dial.
	Send(ctx context.Context, to Endpoint, lane protocol.Lane, frames ...[]byte) error
	// Addresses returns where others can reach this daemon.
	Addresses() []multiaddr.Multiaddr
	// Close returns once the handler is no longer being called.
	Close() error
}

// None is the transport of a daemon that stays off the network.
type None struct{}

// Start implements [Transport].
func (None) Start(Handler) error { return nil }

// Keep implements [Transport].
func (None) Keep([]Contact) {}

// Send implements [Transport].
func (None) Send(context.Context, Endpoint, protocol.Lane, ...[]byte) error { return ErrUnreachable }

// Addresses implements [Transport].
func (None) Addresses() []multiaddr.Multiaddr { return nil }

// Close implements [Transport].
func (None) Close() error { return nil }

// Strings returns addresses as text.
func Strings(addresses []multiaddr.Multiaddr) []string {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return texts
}
