package vault

import (
	"bytes"
	"slices"
	"time"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// A Grant gives one Tier 2 fact to one peer, as if it were Tier 1. It stays when the
// fact gets a new value or topic, and ends when the fact leaves Tier 2 or the vault.
type Grant struct {
	Fact string      `json:"fact"`
	Peer protocol.ID `json:"peer"`
	// Until is when it ends by itself, or zero.
	Until protocol.Time `json:"until,omitzero"`
}

func (g Grant) expired() bool { return g.Until != 0 && protocol.At(time.Now()) >= g.Until }

// grantsOf starts the key of each grant of a fact. No name holds a zero byte.
func grantsOf(name string) []byte { return append([]byte(Key(name)), 0) }

func grantKey(name string, peer protocol.ID) []byte { return append(grantsOf(name), peer[:]...) }

// GrantTo returns the grant of a fact to peer, if one is in force. A row that
// was changed or moved cannot be read, and grants nothing.
func (v *Vault) GrantTo(tx *store.Tx, name string, peer protocol.ID) (Grant, bool) {
	key := grantKey(name, peer)
	if tx.Get(v.grants.Table(), key) == nil {
		return Grant{}, false
	}
	g, err := v.grants.Read(tx, key)
	return g, err == nil && !g.expired()
}

// Granted reports whether peer may have the fact with that name by a grant.
func (v *Vault) Granted(tx *store.Tx, name string, peer protocol.ID) bool {
	_, ok := v.GrantTo(tx, name, peer)
	return ok
}

// Grants returns the grants that are in force, by fact.
func (v *Vault) Grants(tx *store.Tx) (list []Grant) {
	for key := range tx.Scan(v.grants.Table(), nil, nil) {
		if g, err := v.grants.Read(tx, key); err == nil && !g.expired() {
			list = append(list, g)
		}
	}
	return list
}

// Grant stores g in place of any of that fact to that peer. The caller has checked that the fact is Tier 2.
func (v *Vault) Grant(tx *store.Tx, g Grant) { v.grants.Put(tx, grantKey(g.Fact, g.Peer), g) }

// Revoke ends the grant of a fact to peer, if there is one.
func (v *Vault) Revoke(tx *store.Tx, name string, peer protocol.ID) {
	v.grants.Delete(tx, grantKey(name, peer))
}

// RevokeExpired removes the grants whose time is up, so that no clock that is set back revives one, and returns them.
func (v *Vault) RevokeExpired(tx *store.Tx) (ended []Grant) {
	store.Each(tx, v.grants, func(key []byte, g Grant) {
		if g.expired() {
			v.grants.Delete(tx, key)
			ended = append(ended, g)
		}
	})
	return ended
}

// RevokePeer ends every grant to peer.
func (v *Vault) RevokePeer(tx *store.Tx, peer protocol.ID) {
	for _, key := range keysIn(tx, v.grants.Table(), nil) {
		if bytes.HasSuffix(key, peer[:]) {
			v.grants.Delete(tx, key)
		}
	}
}

func (v *Vault) revokeFact(tx *store.Tx, name string) {
	for _, key := range keysIn(tx, v.grants.Table(), grantsOf(name)) {
		v.grants.Delete(tx, key)
	}
}

// keysIn copies the keys that start with prefix, for a caller that will change their rows.
func keysIn(tx *store.Tx, table store.Table, prefix []byte) (keys [][]byte) {
	for key := range tx.Scan(table, prefix, nil) {
		keys = append(keys, slices.Clone(key))
	}
	return keys
}
