package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"agentd/client"
	"agentd/protocol"
)

// A driver plays one part of a node's agent or principal.
type driver struct {
	*node
	ctx  context.Context
	dice *rand.Rand
}

// repeat plays role about twice a second.
func (d *driver) repeat(role func(*driver)) {
	for pause(d.ctx, time.Duration(d.dice.Int64N(int64(time.Second)))) {
		role(d)
	}
}

func (d *driver) peer() string { return pick(d.dice, d.peers()...).name }

func (d *driver) oneIn(n int) bool { return d.dice.IntN(n) == 0 }

// try performs op with the least authority that it takes, and counts the outcome.
// Under faults anything may fail, and then may have been done all the same.
func try[In, Out any](d *driver, op client.Op[In, Out], in In) (Out, error) {
	s := d.agent
	if op.Role == client.Principal {
		s = d.principal
	}
	return tryAs(d, s, op, in)
}

func tryAs[In, Out any](d *driver, s *seat, op client.Op[In, Out], in In) (Out, error) {
	out, err := invoke(d.ctx, s, op, in)
	outcome := string(protocol.CodeOf(err))
	switch {
	case err == nil:
		outcome = "ok"
	case d.ctx.Err() != nil, errors.Is(err, context.DeadlineExceeded):
		outcome = "abandoned"
	case strings.Contains(err.Error(), "no space left"), strings.Contains(err.Error(), "disk is full"):
		outcome = "disk-full"
	case protocol.CodeOf(err) == protocol.Failed:
		d.world.record.note(
			func(t *observations) {
				t.failures = append(t.failures, fmt.Sprintf("%s's %s: %v", d.name, op.Name, err))
			},
		)
	}
	d.world.record.count(op.Name, outcome)
	return out, err
}

// A seat is a connection that has its role again after each restart.
type seat struct {
	*client.Redialer
	enter func(context.Context, *client.Conn) error

	mu      sync.Mutex
	entered *client.Conn
}

func newSeat(t *testing.T, home string, role client.Role) *seat {
	s := &seat{Redialer: client.NewRedialer(home)}
	t.Cleanup(func() { _ = s.Close() })
	if role == client.Principal {
		s.enter = func(ctx context.Context, conn *client.Conn) error {
			_, err := client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: passphrase})
			return err
		}
	}
	return s
}

func (s *seat) connection(ctx context.Context) (*client.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn, err := s.Conn(ctx)
	if err == nil && conn != s.entered && s.enter != nil {
		if err = s.enter(ctx, conn); err == nil {
			s.entered = conn
		}
	}
	return conn, err
}

func invoke[In, Out any](ctx context.Context, s *seat, op client.Op[In, Out], in In) (out Out, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := s.connection(ctx)
	if err != nil {
		return out, err
	}
	return op.Call(ctx, conn, in)
}
