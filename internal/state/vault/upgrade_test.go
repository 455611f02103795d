package vault_test

import (
	"bytes"
	"testing"

	"agentd/internal/edge/store"
	. "agentd/internal/testkit/statetest"
	"agentd/tiers"
)

// misfile moves a fact's rows to where an earlier version kept those of a fact named to.
func misfile(tx *store.Tx, from, to string) {
	for table, prefix := range map[string]string{"facts": "", "values": "", "guards": "own "} {
		rows := store.Table{Name: table}
		row := bytes.Clone(tx.Get(rows, []byte(prefix+from)))
		if table == "facts" {
			row = bytes.Replace(row, []byte(from), []byte(to), 1)
		}
		tx.Delete(rows, []byte(prefix+from))
		tx.Put(rows, []byte(prefix+to), row)
	}
}

func TestFactsNamedWithAVariationSelectorSurviveTheUpgrade(t *testing.T) {
	f := newFixture(t)
	for name, value := range map[string]string{"☀": values[0], "first": values[1], "second": values[2]} {
		f.Check(f.put(tiers.Fact{Name: name, Tier: 3}, value))
	}
	f.Write(func(tx *store.Tx) {
		misfile(tx, "first", "❤\ufe0f")
		misfile(tx, "second", "☀\ufe0f")
	})
	f.Check(f.vault.UpgradeNames(f.DB))
	f.Read(func(tx *store.Tx) {
		for name, want := range map[string]string{"☀": values[0], "❤": values[1], "☀ 2": values[2]} {
			fact, _ := f.vault.Get(tx, name)
			value, err := f.vault.Open(tx, fact, nil)
			f.Check(err)
			Equal(t, "the value of "+name, value, want)
			Equal(t, "what the screen finds", f.scan(tx, want), []string{fact.Name})
		}
	})
}
