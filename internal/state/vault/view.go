package vault

import (
	"slices"

	"agentd/internal/edge/store"
	"agentd/tiers"
)

// A View is the vault as one peer may know it. What that peer may neither have
// nor ask for is absent, so nothing built on a View can tell it from a fact
// that does not exist.
type View struct {
	vault *Vault
	tx    *store.Tx
	terms tiers.Terms
}

// For returns the view of a peer on the given terms. It is valid only in tx.
func (v *Vault) For(tx *store.Tx, terms tiers.Terms) View { return View{v, tx, terms} }

func (w View) withheld(f Fact) bool { return w.terms.Access(f.Tier, f.Topic) == tiers.Withheld }

// List returns the facts in the view, by name.
func (w View) List() []Fact { return slices.DeleteFunc(w.vault.List(w.tx), w.withheld) }

// Get returns the fact with that name, and its value.
func (w View) Get(name string) (f Fact, value string, ok bool) {
	if f, ok = w.vault.Get(w.tx, name); !ok || w.withheld(f) {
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
