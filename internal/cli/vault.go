package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

func (a *app) vault() *cobra.Command {
	return family(
		"vault",
		"Keep facts, and say who may have them",
		a.setFact(),
		a.listFacts(),
		factCommand(
			a,
			"get",
			"Print a fact's value",
			forRole(client.GetFact, client.WorkFact),
			func(f client.Fact) { a.out.value(f.Value) },
		),
		a.moveFact(),
		a.markFact(),
		a.grantFact(),
		a.revokeFact(),
		a.importFacts(),
		a.exportFacts(),
		factCommand(a, "rm", "Remove a fact", client.RemoveFact, func(c client.Changed) {
			a.out.line("Removed %q.", c.Name)
			a.printConsequences(c.Withdrawn, c.Told)
		}),
		&cobra.Command{
			Use:               "forget PEER",
			Short:             "Stop screening for the values that a peer has released to you",
			Example:           examples("vault forget bob"),
			Args:              cobra.ExactArgs(1),
			ValidArgsFunction: a.completePeer(),
			RunE: a.do(func(ctx context.Context, args []string) error {
				return show(ctx, a, client.Forget, client.PeerRequest{Peer: args[0]}, func(f client.Forgotten) {
					a.out.line("The screen no longer looks for %s.", numeral.Count(f.Forgotten, "value"))
				})
			}),
		},
	)
}

func factCommand[Out any](
	a *app,
	name, short string,
	op client.Op[client.FactRequest, Out],
	forPeople func(Out),
) *cobra.Command {
	return &cobra.Command{
		Use: name + " NAME", Short: short, Example: examples("vault " + name + " wifi-password"),
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeFact(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, op, client.FactRequest{Name: args[0]}, forPeople)
		}),
	}
}

const tiersHelp = `  1  open            to any peer
  2  family context  to peers whose relationship includes its topic
  3  authorized      after you approve each request
  4  confidential    never, except in an emergency that you have marked it for`

func (a *app) setFact() *cobra.Command {
	var r client.SetFactRequest
	command := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a fact, from standard input or a hidden prompt",
		Long: "Store a fact, from standard input or a hidden prompt. It takes your passphrase, unless it\n" +
			"is a new Tier 4 fact with no marks. Name it as you would speak of it (\"bin day\"), since that is\n" +
			"how the screen knows an everyday value. The tier says who may be given it:\n\n" + tiersHelp,
		Example: examples(
			"vault set passport --tier 3",
			"vault set wifi-password --tier 2 --topic household",
			"vault set allergies --emergency medical < allergies.txt",
		),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New(
					"give only the fact's name; its value is read from standard input, since other programs can see arguments",
				)
			}
			return nil
		},
		ValidArgsFunction: a.completeFact(),
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			r.Name = args[0]
			known, err := a.factExists(ctx, r.Name) // first, so that nobody types a value for nothing
			if err != nil {
				return err
			}
			if r.Value, err = readValue(); err != nil {
				return err
			}
			a.asPrincipal = a.asPrincipal || known || len(r.Emergencies) > 0 || r.Screen != "" ||
				cmp.Or(r.Tier, protocol.TierConfidential) != protocol.TierConfidential
			return show(ctx, a, client.SetFact, r, a.printChanged)
		}),
	}
	flags := command.Flags()
	flags.Var(tierFlag(&r.Tier), "tier", "who may be given it, from 1 to 4 (default 4)")
	flags.StringVar(&r.Topic, "topic", "", "what it is about; Tier 2 needs one")
	flags.StringSliceVar(
		&r.Emergencies,
		"emergency",
		nil,
		"release it to your emergency contacts in this `condition`: "+conditionsHelp,
	)
	flags.StringVar(&r.Screen, "screen", "", "hold a message that has the value `always` or never, whatever sort it is")
	flags.StringVar(
		&r.Source,
		"source",
		string(tiers.FromPrincipal),
		"where it was learnt: record, principal or inference",
	)
	flags.Var(timeFlag(&r.Observed, -1), "observed", "when it was last known to be true (default now)")
	return command
}

var conditionsHelp = strings.ReplaceAll(tiers.FormatList(tiers.Conditions), ",", ", ")

// factExists refuses a name that would replace a fact which the person may not mean.
func (a *app) factExists(ctx context.Context, name string) (bool, error) {
	conn, err := a.dial(ctx)
	if err != nil {
		return false, err
	}
	facts, err := client.Facts.Call(ctx, conn, client.FactsRequest{})
	at := slices.IndexFunc(facts, func(f client.Fact) bool { return vault.Key(f.Name) == vault.Key(name) })
	if at < 0 {
		return false, err
	}
	if stored := facts[at].Name; !strings.EqualFold(
		norm.NFC.String(protocol.Visible(stored)), norm.NFC.String(protocol.Visible(name)),
	) {
		return true, protocol.Invalid.Errorf(
			"%q counts as the same name as your %q; write that to replace it, or choose another name",
			name,
			stored,
		)
	}
	return true, nil
}

