package daemon

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// TendMemory tunes the garbage collector of a process that is only this
// daemon, until ctx ends. The live heap is a few megabytes, so at the default
// pace a busy daemon would spend a third of its time collecting. It gets more
// room instead, and gives that back whenever a burst of work is over.
func (d *Daemon) TendMemory(ctx context.Context) {
	const quiet = 3 * time.Second
	if os.Getenv("GOGC") == "" {
		keepHeadroom(ctx)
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

// keepHeadroom lets the heap grow by a fixed amount after each collection, or
// double if that is more. A fixed percentage would suit only one size of heap.
func keepHeadroom(ctx context.Context) {
	const headroom, leastHeap = 24 << 20, 4 << 20 // the collector scales its own least heap by the percentage
	if ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(100, int(100*headroom/max(live[0].Value.Uint64(), leastHeap))))
	runtime.AddCleanup(new([16]*byte), keepHeadroom, ctx) // garbage, so this runs after the next collection
}
