// Package conflict is how agents settle a difference without taking sides.
//
// In a [Round] each side commits to what it will say before it hears the other.
// [Bargain] then picks among options, and [Slots] among times. [Weigh] says
// which of two reports of a fact is the better.
package conflict

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"

	"agentd/protocol"
)

// ErrBroken means that a side played out of turn, or revealed something other than it committed to.
var ErrBroken = errors.New("it did not keep to the round")

// A Seat is one agent's part in a round.
type Seat struct {
	Agent      protocol.ID    `json:"agent"`
	Commitment protocol.Bytes `json:"commitment,omitzero"`
	Value      protocol.Bytes `json:"value,omitzero"`
	Nonce      protocol.Bytes `json:"nonce,omitzero"`
}

// NonceSize is the length of a seat's nonce, which must be random.
const NonceSize = 32

// A Round is one agent's view of a commit-and-reveal round. Its own seat comes
// first. The opener sees every seat, and the others only theirs and the
// opener's. The opener reveals once all have committed, and the others after
// it. No method changes its receiver.
type Round struct {
	ID    protocol.MessageID `json:"id"`
	Seats []Seat             `json:"seats"`
}

// NewRound returns a round in which nobody has played.
func NewRound(id protocol.MessageID, self protocol.ID, others ...protocol.ID) Round {
	r := Round{ID: id, Seats: []Seat{{Agent: self}}}
	for _, agent := range others {
		r.Seats = append(r.Seats, Seat{Agent: agent})
	}
	return r
}

// commitment names the round and the agent, so that nobody can copy another's.
func (r Round) commitment(agent protocol.ID, value, nonce []byte) protocol.Bytes {
	sum := sha256.Sum256(slices.Concat([]byte("agentd/1 commitment"), r.ID[:], agent[:], nonce, value))
	return sum[:]
}

// Seat returns agent's place in Seats, or -1.
func (r Round) Seat(agent protocol.ID) int {
	return slices.IndexFunc(r.Seats, func(s Seat) bool { return s.Agent == agent })
}

func (r Round) with(at int, s Seat) Round {
	r.Seats = slices.Clone(r.Seats)
	r.Seats[at] = s
	return r
}

// Play fills our own seat.
func (r Round) Play(value, nonce []byte) Round {
	self := r.Seats[0].Agent
	return r.with(0, Seat{self, r.commitment(self, value, nonce), value, nonce})
}

// Commit takes another agent's commitment.
func (r Round) Commit(agent protocol.ID, commitment []byte) (Round, error) {
	at := r.Seat(agent)
	if at < 1 || r.Seats[at].Commitment != nil || len(commitment) != sha256.Size {
		return r, ErrBroken
	}
	return r.with(at, Seat{Agent: agent, Commitment: commitment}), nil
}

// Reveal takes what another agent committed to.
func (r Round) Reveal(agent protocol.ID, value, nonce []byte) (Round, error) {
	at := r.Seat(agent)
	if at < 1 || !r.Committed() || r.Seats[at].Nonce != nil || len(nonce) != NonceSize ||
		!bytes.Equal(r.Seats[at].Commitment, r.commitment(agent, value, nonce)) {
		return r, ErrBroken
	}
	return r.with(at, Seat{agent, r.Seats[at].Commitment, value, nonce}), nil
}

// Committed reports whether every seat has.
func (r Round) Committed() bool {
	return !slices.ContainsFunc(r.Seats, func(s Seat) bool { return s.Commitment == nil })
}

// Awaited returns the agents whose move it is. None are left once all have revealed.
func (r Round) Awaited() (agents []protocol.ID) {
	committed := r.Committed()
	for _, s := range r.Seats {
		if s.Commitment == nil || (committed && s.Nonce == nil) {
			agents = append(agents, s.Agent)
		}
	}
	return agents
}

// Lot returns randomness that no one seat could choose, the same in any order of the seats.
func (r Round) Lot() (lot [NonceSize]byte) {
	for _, s := range r.Seats {
		subtle.XORBytes(lot[:], lot[:], s.Nonce)
	}
	return lot
}
