package journal

import (
	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/transcripts"
)

// bundlePage is roughly the most bytes that are read in one snapshot.
const bundlePage = 256 << 10

// StartBundle returns the first line of a bundle of the log as it now stands,
// and the number of its entries.
func StartBundle(tx *store.Tx, self *identity.Agent) (line []byte, size uint64, err error) {
	head, err := readHead(tx)
	if err != nil {
		return nil, 0, err
	}
	cards := earlierCards(tx, self.Card)
	if head.Checkpoint.Signer == self.Card.Signer() || cards == nil { // otherwise its new keys have yet to sign
		cards = append(cards, self.SignedCard)
	}
	return transcripts.StartBundle(cards, head)
}

// ContinueBundle returns the lines of some entries from index from, and not
// that of index to, with the index of the first that it left out.
func ContinueBundle(tx *store.Tx, from, to uint64) (lines []byte, next uint64, err error) {
	next = from
	for r := range From(tx, from) {
		if r.Index != next || next >= to || len(lines) >= bundlePage {
			break
		}
		lines, next = transcripts.AppendLeaf(lines, r.Leaf), next+1
	}
	if next == from && from < to {
		return nil, 0, damaged(from)
	}
	return lines, next, nil
}
