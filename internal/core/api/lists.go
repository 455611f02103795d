package api

import (
	"context"
	"errors"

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

// Newest returns a page of rows, newest first. It ends at limit, or at [client.MaxPageBytes].
func Newest[Row, T any](tx *store.Tx, rows store.Ordered[Row], limit int, show func(*store.Tx, Row) T) (page []T) {
	total := 0
	for size, row := range rows.Newest(tx) {
		if total += size; total > client.MaxPageBytes {
			break
		}
		if page = append(page, show(tx, row)); len(page) == limit {
			break
		}
	}
	return page
}
