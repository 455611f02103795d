package hub

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// recheck is how often a hub that is in trouble looks at its health and its disk.
const recheck = time.Second

// Run keeps a hub going until ctx ends. After one failed write, as on a full
// disk, the server refuses all mail for that mailbox until it is started again.
// So Run does that, as soon as there is room.
func Run(ctx context.Context, home Home, listen string, log *slog.Logger) error {
	for home.awaitRoom(ctx, log) {
		h, err := Start(home, listen, log)
		if err != nil && home.full() {
			continue
		} else if err != nil {
			return err
		}
		log.Info("ready", "address", h.Addr().String(), "home", string(home))
		if h.awaitFailure(ctx) && home.awaitRoom(ctx, log) { // meanwhile members can still fetch their mail
			log.Warn("starting again, because a mailbox could not be written")
		}
		h.Close()
	}
	return nil
}

// awaitFailure reports whether the server has failed, or else ctx has ended.
func (h *Hub) awaitFailure(ctx context.Context) bool {
	for {
		select {
		case <-ctx.Done():
		case <-h.trouble:
		}
		if !sleep(ctx, recheck) {
			return false
		}
		if !h.server.JetStreamEnabled() || h.server.Healthz(&server.HealthzOptions{}).Error != "" {
			return true
		}
	}
}

// awaitRoom reports whether the disk has room, or else ctx has ended.
func (h Home) awaitRoom(ctx context.Context, log *slog.Logger) bool {
	if h.full() {
		log.Error("the disk is full; the hub goes on by itself once there is room", "home", string(h))
		for sleep(ctx, recheck) {
			if !h.full() {
				break
			}
		}
	}
	return ctx.Err() == nil
}

// full reports whether the disk lacks room for a few of the largest envelopes.
func (h Home) full() bool {
	probe := h.file("probe")
	defer os.Remove(probe)
	err := os.WriteFile(probe, make([]byte, 2<<20), 0o600)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
