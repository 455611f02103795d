package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/web"
	"agentd/internal/face/metrics"
	"agentd/protocol"
)

// serveMetrics serves them on address, if there is one, until stop is called.
// It stands outside the daemon, so that a probe is answered across a restart for new keys.
func serveMetrics(ctx context.Context, w config.Workspace, address string, log *slog.Logger) (stop func(), err error) {
	if address == "" || address == "off" {
		return func() {}, nil
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, protocol.Invalid.Errorf(
			`metrics must be an address like "127.0.0.1:9464", or "off", and not %.64q`,
			address,
		)
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	serve := web.ServeAnyHost // a probe names the pod, and a scraper the service
	if config.IsLoopback(host) {
		serve = web.Serve
	}
	log.Info("serving metrics", "url", "http://"+l.Addr().String()+"/metrics")
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() {
		redialer := client.NewRedialer(string(w))
		defer redialer.Close()
		if err := serve(ctx, l, metrics.Handler(redialer.Conn)); err != nil {
			log.Warn("the metrics have stopped", "error", err)
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}, nil
}
