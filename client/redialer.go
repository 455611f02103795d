package client

import (
	"context"
	"sync"
)

// A Redialer is an agent's connection that outlives restarts of the daemon. It
// is safe for concurrent use.
type Redialer struct {
	home string

	mu   sync.Mutex
	conn *Conn
}

// NewRedialer returns a redialer for the workspace at home. It has yet to dial.
func NewRedialer(home string) *Redialer { return &Redialer{home: home} }

// Conn returns the connection, made anew if the last has ended. It stays the redialer's.
func (r *Redialer) Conn(ctx context.Context) (_ *Conn, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn != nil && r.conn.Closed() {
		_ = r.conn.Close()
		r.conn = nil
	}
	if r.conn == nil {
		r.conn, err = Dial(ctx, r.home)
	}
	return r.conn, err
}

// Close ends the connection.
func (r *Redialer) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		return nil
	}
	return r.conn.Close()
}
