package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/rule/factfile"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
	"agentd/tiers"
)

// importFlags are the flags of `vault import`.
type importFlags struct {
	tier                        protocol.Tier
	topic                       string
	skipExisting, numberRepeats bool
	dryRun, yes                 bool
}

func (a *app) importFacts() *cobra.Command {
	var f importFlags
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Add facts from a spreadsheet, or from a password manager's export",
		Long: "Add facts from a spreadsheet (CSV, TSV or xlsx) with the columns name and value, and optionally\n" +
			"tier, topic and emergencies; or from an export of Bitwarden, 1Password, KeePassXC, Apple or Chrome.\n" +
			"It shows what it will do, without any value, and in a terminal asks first. It imports all or\n" +
			"nothing, and never replaces a fact. With - as FILE, it reads standard input.",
		Example: examples(
			"vault import household.xlsx --dry-run",
			"vault import bitwarden_export.json",
			"vault import school.csv --tier 2 --topic children",
		),
		Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r, err := readFacts(args[0], f.numberRepeats)
			if err != nil {
				return err
			}
			r.Tier, r.Topic, r.SkipExisting = f.tier, f.topic, f.skipExisting
			return a.runImport(ctx, args[0], r, f)
		}),
	}
	flags := command.Flags()
	flags.Var(tierFlag(&f.tier), "tier", "the tier of each fact for which the file gives none (default 4)")
	flags.StringVar(&f.topic, "topic", "", "the topic of each fact for which the file gives none")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show what it would do")
	flags.BoolVar(&f.skipExisting, "skip-existing", false, "skip the names that the vault has already")
	flags.BoolVar(&f.numberRepeats, "number-repeats", false, "add (2), (3) and so on to a name that the file repeats")
	flags.BoolVar(&f.yes, "yes", false, "do not ask first")
	return command
}

func readFacts(path string, numberRepeats bool) (r client.ImportRequest, err error) {
	if path == "-" {
		return client.ReadFacts(os.Stdin, numberRepeats)
	}
	file, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	if r, err = client.ReadFacts(file, numberRepeats); err != nil {
		return r, fmt.Errorf("nothing was imported from %s: %w", path, err)
	}
	return r, nil
}

// importResult is the JSON of `vault import`. A dry run counts what would be imported.
type importResult struct {
	client.Imported
	DryRun bool                 `json:"dry_run"`
	Facts  []client.PlannedFact `json:"facts"`
	client.Reading
}

func (a *app) runImport(ctx context.Context, path string, r client.ImportRequest, f importFlags) error {
	conn, err := a.dialAs(ctx, client.Principal)
	if err != nil {
		return err
	}
	plan, err := a.showImport(ctx, conn, r)
	if err != nil {
		return err
	}
	result := importResult{
		client.Imported{Imported: len(plan.Facts), Skipped: len(plan.Skipped)}, f.dryRun, plan.Facts, plan.Reading,
	}
	if len(plan.Facts) == 0 {
		return a.out.result(result, func() { a.out.line("There is nothing to import.") })
	}
	if f.dryRun {
		return a.out.result(result, func() { a.out.line("This was a dry run, so nothing was imported.") })
	}
	if !f.yes && !a.out.json {
		if err := confirmImport(len(plan.Facts)); err != nil {
			return err
		}
	}
	result.Imported, err = client.Import.Decide(ctx, conn, plan.Version, r)
	if protocol.CodeOf(err) == protocol.Stale {
		if _, problems := a.showImport(ctx, conn, r); problems != nil {
			return fmt.Errorf("%w. As it stands now, %w", err, problems)
		}
		return fmt.Errorf("%w; look at it, and import again", err)
	} else if err != nil {
		return err
	}
	return a.out.result(result, func() { a.printImported(path, result.Imported) })
}

