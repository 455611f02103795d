package journal

import (
	"bytes"
	"iter"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// blocks has a row for each peer and each block of entries that holds one about
// that peer. So a quiet peer's entries are found without reading a busy one's.
var blocks = store.Table{Name: "peer-blocks"}

const blockSize = 1024

func blockKey(peer protocol.ID, block uint64) []byte { return append(peer[:], store.Number(block)...) }

// A mark is the row of blocks that was last written.
type mark struct {
	peer  protocol.ID
	block uint64
}

func (j *Journal) markBlock(tx *store.Tx, peer protocol.ID, index uint64) {
	if next := (mark{peer, index / blockSize}); !peer.IsZero() && next != j.marked {
		j.marked = next
		tx.OnUndo(func() { j.marked = mark{} })
		if key := blockKey(peer, next.block); tx.Get(blocks, key) == nil {
			tx.Put(blocks, key, []byte{1})
		}
	}
}

// FromNear is like [From], but skips the blocks that have no entry about peer. With a zero peer it skips
// nothing.
func FromNear(tx *store.Tx, peer protocol.ID, index uint64) iter.Seq[Row] {
	if peer.IsZero() {
		return From(tx, index)
	}
	return near(peer, tx.Scan(blocks, peer[:], store.Number(index/blockSize)), func(start uint64) iter.Seq[Row] {
		return From(tx, max(index, start))
	})
}

// BeforeNear is [Before], likewise.
func BeforeNear(tx *store.Tx, peer protocol.ID, index uint64) iter.Seq[Row] {
	if peer.IsZero() {
		return Before(tx, index)
	}
	return near(peer, tx.ScanBack(blocks, blockKey(peer, index/blockSize+1)), func(start uint64) iter.Seq[Row] {
		return Before(tx, min(index, start+blockSize))
	})
}

// near yields the rows of each block that is marked for peer.
func near(peer protocol.ID, marked iter.Seq2[[]byte, []byte], enter func(start uint64) iter.Seq[Row]) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for key := range marked {
			if !bytes.HasPrefix(key, peer[:]) {
				return
			}
			block := store.ParseNumber(key)
			for r := range enter(block * blockSize) {
				if r.Index/blockSize != block {
					break
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}
