package outbound

import (
	"slices"

	"agentd/client"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// A Selection names messages that have yet to leave. It never takes in one that is queued after it was made.
type Selection struct {
	IDs []protocol.MessageID `json:"ids,omitempty"`
	// Lanes selects what is queued on them and was logged before the index Before: for Peer, or with none for all.
	Lanes  []protocol.Lane `json:"lanes,omitempty"`
	Before uint64          `json:"before,omitzero"`
	Peer   protocol.ID     `json:"peer,omitzero"`
	// KeptBack are messages that have yet to be queued.
	KeptBack []KeptBack `json:"kept_back,omitempty"`
}

// KeptBack names a message that a [Delayer] has, and that has no id yet.
type KeptBack struct {
	Peer   protocol.ID   `json:"peer"`
	Leaves protocol.Time `json:"leaves"`
}

// A Delayer is a feature that keeps messages back for a while before it submits them.
type Delayer interface {
	// KeptBack lists those for peer.
	KeptBack(tx *store.Tx, peer protocol.ID) []KeptBack
	// Show puts one in words.
	Show(tx *store.Tx, k KeptBack) client.Queued
	// TakeBack sees to it that one never leaves, and reports whether it was still there.
	TakeBack(tx *store.Tx, k KeptBack) bool
}

// SetDelayer names the one that there is. Call it before the first transaction.
func (g *Outbound) SetDelayer(d Delayer) { g.delayer = d }

func (g *Outbound) keptBack(tx *store.Tx) (list []KeptBack) {
	if g.delayer == nil {
		return nil
	}
	for _, peer := range g.peers.List(tx) {
		list = append(list, g.delayer.KeptBack(tx, peer.ID())...)
	}
	return list
}

// Delayed shows what is kept back for any peer.
func (g *Outbound) Delayed(tx *store.Tx) (list []client.Queued) {
	for _, k := range g.keptBack(tx) {
		list = append(list, g.delayer.Show(tx, k))
	}
	return list
}

// Waiting selects all that has yet to leave on those lanes, as things stand in tx.
func (g *Outbound) Waiting(tx *store.Tx, lanes ...protocol.Lane) Selection {
	s := Selection{Lanes: lanes, Before: logSize(tx)}
	if slices.Contains(lanes, protocol.Ordinary) {
		s.KeptBack = g.keptBack(tx)
	}
	return s
}

func logSize(tx *store.Tx) uint64 {
	last, ok := journal.Last(tx)
	if !ok {
		return 0
	}
	return last.Index + 1
}

// idPage is how many named messages one transaction withdraws.
const idPage = 256

// Withdraw takes back what s names and is still queued, and returns how many that was. Each
// ends as its kind says, and cancelling leaves what [Outbound.Stays]. It takes a transaction
// for each page, so that it holds up nothing else.
func (g *Outbound) Withdraw(s Selection, why protocol.Reason) (int, error) {
	var recipients []protocol.ID
	withdrawn, err := store.Write(g.db, func(tx *store.Tx) (n int, _ error) {
		for _, peer := range g.peers.List(tx) {
			if s.Peer.IsZero() || s.Peer == peer.ID() {
				recipients = append(recipients, peer.ID())
			}
		}
		for _, k := range s.KeptBack {
			if g.delayer.TakeBack(tx, k) {
				n++
			}
		}
		return n, nil
	})
	if err != nil {
		return 0, err
	}
	for page := range slices.Chunk(s.IDs, idPage) {
		n, err := store.Write(g.db, func(tx *store.Tx) (int, error) { return g.WithdrawNow(tx, why, page...), nil })
		if err != nil {
			return withdrawn, err
		}
		withdrawn += n
	}
	for _, peer := range recipients {
		for _, lane := range s.Lanes {
			n, err := g.courier.VoidBefore(peer, lane, s.Before, why, g.spares(why))
			withdrawn += n
			if err != nil {
				return withdrawn, err
			}
		}
	}
	return withdrawn, nil
}

// WithdrawNow is one page of [Outbound.Withdraw], for a caller that is in a transaction already.
func (g *Outbound) WithdrawNow(tx *store.Tx, why protocol.Reason, ids ...protocol.MessageID) (withdrawn int) {
	spares := g.spares(why)
	return g.courier.CountVoids(func() {
		for _, id := range ids {
			if o, found := g.Locate(tx, id); found && o.Reason == "" && !spares(tx, o.Ref) {
				g.courier.Void(tx, o.Ref, why)
			}
		}
	})
}
