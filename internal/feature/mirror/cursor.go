package mirror

import (
	"context"
	"time"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// cursors holds indexes into the journal: the two below, by peer the end of the
// log when its principal was last reminded, and each [namedCursor].
var (
	cursors       = store.Table{Name: "discord-cursors"}
	channelCursor = []byte("channel")
	alertCursor   = []byte("alerts")
)

const (
	// scanPage bounds the rows read in one snapshot.
	scanPage = 1 << 16
	// skipWorth is how many entries that show nothing are worth a write to pass for good.
	skipWorth = 256
	// glance is the least time between two looks, so that a busy store pays for few.
	glance = 250 * time.Millisecond
)

// namedCursor is the end of the log when peer was last added to the channel.
func namedCursor(peer protocol.ID) []byte { return append([]byte("named"), peer[:]...) }

func cursor(tx *store.Tx, name []byte) uint64 { return store.ParseNumber(tx.Get(cursors, name)) }

// setCursor never moves one back.
func setCursor(tx *store.Tx, name []byte, next uint64) {
	if next > cursor(tx, name) {
		tx.Put(cursors, name, store.Number(next))
	}
}

// skip moves a cursor past entries that show nothing. Losing that costs only reading them again.
func (m *Mirror) skip(name []byte, from, next uint64) {
	if next >= from+skipWorth {
		m.db.Later(func(tx *store.Tx) error { setCursor(tx, name, next); return nil }, func(error) {})
	}
}

// end returns the index that the next entry will have.
func end(tx *store.Tx) uint64 {
	if newest, ok := journal.Last(tx); ok {
		return newest.Index + 1
	}
	return 0
}

// poll is a long poll that, unlike [api.Poll], does not look after every commit.
func poll[T any](
	ctx context.Context,
	db *store.Store,
	wait client.Seconds,
	look func(*store.Tx) (T, bool),
) (result T, err error) {
	over := time.After(wait.Duration())
	for {
		var found bool
		changed := db.Changed()
		if err := db.View(func(tx *store.Tx) error { result, found = look(tx); return nil }); err != nil || found {
			return result, err
		}
		select {
		case <-changed:
		case <-over:
			return result, nil
		case <-ctx.Done():
			return result, ctx.Err()
		}
		select {
		case <-time.After(glance):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}