func readValue() (value string, err error) {
	if isTerminal(os.Stdin) {
		value, err = askHidden(os.Stdin, "Value (it is not shown): ")
	} else if value, err = readInput(); strings.HasSuffix(value, "\n") {
		value = strings.TrimSuffix(value[:len(value)-1], "\r")
	}
	return value, cmp.Or(err, vault.CheckNewValue(value))
}

func (a *app) printChanged(c client.Changed) {
	if c.Before.Name != "" && c.Before.Describe() != c.Describe() {
		a.out.line("%s is now %s. It was %s.", protocol.QuoteName(c.Name), c.Describe(), c.Before.Describe())
	} else {
		a.out.line("%s is stored as %s.", protocol.QuoteName(c.Name), c.Describe())
	}
	if c.Before.Name != "" && c.Before.Name != c.Name {
		a.out.line("It replaces %q, which counts as the same name.", c.Before.Name)
	}
	a.out.line("%s", c.Screening.Explain())
	a.warnUnclaimable(c.Name, c.Unclaimable)
	a.printConsequences(c.Withdrawn, c.Told)
}

func (a *app) printConsequences(withdrawn int, told []client.Disclosure) {
	if withdrawn > 0 {
		a.out.line("Withdrew %s that this no longer allows.", numeral.Count(withdrawn, "queued message"))
	}
	if len(told) == 0 {
		return
	}
	a.out.line("\nThis has been given already, and cannot be taken back:")
	rows := [][]string{{"TO", "FACT", "AT TIER", "ON"}}
	for _, d := range told {
		rows = append(rows, []string{d.Peer, d.Fact, fmt.Sprint(d.Tier), when(d.Time)})
	}
	a.out.table(rows...)
}

func (a *app) listFacts() *cobra.Command {
	var r client.FactsRequest
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the facts, without their values",
		Example: examples("vault list", "vault list --peer bob"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Facts, r, func(facts []client.Fact) {
				rows := [][]string{{"NAME", "TIER", "TOPIC", "EMERGENCY", "SOURCE", "OBSERVED", "GRANTED TO"}}
				for _, f := range facts {
					rows = append(
						rows,
						[]string{
							f.Name,
							fmt.Sprint(f.Tier),
							cmp.Or(f.Topic, "none"),
							tiers.FormatList(f.Emergencies),
							string(f.Source),
							when(f.Observed),
							grantees(f.Grants),
						},
					)
				}
				a.out.list(rows, "There are no such facts. Add one with `agentd vault set`.")
				for _, f := range facts {
					a.warnUnclaimable(f.Name, f.Unclaimable)
				}
			})
		}),
	}
	command.Flags().StringVar(&r.Peer, "peer", "", "only what this `peer` can have or ask for")
	return command
}

func (a *app) moveFact() *cobra.Command {
	var r client.ChangeFactRequest
	command := &cobra.Command{
		Use:     "tier NAME N",
		Short:   "Move a fact to another tier",
		Long:    "Move a fact to another tier, and say who has been given it already.\n\n" + tiersHelp,
		Example: examples("vault tier passport 4", "vault tier holiday-dates 2 --topic travel"),
		Args: cobra.MatchAll(
			cobra.ExactArgs(2),
			func(_ *cobra.Command, args []string) error { return tierFlag(&r.Tier).Set(args[1]) },
		),
		ValidArgsFunction: a.completeFact(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Name = args[0]
			return show(ctx, a, client.ChangeFact, r, a.printChanged)
		}),
	}
	command.Flags().StringVar(&r.Topic, "topic", "", "what it is about; Tier 2 needs one")
	return command
}

func (a *app) markFact() *cobra.Command {
	return &cobra.Command{
		Use:               "mark NAME CONDITION...|none",
		Short:             "Say in which emergencies a fact is released",
		Long:              "Say in which emergencies a fact goes to your emergency contacts, whatever its tier.\nThe conditions are " + conditionsHelp + ".",
		Example:           examples("vault mark allergies medical", "vault mark allergies none"),
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: a.completeFact(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(
				ctx,
				a,
				client.ChangeFact,
				client.ChangeFactRequest{Name: args[0], Emergencies: new(args[1:])},
				a.printChanged,
			)
		}),
	}
}
