package disclosure

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/rule/numeral"
	"agentd/internal/state/journal"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

// An importer serves the operations that import facts.
type importer struct {
	*feature
	// encrypted has the deposits of the last plan for a while, since making them is most of an import's time.
	encrypted atomic.Pointer[encryptedRows]
}

// encryptedRows are the deposits for the rows that digest names.
type encryptedRows struct {
	digest   client.Version
	deposits []vault.Deposit
}

func (f *feature) registerImport(table *api.Table) {
	im := &importer{feature: f}
	api.Handle(table, client.PlanImport, im.planImport)
	api.Decide(table, client.Import, im.importFacts)
	api.Handle(table, client.ExportFacts, f.exportFacts)
}

// An importing is a plan, with what it takes to carry it out.
type importing struct {
	client.ImportPlan
	encryptedRows
}

// state is all that an import depends on: what it shows, and the values behind that.
func (plan importing) state() any { return []any{plan.ImportPlan, plan.digest} }

func (f *importer) planImport(ctx context.Context, _ *api.Caller, r client.ImportRequest) (client.ImportPlan, error) {
	plan, err := f.prepareImport(ctx, r)
	if err != nil {
		return client.ImportPlan{}, err
	}
	if len(plan.Problems) == 0 {
		f.keep(plan.encryptedRows)
	}
	plan.Version = f.versions.Of(plan.state())
	return plan.ImportPlan, nil
}

// keep holds on to rows for as long as a person may take to read a plan.
func (f *importer) keep(rows encryptedRows) {
	f.encrypted.Store(&rows)
	kept := weak.Make(&rows) // so that the timer does not keep what has been used
	time.AfterFunc(time.Minute, func() { f.encrypted.CompareAndSwap(kept.Value(), nil) })
}

func (f *importer) importFacts(
	ctx context.Context, caller *api.Caller, shown client.Version, r client.ImportRequest,
) (client.Imported, error) {
	plan, err := f.prepareImport(ctx, r)
	if err != nil {
		return client.Imported{}, err
	}
	if err := cmp.Or(f.versions.Check(shown, "what the import would do", plan.state()), plan.Err()); err != nil {
		return client.Imported{}, err
	}
	done := client.Imported{Imported: len(plan.deposits), Skipped: len(plan.Skipped)}
	if done.Imported == 0 {
		return done, nil
	}
	act := plan.act(caller.Principal())
	return store.Write(f.db, func(tx *store.Tx) (client.Imported, error) {
		for _, d := range plan.deposits {
			if _, exists := f.vault.Get(tx, d.Name); exists {
				return client.Imported{}, protocol.Stale.Errorf(
					"%s has just been added, so nothing was done",
					protocol.QuoteName(d.Name),
				)
			}
			if err := f.vault.Put(tx, d); err != nil {
				return client.Imported{}, err
			}
		}
		f.journal.Record(tx, act)
		done.Withdrawn = f.outbound.Recheck(tx)
		return done, nil
	})
}

// act is one entry for all the facts, which costs the writer two signatures and not two for each.
func (plan importing) act(by identity.Authority) journal.Act {
	facts := make([]tiers.Fact, len(plan.deposits))
	for i, d := range plan.deposits {
		facts[i] = d.Fact.Fact
	}
	return journal.Act{
		By:      by,
		Kind:    "import-facts",
		Summary: fmt.Sprintf("Imported %s: %s.", numeral.Count(len(facts), "fact"), plan.Tiers()),
		Detail:  facts,
	}
}

// prepareImport checks and encrypts every row, all outside the store's writer.
func (f *importer) prepareImport(ctx context.Context, r client.ImportRequest) (importing, error) {
	if len(r.Rows) > protocol.MaxFacts {
		return importing{}, errVaultFull
	}
	var unclaimable []tiers.Condition
	p, err := store.Read(f.db, func(tx *store.Tx) (*planner, error) {
		unclaimable = f.unclaimable(tx, tiers.Fact{Emergencies: tiers.Conditions})
		return newPlanner(r, f.peers.Preferences(tx), f.vault.List(tx))
	})
	if err != nil {
		return importing{}, err
	}
	for i, row := range r.Rows {
		row.Place = cmp.Or(row.Place, fmt.Sprint("row ", i+1))
		p.add(row)
	}
	if err := p.checkRoom(); err != nil {
		return importing{}, err
	}
	p.warnOfMarks(unclaimable)
	plan := importing{ImportPlan: p.plan}
	slices.SortStableFunc(plan.Skipped, byPlace)
	slices.SortStableFunc(plan.Problems, byPlace)
	plan.Problems = slices.Compact(plan.Problems) // the fields of one item may all have the same
	if plan.encryptedRows, err = f.encrypt(ctx, p); err != nil {
		return importing{}, err
	}
	for i, d := range plan.deposits {
		plan.Facts[i].Screening = d.Screening()
	}
	return plan, nil
}

// encrypt returns a deposit for each row that p has accepted.
func (f *importer) encrypt(ctx context.Context, p *planner) (encryptedRows, error) {
	digest := f.versions.Of([]any{p.request, p.plan.Facts})
	if last := f.encrypted.Swap(nil); last != nil && last.digest == digest {
		return *last, nil
	}
	rows := encryptedRows{digest, make([]vault.Deposit, len(p.accepted))}
	err := inParallel(ctx, len(p.accepted), func(i int) (err error) {
		rows.deposits[i], err = f.vault.Prepare(p.accepted[i].Fact, p.accepted[i].value)
		return err
	})
	return rows, err
}

// byPlace puts "row 9" before "row 10".
func byPlace(a, b client.RowRemark) int {
	return cmp.Or(cmp.Compare(len(a.Place), len(b.Place)), cmp.Compare(a.Place, b.Place))
}

// inParallel calls do for each number below n on every processor, since each
// Tier 4 value takes a post-quantum key exchange to seal or to open.
func inParallel(ctx context.Context, n int, do func(i int) error) error {
	failures := make([]error, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for worker := range failures {
		workers.Go(func() {
			for i := worker; i < n && failures[worker] == nil; i += len(failures) {
				if failures[worker] = ctx.Err(); failures[worker] == nil {
					failures[worker] = do(i)
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(failures...)
}
