// Package web serves HTTP, to this machine alone unless told.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"agentd/internal/edge/config"
	"agentd/protocol"
)

// Listen listens on address, which must be on loopback.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if host, _, err := net.SplitHostPort(address); err != nil || !config.IsLoopback(host) {
		return nil, protocol.Invalid.Errorf(
			"%q is not a loopback address like 127.0.0.1:4651; reach it from elsewhere through a tunnel",
			address,
		)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

// Serve answers on l until ctx ends. It refuses a request for any other host,
// which is how a web page would come in by rebinding its own name.
func Serve(ctx context.Context, l net.Listener, h http.Handler) error {
	return ServeAnyHost(ctx, l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !config.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "this server answers only as localhost", http.StatusForbidden)
			return
		}
		h.ServeHTTP(w, r)
	}))
}

// ServeAnyHost is [Serve] for what is no secret from the network that l is on.
func ServeAnyHost(ctx context.Context, l net.Listener, h http.Handler) error {
	server := &http.Server{
		Handler: h, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
