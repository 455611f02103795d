package daemon_test

import (
	"runtime/debug"
	"testing"
)

// TestMain gives the heap room, as a daemon's own process does.
func TestMain(m *testing.M) {
	debug.SetGCPercent(400)
	m.Run()
}
