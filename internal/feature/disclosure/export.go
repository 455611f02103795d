package disclosure

import (
	"context"
	"fmt"
	"strconv"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/numeral"
	"agentd/internal/state/journal"
	"agentd/internal/state/vault"
	"agentd/tiers"
)

// exportFacts gives out nothing until its entry in the log is on disk.
func (f *feature) exportFacts(ctx context.Context, caller *api.Caller, _ client.None) ([]client.FactRow, error) {
	facts, err := store.Read(f.db, func(tx *store.Tx) ([]vault.Fact, error) { return f.vault.List(tx), nil })
	if err != nil {
		return nil, err
	}
	rows := make([]client.FactRow, len(facts))
	// Each has a read of its own, since one that lasted seconds would hold up a writer that has to grow the file.
	err = inParallel(ctx, len(facts), func(i int) (err error) {
		rows[i], err = store.Read(f.db, func(tx *store.Tx) (client.FactRow, error) {
			return f.exportRow(tx, facts[i].Name, caller.Principal())
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return store.Write(f.db, func(tx *store.Tx) ([]client.FactRow, error) {
		f.journal.Record(tx, journal.Act{
			By:      caller.Principal(),
			Kind:    "export-facts",
			Summary: fmt.Sprintf("Exported the vault's values: %s.", numeral.Count(len(rows), "fact")),
		})
		return rows, nil
	})
}

func (f *feature) exportRow(tx *store.Tx, name string, principal *identity.Principal) (client.FactRow, error) {
	fact, exists := f.vault.Get(tx, name)
	if !exists {
		return client.FactRow{}, fmt.Errorf("%q was removed during the export; try again", name)
	}
	value, err := f.vault.Open(tx, fact, principal)
	row := client.FactRow{
		Name:     fact.Name,
		Value:    value,
		Tier:     strconv.Itoa(int(fact.Tier)),
		Topic:    fact.Topic,
		Source:   string(fact.Source),
		Observed: fact.Observed.String(),
		Screen:   string(fact.Screen),
	}
	if len(fact.Emergencies) > 0 {
		row.Emergencies = tiers.FormatList(fact.Emergencies)
	}
	return row, err
}
