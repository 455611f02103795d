// Package socket is JSON-RPC 2.0 on a Unix socket, one object to a line.
package socket

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// maxPath is the shortest limit that any system puts on a socket's path.
const maxPath = 100

// Listen opens a socket at path that only its owner may use. The caller holds
// the workspace, so whatever is at path was left by a daemon that died.
func Listen(path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l, err := viaShortPath(path, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return listener{l, path}, nil
}

type listener struct {
	net.Listener
	path string
}

func (l listener) Close() error { return errors.Join(os.Remove(l.path), l.Listener.Close()) }

// Accept serves each connection to l until ctx ends, and then closes it.
func Accept(ctx context.Context, l net.Listener, log *slog.Logger, serve func(net.Conn)) {
	var connections sync.WaitGroup
	defer connections.Wait()
	connections.Go(func() {
		<-ctx.Done()
		_ = l.Close()
	})
	for ctx.Err() == nil {
		conn, err := l.Accept()
		if err == nil {
			connections.Go(func() { serve(conn) })
		} else if ctx.Err() == nil {
			log.Error("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond) // for descriptors to free up
		}
	}
}

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	return viaShortPath(path, func(short string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", short)
	})
}

// viaShortPath calls use with a name for path that fits in a socket address,
// by way of a private, short-lived link if need be.
func viaShortPath[T any](path string, use func(string) (T, error)) (result T, err error) {
	if len(path) <= maxPath {
		return use(path)
	}
	base := os.TempDir()
	if len(base) > maxPath/2 {
		base = "/tmp"
	}
	dir, err := os.MkdirTemp(base, "agentd")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "w")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return result, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}
