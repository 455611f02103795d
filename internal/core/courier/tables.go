package courier

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// A route is one lane to or from one peer. The messages that we send on it
// have positions, counted from 1 across all of its streams.
type route struct {
	peer protocol.ID
	lane protocol.Lane
}

func (r route) key() []byte {
	return append(append(make([]byte, 0, len(r.peer)+1+8), r.peer[:]...), byte(r.lane))
}

func (r route) at(position uint64) []byte { return binary.BigEndian.AppendUint64(r.key(), position) }

// A queue is the state of everything sent on a route. A message's state
// follows from its position, so a receipt writes one row however much it settles.
type queue struct {
	Numbered uint64 `json:"numbered"`
	// Settled is how far receipts have ever reached. Confirmed is how far the
	// peer has it now, which is less only after the peer was put back.
	Settled   uint64        `json:"settled"`
	Confirmed uint64        `json:"confirmed"`
	Read      uint64        `json:"read"`
	ReadAt    protocol.Time `json:"read_at,omitzero"`
	// Waiting counts the unsettled messages that are not void, none of which
	// has its deadline before Due.
	Waiting int   `json:"waiting"`
	Due     int64 `json:"due"`
	// Stream is the latest stream, which began after position Base.
	Stream protocol.Stream `json:"stream"`
	Base   uint64          `json:"base"`
	// Doubted is the last position that a [Courier.Review] in progress must check, and Reviewed the last
	// that it has checked.
	Doubted  uint64 `json:"doubted,omitzero"`
	Reviewed uint64 `json:"reviewed,omitzero"`
}

// A stream is our record of one stream, in either direction.
type stream struct {
	Peer protocol.ID   `json:"peer"`
	Lane protocol.Lane `json:"lane"`
	// Length is its last number. Of one of ours, it is set when the next opens.
	Length uint64 `json:"length,omitzero"`
	// Salt and Base are set only in ours.
	Salt protocol.Bytes `json:"salt,omitzero"`
	Base uint64         `json:"base,omitzero"`
}

func (s stream) route() route { return route{s.Peer, s.Lane} }

func (s stream) ours() bool { return s.Salt != nil }

// A failure is stored, by route and position, for a message that was voided or
// rejected. Voiding can come too late, so only a receipt has the last word.
type failure struct {
	Void     protocol.Reason `json:"void,omitzero"`
	Rejected protocol.Reason `json:"rejected,omitzero"`
}

var (
	// slots holds a packed slot for each route and position.
	slots = store.Table{Name: "slots", Sequential: true}
	// received maps the id of a message that we took to its journal index.
	received = store.Table{Name: "received", Sequential: true}
	// rejections maps the id of one that we did not take to the reason.
	rejections = store.Table{Name: "rejections", Sequential: true}
	// lasts maps a route to the id of the last message that came by it.
	lasts = store.Table{Name: "lasts"}
)

// A slot is one numbered message of ours.
type slot struct {
	position uint64
	id       protocol.MessageID
	index    uint64 // in the journal
	deadline protocol.Time
	kindType protocol.Type
	sealed   bool
}

func (s slot) ref(r route) Ref { return Ref{ID: s.id, route: r, position: s.position} }

const slotHead = 16 + 8 + 8 + 1

var errDamagedSlot = errors.New("the store is damaged: the outbox cannot be read")

func (s slot) pack() []byte {
	sealed := []byte{0}
	if s.sealed {
		sealed[0] = 1
	}
	return slices.Concat(s.id[:], store.Number(s.index), store.Number(uint64(s.deadline)), sealed, []byte(s.kindType))
}

func unpackSlot(tx *store.Tx, position uint64, packed []byte) slot {
	if len(packed) < slotHead {
		tx.Fail(errDamagedSlot)
		return slot{}
	}
	s := slot{
		position,
		protocol.MessageID(packed),
		store.ParseNumber(packed[:24]),
		protocol.Time(store.ParseNumber(packed[:32])),
		protocol.Notification,
		packed[32] == 1,
	}
	if string(packed[slotHead:]) != string(protocol.Notification) {
		s.kindType = protocol.Type(packed[slotHead:])
	}
	return s
}

// slotAt returns the slot at a position. The one at 0 has no id.
func slotAt(tx *store.Tx, r route, position uint64) slot {
	if position == 0 {
		return slot{}
	}
	return unpackSlot(tx, position, tx.Get(slots, r.at(position)))
}

// slotsAfter yields the slots after a position.
func slotsAfter(tx *store.Tx, r route, position uint64) iter.Seq[slot] {
	return func(yield func(slot) bool) {
		for key, packed := range tx.Scan(slots, r.key(), store.Number(position+1)) {
			if !yield(unpackSlot(tx, store.ParseNumber(key), packed)) {
				return
			}
		}
	}
}

// position returns where on r a message of ours is, and whether we have it. After a restore the peer may
// name an id past the end of a stream; that gives the position of the end.
func (c *Courier) position(tx *store.Tx, r route, id protocol.MessageID) (position uint64, exact bool) {
	name := id.Stream()
	s, ok := c.streams.Get(tx, name[:])
	if !ok || !s.ours() || s.route() != r {
		return 0, false
	}
	length := s.Length
	if q, _ := c.queues.Get(tx, r.key()); q.Stream == name {
		length = q.Numbered - q.Base
	}
	return s.Base + min(id.Seq(), length), id.Seq() > 0 && id.Seq() <= length
}

func lastReceived(tx *store.Tx, r route) (last protocol.MessageID) {
	copy(last[:], tx.Get(lasts, r.key()))
	return last
}

// holds reports whether the message with that id has come by r. The zero id,
// which stands for the start of a lane, always has.
func (c *Courier) holds(tx *store.Tx, r route, id protocol.MessageID) bool {
	name := id.Stream()
	s, ok := c.streams.Get(tx, name[:])
	return id.IsZero() || (ok && !s.ours() && s.route() == r && id.Seq() <= s.Length)
}
