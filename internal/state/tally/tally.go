// Package tally counts what a peer has done within a sliding window of time.
package tally

import (
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// times maps a peer and a window's name to the times of the events in it.
var times = store.Table{Name: "tallies"}

// A Window allows so many events in any span of time.
type Window struct {
	Name  string
	Limit int
	Span  time.Duration
}

// Answers limits all that the daemon answers by itself.
var Answers = Window{Name: "answers", Limit: protocol.MaxAnswers, Span: time.Hour}

// Take counts an event and reports true, unless peer is at the limit.
func (w Window) Take(tx *store.Tx, peer protocol.ID) bool {
	const size = 8
	now, key := protocol.At(time.Now()), slices.Concat(peer[:], []byte(w.Name))
	var recent []byte
	for stored := range slices.Chunk(tx.Get(times, key), size) {
		// An event far ahead of now was counted while the clock was wrong.
		if at := protocol.Time(store.ParseNumber(stored)); at > now.Add(-w.Span) && at < now.Add(w.Span) {
			recent = append(recent, stored...)
		}
	}
	if len(recent)/size >= w.Limit {
		return false
	}
	tx.Put(times, key, append(recent, store.Number(uint64(now))...))
	return true
}
