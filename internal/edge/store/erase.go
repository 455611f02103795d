package store

import (
	"slices"

	"agentd/protocol"
)

// A Scope is what one erasure is to reach.
type Scope struct {
	// Peer is zero for everyone, and then also for what concerns no peer.
	Peer         protocol.ID
	Since, Until protocol.Time
}

// During reports whether t is in the period.
func (s Scope) During(t protocol.Time) bool { return t >= s.Since && t < s.Until }

// Concerns reports whether s reaches something that is shared with peers.
func (s Scope) Concerns(peers ...protocol.ID) bool {
	return s.Peer.IsZero() || slices.Contains(peers, s.Peer)
}

// Covers is [Scope.During] and [Scope.Concerns] together.
func (s Scope) Covers(t protocol.Time, peers ...protocol.ID) bool {
	return s.During(t) && s.Concerns(peers...)
}

// A Verdict is what an erasure does with one row.
type Verdict int

// The verdicts.
const (
	Untouched Verdict = iota // it is out of scope, or has no words left
	Kept                     // it is still in use
	Erased
	Deleted // nothing of it is left, since even its key holds words
)

// Progress is what an [Eraser] did with one page.
type Progress struct {
	Erased, Kept int
	// Next is the key to go on from, or nil at the end of the table.
	Next []byte
}

// An Eraser erases one page of a table, starting at the key from.
type Eraser func(tx *Tx, scope Scope, from []byte) Progress

// EraseEach returns the eraser of rows. For each, erase gives a verdict and, with [Erased], what is left of it.
func EraseEach[T any](rows Rows[T], erase func(tx *Tx, scope Scope, key []byte, row T) (T, Verdict)) Eraser {
	return func(tx *Tx, scope Scope, from []byte) (p Progress) {
		next, damaged := Page(tx, rows, from, func(key []byte, row T) {
			switch left, verdict := erase(tx, scope, key, row); verdict {
			case Erased:
				rows.Put(tx, key, left)
				p.Erased++
			case Deleted:
				rows.Delete(tx, key)
				p.Erased++
			case Kept:
				p.Kept++
			case Untouched:
			}
		})
		p.Next = next
		p.Kept += damaged
		return p
	}
}
