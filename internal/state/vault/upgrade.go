package vault

import (
	"fmt"
	"slices"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// UpgradeNames moves each fact that an earlier version stored under a key with a variation selector
// in it, which [Key] now leaves out. If two facts then have one name, the second gets a number.
func (v *Vault) UpgradeNames(db *store.Store) error {
	old, err := store.Read(db, func(tx *store.Tx) ([][]byte, error) {
		current := func(key []byte) bool { return protocol.Visible(string(key)) == string(key) }
		return slices.DeleteFunc(keysIn(tx, v.facts.Table(), nil), current), nil
	})
	if err != nil || len(old) == 0 {
		return err
	}
	return db.Update(func(tx *store.Tx) error {
		for _, key := range old {
			v.moveFact(tx, key)
		}
		return nil
	})
}

func (v *Vault) moveFact(tx *store.Tx, from []byte) {
	f, err := v.facts.Read(tx, from)
	if err != nil || Key(f.Name) == string(from) { // damage must not keep the daemon from starting
		return
	}
	f.Name = v.freeName(tx, f.Name)
	v.facts.Delete(tx, from)
	v.facts.Put(tx, []byte(Key(f.Name)), f)
	moveRow(tx, values, from, []byte(Key(f.Name)))
	for _, table := range []store.Table{unsorted, v.guards.Table()} {
		moveRow(tx, table, append([]byte("own "), from...), ownKey(f.Name))
	}
}

func (v *Vault) freeName(tx *store.Tx, name string) string {
	const room = len(" 10000")
	free := name
	for n := 2; ; n++ {
		if _, taken := v.Get(tx, free); !taken && Key(free) != "" {
			return free
		}
		free = fmt.Sprintf("%.*s %d", protocol.MaxName-room, name, n)
	}
}

func moveRow(tx *store.Tx, table store.Table, from, to []byte) {
	if row := slices.Clone(tx.Get(table, from)); row != nil {
		tx.Delete(table, from)
		tx.Put(table, to, row)
	}
}
