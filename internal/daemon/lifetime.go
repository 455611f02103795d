package daemon

import (
	"context"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/notify"
	"agentd/internal/edge/socket"
	"agentd/internal/face/doctor"
)

// handleOwn adds the operations that concern the daemon's process and its files.
func (d *Daemon) handleOwn() {
	api.Handle(d.table, client.ShutDown, func(ctx context.Context, _ *api.Caller, _ client.None) (client.None, error) {
		d.ringAfter(ctx, d.dismissed)
		return client.None{}, nil
	})
	api.Handle(d.table, client.CheckFiles, func(context.Context, *api.Caller, client.None) ([]client.Check, error) {
		return doctor.CheckFiles(d.workspace, CheckKeys(d.workspace)), nil
	})
}

// Stale returns a channel that has a value once the daemon must be closed and
// started again: its keys have been replaced, or its store is to be rewritten.
func (d *Daemon) Stale() <-chan struct{} { return d.stale }

// Dismissed returns a channel that has a value once the principal has asked that the daemon end.
func (d *Daemon) Dismissed() <-chan struct{} { return d.dismissed }

func (d *Daemon) restartAfter(call context.Context) { d.ringAfter(call, d.stale) }

// ringAfter lets the caller have its answer first.
func (d *Daemon) ringAfter(call context.Context, bell notify.Bell) {
	d.serving.Go(func() {
		select {
		case <-socket.Connection(call).Done(): // the call itself ends before its answer is written
		case <-time.After(2 * time.Second):
		}
		bell.Ring()
	})
}
