package api

import (
	"context"
	"errors"
	"math"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// Limit returns the length of the list that a caller asked for.
func Limit(requested int) (int, error) {
	switch {
	case requested < 0:
		return 0, protocol.Invalid.Errorf("the limit must be positive")
	case requested == 0:
		return client.DefaultLimit, nil
	default:
		return requested, nil
	}
}

// Poll is a long poll: it runs fn after each commit until fn is done or wait is over.
func Poll(ctx context.Context, db *store.Store, wait client.Seconds, fn func(*store.Tx) (done bool, err error)) error {
	waiting, cancel := context.WithTimeout(ctx, wait.Duration())
	defer cancel()
	if err := db.Watch(waiting, fn); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

// Newest returns a page of the rows of t, newest first by the ids in order. It
// ends at limit, at [client.MaxPageBytes], or at a row that show cannot read.
func Newest[T any](tx *store.Tx, order, t store.Table, limit int, show func(protocol.MessageID) (T, bool)) (page []T) {
	size := 0
	for _, id := range tx.ScanBack(order, store.Number(math.MaxUint64)) {
		if size += len(tx.Get(t, id)); size > client.MaxPageBytes {
			break
		}
		shown, ok := show(protocol.MessageID(id))
		if !ok {
			break
		}
		if page = append(page, shown); len(page) == limit {
			break
		}
	}
	return page
}
