package vault

import (
	"crypto/rand"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers"
)

func newVersion() string { return rand.Text() }

// A Value is a secret as the screen knows it, which is not in the clear.
type Value struct {
	// Name is its fact's. What a peer wrote has none.
	Name    string        `json:"name"`
	Tier    protocol.Tier `json:"tier"`
	Topic   string        `json:"topic,omitzero"`
	Version string        `json:"version"`
	// Lender is the peer that released it to us, or zero if it is our own.
	Lender protocol.ID `json:"lender,omitzero"`
	// Granted is set if it passes under a [Grant]: ours to one peer, or its lender's to us.
	Granted bool `json:"granted,omitzero"`
	// Former is set if its fact has another value now.
	Former bool `json:"former,omitzero"`
}

// Value returns f as the screen knows it.
func (f Fact) Value() Value {
	return Value{Name: f.Name, Tier: f.Tier, Topic: f.Topic, Version: f.Version, Granted: f.Granted}
}

// Own reports whether v is the value that a fact of ours has now.
func (v Value) Own() bool { return v.Lender.IsZero() && !v.Former }

// Same reports whether v and other are one fact, perhaps at different times.
func (v Value) Same(other Value) bool {
	return v.Lender == other.Lender && v.Former == other.Former && Key(v.Name) == Key(other.Name)
}

// OpenTo reports whether the agent may write v to a peer, with no grant of ours.
func (v Value) OpenTo(peer protocol.ID, terms tiers.Terms) bool {
	if v.Lender.IsZero() {
		return terms.Access(v.Tier, v.Topic) == tiers.Open
	}
	return v.Granted || v.Lender == peer
}

// Current reports whether nothing has changed about a fact of ours.
func (v *Vault) Current(tx *store.Tx, value Value) bool {
	f, _ := v.Get(tx, value.Name)
	return f.Version == value.Version
}

// Now returns value with the tier that it has now, and whether the screen still guards it.
func (v *Vault) Now(tx *store.Tx, value Value) (Value, bool) {
	if !value.Lender.IsZero() {
		return value, tx.Get(totals, value.Lender[:]) != nil
	}
	f, ok := v.Get(tx, value.Name)
	if ok && value.Own() && f.Tier < value.Tier {
		return f.Value(), true
	}
	return value, ok
}
