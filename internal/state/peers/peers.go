// Package peers stores relationships: who our peers are, and on what terms.
package peers

import (
	"slices"
	"strings"
	"time"

	"agentd/handshake"
	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/timer"
	"agentd/protocol"
	"agentd/tiers"
)

// A Peer is one relationship.
type Peer struct {
	// Name is what we call the peer: its agent's name, unless that was taken.
	Name       string               `json:"name"`
	Card       identity.Card        `json:"card"`
	SignedCard identity.Document    `json:"signed_card"`
	Capability handshake.Capability `json:"capability"`
	Template   tiers.Template       `json:"template"`

	// Invite names the invite by which we paired, at the time in Paired.
	Invite protocol.Bytes `json:"invite"`
	Paired protocol.Time  `json:"paired"`
	// Removed is set on a former peer, whose name the log still needs.
	Removed bool `json:"removed,omitzero"`
}

// ID returns the peer's agent id.
func (p Peer) ID() protocol.ID { return p.Card.Agent }

// Whose names the peer for a person: "Bob's agent".
func (p Peer) Whose() string { return p.Card.PrincipalName + "'s agent (" + p.Name + ")" }

// A Table holds the relationships.
type Table struct {
	self        identity.Card
	records     *store.Records[Peer]
	preferences *store.Records[Preferences]
	// These are set before the first transaction, and then only read.
	changed  func(*store.Tx, Peer)
	removals []timer.Timer
}

// New returns the relationships of the agent on card.
func New(self identity.Card) *Table {
	return &Table{
		self:        self,
		records:     store.NewRecords[Peer]("peers"),
		preferences: store.NewRecords[Preferences]("preferences"),
	}
}

// Get returns the peer with that id, and whether we are paired with it now.
func (ps *Table) Get(tx *store.Tx, id protocol.ID) (Peer, bool) {
	p, ok := ps.records.Get(tx, id[:])
	return p, ok && !p.Removed
}

// Name returns what we call, or called, the peer with that id.
func (ps *Table) Name(tx *store.Tx, id protocol.ID) string {
	if p, _ := ps.Get(tx, id); p.Name != "" {
		return p.Name
	}
	return id.Short()
}

// List returns the current peers, by name.
func (ps *Table) List(tx *store.Tx) []Peer { return ps.list(tx, false) }

// ListEver returns the current peers, and then the former ones.
func (ps *Table) ListEver(tx *store.Tx) []Peer { return append(ps.List(tx), ps.list(tx, true)...) }

func (ps *Table) list(tx *store.Tx, removed bool) []Peer {
	var list []Peer
	for _, p := range ps.records.All(tx) {
		if p.Removed == removed {
			list = append(list, p)
		}
	}
	slices.SortFunc(list, func(a, b Peer) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// Put stores p, and names it if it has no name yet.
func (ps *Table) Put(tx *store.Tx, p Peer) Peer {
	if p.Name == "" {
		p.Name = freeName(ps.List(tx), p.Card)
	}
	before, paired := ps.Get(tx, p.ID())
	ps.records.Put(tx, p.Card.Agent[:], p)
	if paired && (p.Removed || !ps.OwnTerms(p).Equal(ps.OwnTerms(before))) {
		ps.changed(tx, p)
	}
	if paired && p.Removed {
		for _, begin := range ps.removals {
			begin(tx, protocol.At(time.Now()), p.Card.Agent[:])
		}
	}
	return p
}

// OnChange has fn run in each transaction that ends a relationship or changes
// its terms, whichever side caused that.
func (ps *Table) OnChange(fn func(*store.Tx, Peer)) { ps.changed = fn }

// Terms returns what may pass between us and p, when the sender's header
// claims the given layers.
func (ps *Table) Terms(p Peer, claimed protocol.Layers) tiers.Terms {
	level := min(
		protocol.CommonLevel(ps.self.Layers, p.Card.Layers), protocol.CommonLevel(claimed, claimed),
		p.Template.TopLevel, p.Capability.TopLevel,
	)
	return tiers.Terms{Template: p.Template, Level: level}
}

// OwnTerms returns what we may send to p.
func (ps *Table) OwnTerms(p Peer) tiers.Terms { return ps.Terms(p, ps.self.Layers) }

var usage = store.Table{Name: "usage"}

// Charge runs fn, and counts what it stores against peer's quota.
func Charge(tx *store.Tx, peer protocol.ID, fn func() error) error {
	before := tx.Grown()
	err := fn()
	if grown := tx.Grown() - before; grown != 0 {
		tx.Add(usage, peer[:], grown)
	}
	return err
}

// Stored returns the bytes stored because of peer.
func Stored(tx *store.Tx, peer protocol.ID) int64 { return tx.Count(usage, peer[:]) }
