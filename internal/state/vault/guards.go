package vault

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/protocol"
	"agentd/tiers/screen"
)

// maxFormer is how many of a fact's earlier values stay screened.
const maxFormer = 8

// editionKey, among the totals, changes whenever a guard does.
var editionKey = []byte("edition")

// A guard is what the screen keeps of one value.
type guard struct {
	screen.Guard
	// Allowance numbers the allowance that it draws on.
	Allowance int `json:"allowance,omitzero"`
	// Since is when it was stored, with the tier that it has.
	Since protocol.Time `json:"since"`
	// Remembered is set if the agent wrote the value down by itself.
	Remembered bool `json:"remembered,omitzero"`
	// Former, for a fact of ours, has the values that it had before, oldest first.
	Former []former `json:"former,omitempty"`
}

// A former value keeps the tier that it had, since an old password or address is often still a secret.
type former struct {
	screen.Guard
	Allowance int           `json:"allowance,omitzero"`
	Tier      protocol.Tier `json:"tier"`
	Topic     string        `json:"topic,omitzero"`
}

func ownKey(name string) []byte { return []byte("own " + Key(name)) }

func (v *Vault) screenKey() protocol.Key { return v.self.FingerprintKey.MAC([]byte("screen")) }

// newGuard does the costly part of guarding a fact, which needs no transaction.
func (v *Vault) newGuard(f Fact, value string, remembered bool) guard {
	g := guard{Guard: screen.NewGuard(v.screenKey(), value, screen.Class(f.Screen)), Remembered: remembered}
	if f.Tier == protocol.TierConfidential && !remembered {
		g.Guard = g.Sealed()
	}
	return g
}

// guardAt returns the guard at key. A damaged one fails tx, so that nothing leaves unscreened.
func (v *Vault) guardAt(tx *store.Tx, key []byte) guard {
	g, ok := v.guards.Get(tx, key)
	if !ok {
		return unsortedGuard(tx, key)
	}
	tx.Fail(g.Validate())
	for _, f := range g.Former {
		tx.Fail(f.Validate())
	}
	return g
}

func (v *Vault) putGuard(tx *store.Tx, key []byte, g guard) {
	g.Since = cmp.Or(g.Since, protocol.At(time.Now()))
	v.guards.Put(tx, key, g)
	tx.Delete(unsorted, key)
	tx.Put(totals, editionKey, []byte(newVersion()))
}

func (v *Vault) deleteGuard(tx *store.Tx, key []byte) {
	v.guards.Delete(tx, key)
	tx.Delete(unsorted, key)
	tx.Put(totals, editionKey, []byte(newVersion()))
}

// guardFact stores the guard of d, which takes the place of the fact before, if there was one.
func (v *Vault) guardFact(tx *store.Tx, d Deposit, before Fact) {
	g, key := d.guard, ownKey(d.Name)
	old, err := v.guards.Read(tx, key)
	if err != nil { // setting a fact again is how a damaged one is mended
		old = unsortedGuard(tx, key)
	}
	pieces := g.Sealed().Pieces
	unchanged := d.revised || len(pieces) > 0 && bytes.Equal(old.Sealed().Pieces, pieces)
	switch {
	case unchanged: // a new allowance would let the same value be tried against twice as many guesses
		g.Allowance = old.Allowance
	default:
		g.Allowance = freshAllowance(tx, d.byAgent)
	}
	if g.Class != screen.Never {
		g.Former = slices.Clone(old.Former)
		if was := old.Sealed(); !unchanged && len(was.Pieces) > 0 && before.Tier > protocol.TierOpen {
			g.Former = append(g.Former, former{was, old.Allowance, before.Tier, before.Topic})
		}
		g.Former = slices.DeleteFunc(g.Former, func(f former) bool { return bytes.Equal(f.Pieces, pieces) })
		g.Former = g.Former[max(0, len(g.Former)-maxFormer):]
	}
	v.putGuard(tx, key, g)
}

// Screening returns how the fact with that name is screened. It says something of the value, so it is for the principal.
func (v *Vault) Screening(tx *store.Tx, name string) screen.Class {
	if _, exists := v.Get(tx, name); !exists {
		return ""
	}
	g, err := v.guards.Read(tx, ownKey(name))
	if err != nil {
		return unsortedGuard(tx, ownKey(name)).Class
	}
	return g.Class
}
