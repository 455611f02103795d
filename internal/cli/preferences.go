package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/protocol"
	"agentd/tiers"
)

func settingsHelp() string {
	lines := make([]string, len(tiers.Settings))
	for i, s := range tiers.Settings {
		lines[i] = fmt.Sprintf("  %-10s  %s", s.Key, s.Meaning)
	}
	return strings.Join(lines, "\n")
}

// preferenceCommand shows one part of the preferences.
func (a *app) preferenceCommand(
	name, short string,
	part func(client.Preferences) any,
	forPeople func(client.Preferences),
) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: examples(name), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			p, err := call(ctx, a, client.GetPreferences, client.None{})
			if err != nil {
				return err
			}
			return a.out.result(part(p), func() { forPeople(p) })
		}),
	}
}

func (a *app) template() *cobra.Command {
	command := a.preferenceCommand(
		"template",
		"List the kinds of relationship, or add your own",
		func(p client.Preferences) any { return p.Templates },
		a.printTemplates,
	)
	command.AddCommand(&cobra.Command{
		Use: "add FILE", Short: "Add a template from a TOML file, or replace one of your own",
		Long: "Add a template from a TOML file. What it leaves out is as strict as can be.\n\n" +
			"  name        its name\n  from        a template to start from instead\n" + settingsHelp(),
		Example: examples("template add grandparent.toml"), Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			text, err := config.ReadText(args[0])
			if err != nil {
				return err
			}
			err = show(ctx, a, client.AddTemplate, client.TemplateRequest{TOML: text}, func(t tiers.Template) {
				a.out.line("Added the template %s: %s", t.Name, t.Describe())
			})
			if protocol.CodeOf(err) == protocol.Invalid {
				return fmt.Errorf("%s, %w", args[0], err)
			}
			return err
		}),
	}, &cobra.Command{
		Use: "rm NAME", Short: "Remove a template of your own; peers keep their settings",
		Example: examples("template rm grandparent"), Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, client.RemoveTemplate, client.NameRequest{Name: args[0]}, a.printTemplates)
		}),
	})
	return command
}

func (a *app) printTemplates(p client.Preferences) {
	rows := [][]string{{"NAME"}}
	for _, s := range tiers.Settings {
		rows[0] = append(rows[0], strings.ToUpper(s.Key))
	}
	for _, t := range p.Templates {
		row := []string{t.Name}
		for _, s := range tiers.Settings {
			row = append(row, s.Of(t))
		}
		rows = append(rows, row)
	}
	a.out.table(rows...)
}

func (a *app) topic() *cobra.Command {
	printTopics := func(p client.Preferences) { a.out.line("%s", strings.Join(p.Topics, "\n")) }
	command := a.preferenceCommand(
		"topic",
		"List the topics of Tier 2, or add your own",
		func(p client.Preferences) any { return p.Topics },
		printTopics,
	)
	command.AddCommand(&cobra.Command{
		Use:     "add NAME",
		Short:   "Add a topic, which no peer has until you give it",
		Example: examples("topic add pets"),
		Args:    cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, client.AddTopic, client.NameRequest{Name: args[0]}, printTopics)
		}),
	})
	return command
}

func (a *app) clearance() *cobra.Command {
	var r client.ClearanceRequest
	return &cobra.Command{
		Use: "clearance [N]", Short: "Show or set the highest tier of your facts that your agent may read",
		Example: examples("clearance", "clearance 1"), Args: cobra.MaximumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			forPeople := func(p client.Preferences) { a.out.line("Your agent may read your facts up to Tier %d.", p.Clearance) }
			if len(args) == 0 {
				return show(ctx, a, client.GetPreferences, client.None{}, forPeople)
			}
			if err := tierFlag(&r.Tier).Set(args[0]); err != nil {
				return protocol.Invalid.Errorf("%w", err)
			}
			return show(ctx, a, client.SetClearance, r, forPeople)
		}),
	}
}

func (a *app) skills() *cobra.Command {
	printSkills := func(names []string) { a.out.line("Your agent offers: %s", tiers.FormatList(names)) }
	command := a.preferenceCommand("skills", "List the skills that your agent offers to its peers, or set them",
		func(p client.Preferences) any { return p.Skills }, func(p client.Preferences) { printSkills(p.Skills) })
	command.AddCommand(&cobra.Command{
		Use:     "set [NAME...]",
		Short:   "Tell every peer that your agent offers these skills, and no others",
		Example: examples("skills set backups printing", "skills set"),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(
				ctx,
				a,
				client.SetSkills,
				client.Skills{Names: args},
				func(s client.Skills) { printSkills(s.Names) },
			)
		}),
	})
	return command
}
