package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/edge/web"
	"agentd/internal/face/console"
)

// openConsole takes the console's port, and returns the loop that serves it. If
// it cannot, the daemon goes on without: the agent does not need a console.
func (d *Daemon) openConsole(address string, log *slog.Logger) (client.Console, func(context.Context)) {
	idle := func(context.Context) {}
	if address == "" {
		return client.Console{}, idle
	}
	l, err := d.listenForConsole(address, log)
	if err != nil {
		log.Warn("there is no console", "error", err)
		return client.Console{
			Problem: fmt.Sprintf("it is not served (%v); name another address as console in agentd.toml", err),
		}, idle
	}
	d.onClose(func() { _ = l.Close() }) // in case the daemon never gets as far as serving it
	url := "http://" + l.Addr().String() + "/"
	log.Info("serving the console", "url", url)
	return client.Console{URL: url}, func(ctx context.Context) {
		c := console.New(d.Connect)
		defer c.Close()
		if err := web.Serve(ctx, l, c); err != nil {
			log.Warn("the console has stopped", "error", err)
		}
	}
}

// listenForConsole uses a port that the system chose again, so that a bookmark goes on working.
func (d *Daemon) listenForConsole(address string, log *slog.Logger) (net.Listener, error) {
	ctx := context.Background()
	if _, port, _ := net.SplitHostPort(address); port != "0" {
		return web.Listen(ctx, address)
	}
	chosen, key := store.NewRecords[string]("console"), []byte(address)
	remembered, err := store.Read(d.db, func(tx *store.Tx) (string, error) {
		remembered, _ := chosen.Get(tx, key)
		return remembered, nil
	})
	if err != nil {
		return nil, err
	}
	if remembered != "" {
		if l, err := web.Listen(ctx, remembered); err == nil {
			return l, nil
		}
		log.Warn("another program has the console's port; do not type your passphrase there", "address", remembered)
	}
	l, err := web.Listen(ctx, address)
	if err != nil {
		return nil, err
	}
	if err := d.db.Update(func(tx *store.Tx) error { chosen.Put(tx, key, l.Addr().String()); return nil }); err != nil {
		log.Warn("cannot remember the console's port", "error", err)
	}
	return l, nil
}
