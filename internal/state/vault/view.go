package vault

import (
	"slices"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers"
)

// A View is the vault as one peer may know it. What that peer may neither have
// nor ask for is absent, so nothing built on a View can tell it from a fact
// that does not exist.
type View struct {
	vault *Vault
	tx    *store.Tx
	peer  protocol.ID
	terms tiers.Terms
}

// For returns the view of a peer on the given terms. It is valid only in tx.
func (v *Vault) For(tx *store.Tx, peer protocol.ID, terms tiers.Terms) View {
	return View{v, tx, peer, terms}
}

// see returns f as it is in the view, if it is.
func (w View) see(f Fact) (Fact, bool) {
	if w.terms.Access(f.Tier, f.Topic) != tiers.Withheld {
		return f, true
	}
	f.Granted = w.terms.HonoursGrant(f.Tier) && w.vault.Granted(w.tx, f.Name, w.peer)
	return f, f.Granted
}

// Presented returns the tier and topic that f has for the peer whose view it is from.
func (f Fact) Presented() (tier protocol.Tier, topic string) {
	if f.Granted {
		return protocol.TierOpen, ""
	}
	return f.Tier, f.Topic
}

// List returns the facts in the view, by name.
func (w View) List() (facts []Fact) {
	for _, f := range w.vault.List(w.tx) {
		if f, ok := w.see(f); ok {
			facts = append(facts, f)
		}
	}
	return facts
}

// Get returns the fact with that name, and its value.
func (w View) Get(name string) (f Fact, value string, ok bool) {
	if f, ok = w.vault.Get(w.tx, name); ok {
		f, ok = w.see(f)
	}
	if !ok {
		return Fact{}, "", false
	}
	// A damaged value must not jam the lane that the request came by.
	value, err := w.vault.Open(w.tx, f, nil)
	return f, value, err == nil
}

// Marked returns the facts marked for c with their values by name, if the peer
// is an emergency contact for it. A damaged value does not hold back the rest.
func (w View) Marked(c tiers.Condition) (facts []Fact, values map[string]string) {
	values = map[string]string{}
	for _, f := range w.vault.List(w.tx) {
		if !w.terms.Contact(c) || !slices.Contains(f.Emergencies, c) {
			continue
		}
		if value, err := w.vault.Open(w.tx, f, nil); err == nil {
			facts, values[f.Name] = append(facts, f), value
		}
	}
	return facts, values
}
