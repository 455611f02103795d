// Package inbox is the index of what the agent has yet to acknowledge: the
// messages of peers, and the daemon's own notices.
package inbox

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

var (
	// items maps peer, lane and journal index to the message's id.
	items = store.Table{Name: "inbox", Sequential: true}
	// counts maps a peer to the number of its items.
	counts = store.Table{Name: "inbox-counts"}
)

// Silent is a lane of the inbox alone. No receipt says what has become of its items.
const Silent = protocol.Lane(len(protocol.Lanes))

var allLanes = append(protocol.Lanes[:], Silent)

// An Item is one received message.
type Item struct {
	Peer  protocol.ID        `json:"peer"`
	Lane  protocol.Lane      `json:"lane"`
	Index uint64             `json:"index"` // in the journal
	ID    protocol.MessageID `json:"id"`
}

func prefix(peer protocol.ID, lane protocol.Lane) []byte { return append(peer[:], byte(lane)) }

func (i Item) key() []byte { return append(prefix(i.Peer, i.Lane), store.Number(i.Index)...) }

// Add puts item in the inbox.
func Add(tx *store.Tx, item Item) {
	tx.Put(items, item.key(), item.ID[:])
	tx.Add(counts, item.Peer[:], 1)
}

// Remove takes item out, and reports whether it was there.
func Remove(tx *store.Tx, item Item) bool {
	removed := tx.Delete(items, item.key())
	if removed {
		tx.Add(counts, item.Peer[:], -1)
	}
	return removed
}

// Count returns the number of items from peer.
func Count(tx *store.Tx, peer protocol.ID) int { return int(tx.Count(counts, peer[:])) }

// Total returns the number of items and notices.
func Total(tx *store.Tx) int {
	total := int(tx.Count(noticeCounts, unread))
	for _, count := range tx.Scan(counts, nil, nil) {
		total += int(store.ParseNumber(count))
	}
	return total
}

// Oldest returns the first limit items: those of the urgent lanes, then the
// rest in order of arrival.
func Oldest(tx *store.Tx, limit int) []Item {
	var found []Item
	for peer := range tx.Scan(counts, nil, nil) {
		for _, lane := range allLanes {
			found = append(found, OldestFrom(tx, protocol.ID(peer), lane, limit)...)
		}
	}
	slices.SortFunc(found, func(a, b Item) int {
		return cmp.Or(cmp.Compare(b.Lane%Silent, a.Lane%Silent), cmp.Compare(a.Index, b.Index))
	})
	return found[:min(limit, len(found))]
}

// OldestFrom returns the first limit items from one peer on one lane.
func OldestFrom(tx *store.Tx, peer protocol.ID, lane protocol.Lane, limit int) []Item {
	var found []Item
	for key, id := range tx.Scan(items, prefix(peer, lane), nil) {
		found = append(found, Item{peer, lane, store.ParseNumber(key), protocol.MessageID(id)})
		if len(found) >= limit {
			break
		}
	}
	return found
}

// Check returns an error if an item has gone that was never acknowledged.
func Check(tx *store.Tx) error {
	found := len(Notices(tx, math.MaxInt))
	for range tx.Scan(items, nil, nil) {
		found++
	}
	if counted := Total(tx); found != counted {
		return fmt.Errorf("the inbox was changed: it has %d items, and should have %d", found, counted)
	}
	return nil
}

// Newest returns one more than the journal index of the newest item on any of
// lanes, or 0 if there is none.
func Newest(tx *store.Tx, lanes ...protocol.Lane) (newest uint64) {
	for peer := range tx.Scan(counts, nil, nil) {
		for _, lane := range lanes {
			for key := range tx.ScanBack(items, prefix(protocol.ID(peer), lane+1)) {
				if bytes.HasPrefix(key, prefix(protocol.ID(peer), lane)) {
					newest = max(newest, store.ParseNumber(key)+1)
				}
				break
			}
		}
	}
	return newest
}

// Silently returns item as it stands on the silent lane.
func (i Item) Silently() Item {
	i.Lane = Silent
	return i
}

// Has reports whether item is in the inbox.
func Has(tx *store.Tx, item Item) bool { return tx.Get(items, item.key()) != nil }
