package daemon

import (
	"context"
	"os"
	"runtime/debug"
	"time"
)

// TendMemory tunes the garbage collector of a process that is only this
// daemon, until ctx ends. The live heap is a few megabytes, so at the default
// pace a busy daemon would spend a third of its time collecting. It gets more
// room instead, and gives that back whenever a burst of work is over.
func (d *Daemon) TendMemory(ctx context.Context) {
	const gcPercent, softLimit, quiet = 400, 256 << 20, 3 * time.Second
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(gcPercent)
		debug.SetMemoryLimit(softLimit)
	}
	for {
		changed := d.db.Changed()
		select {
		case <-ctx.Done():
			return
		case <-time.After(quiet):
		}
		select {
		case <-changed:
			continue
		default:
			debug.FreeOSMemory()
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}