// showImport prints the plan, or else returns its problems.
func (a *app) showImport(ctx context.Context, conn *client.Conn, r client.ImportRequest) (client.ImportPlan, error) {
	plan, err := client.PlanImport.Call(ctx, conn, r)
	if err = cmp.Or(err, plan.Err()); err != nil {
		if plan.Repeated {
			err = fmt.Errorf("%w\nRename what is repeated, or keep each under a number with --number-repeats", err)
		}
		if plan.Existing {
			err = fmt.Errorf("%w\nTo keep what the vault has and import the rest, add --skip-existing", err)
		}
		return plan, err
	}
	if !a.out.json {
		a.printImportPlan(plan)
	}
	return plan, a.out.flush()
}

func (a *app) printImportPlan(plan client.ImportPlan) {
	if len(plan.Facts) > 0 {
		rows := [][]string{{"FROM", "NAME", "TIER", "TOPIC", "EMERGENCY", "SCREEN"}}
		for _, f := range plan.Facts {
			topic, marks := cmp.Or(f.Topic, "none"), tiers.FormatList(f.Emergencies)
			rows = append(rows, []string{f.Place, f.Name, fmt.Sprint(f.Tier), topic, marks, f.Screening.Brief()})
		}
		a.out.table(rows...)
		a.out.line("")
	}
	for _, skipped := range plan.Skipped {
		a.out.line("Skips %s.", inert(skipped.String()))
	}
	for _, note := range plan.Notes {
		a.out.line("%s", inert(note))
	}
	if len(plan.Facts) > 0 {
		a.out.line("This is %s, with %s: %s.", plan.Format, numeral.Count(len(plan.Facts), "new fact"), plan.Tiers())
		a.out.line("Your agent will see every name, whatever its tier.")
	}
}

// confirmImport asks the person at the terminal. A script has given the passphrase, which is enough.
func confirmImport(facts int) error {
	g := newGuide()
	defer g.close()
	if g.terminal == nil {
		return nil
	}
	yes, err := g.confirm(fmt.Sprintf("Import %s?", numeral.Count(facts, "fact")), false)
	if err == nil && !yes {
		err = protocol.Refused.Errorf("nothing was imported")
	}
	return err
}

func (a *app) printImported(path string, done client.Imported) {
	a.out.line("\nImported %s, and skipped %s.", numeral.Count(done.Imported, "fact"), numeral.Grouped(done.Skipped))
	a.printConsequences(done.Withdrawn, nil)
	if path != "-" {
		a.out.line("Now delete %s: it is not encrypted, and your agent may be able to read it.", inert(path))
	}
}

func (a *app) exportFacts() *cobra.Command {
	return &cobra.Command{
		Use:   "export FILE",
		Short: "Write every fact, with its value, to a new spreadsheet",
		Long: "Write every fact, with its value, to a new file that `agentd vault import` reads. The name's ending\n" +
			"chooses the format: .xlsx, .csv or .tsv. The file is not encrypted, so keep it away from your agent.",
		Example: examples("vault export vault.xlsx"),
		Args:    cobra.ExactArgs(1),
		RunE:    a.do(func(ctx context.Context, args []string) error { return a.runExport(ctx, args[0]) }),
	}
}

func (a *app) runExport(ctx context.Context, path string) error {
	// These come first, so that no export is logged that could not be written.
	if _, err := factfile.FormatOf(path); err != nil {
		return err
	}
	if err := config.CheckNew(path); err != nil {
		return err
	}
	rows, err := call(ctx, a, client.ExportFacts, client.None{})
	if err != nil {
		return err
	}
	if err := config.CreateFile(path, func(w io.Writer) error { return client.WriteFacts(w, path, rows) }); err != nil {
		return err
	}
	return a.out.result(struct {
		File     string `json:"file"`
		Exported int    `json:"exported"`
	}{path, len(rows)}, func() {
		a.out.line("Wrote %s to %s.", numeral.Count(len(rows), "fact"), inert(path))
		a.out.line("It is not encrypted, and your agent may be able to read it. Delete it when you are done.")
	})
}
