package peers

import (
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/internal/state/timer"
	"agentd/protocol"
)

// AfterRemoval has end look at each of rows once a peer has been removed. It is a timer's work, a page at a
// time, so that removing is quick however many rows there are. Call it before the first transaction.
func AfterRemoval[T any](ps *Table, timers *timer.Timers, rows store.Rows[T], end func(*store.Tx, protocol.ID, T)) {
	var goOn timer.Timer
	goOn = timers.Register("removal-"+rows.Table().Name, func(tx *store.Tx, subject []byte) error {
		peer, from := protocol.ID(subject), subject[len(protocol.ID{}):]
		if _, pairedAgain := ps.Get(tx, peer); pairedAgain {
			return nil
		}
		next, _ := store.Page(tx, rows, from, func(_ []byte, row T) { end(tx, peer, row) })
		if next != nil {
			goOn(tx, protocol.At(time.Now()), slices.Concat(peer[:], next))
		}
		return nil
	})
	ps.removals = append(ps.removals, goOn)
}
