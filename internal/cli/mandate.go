package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/tiers"
)

// mandateFlag makes the process, and so whatever it starts, a worker.
func mandateFlag(command *cobra.Command) {
	command.Flags().Var(value{"file", func(path string) error {
		token, err := secretSource{what: "the mandate's token", file: path}.read("")
		if err != nil {
			return err
		}
		return os.Setenv(client.MandateVariable, token)
	}}, "mandate", "act as a worker, with the token in this file (default $"+client.MandateVariable+")")
}

func narrowingFlags(command *cobra.Command, n *client.Narrowing) {
	list := func(target *[]string) value {
		return value{"names", func(text string) error {
			*target = slices.DeleteFunc(
				strings.Split(text, ","),
				func(name string) bool { return name == "" || name == "none" },
			)
			return nil
		}}
	}
	flags := command.Flags()
	flags.Var(list(&n.Tools), "tools", "its tools, with commas between; each may end in *")
	flags.Var(list(&n.Facts), "facts", "the `facts` that it may read, likewise")
	flags.Var(tierFlag(&n.Clearance), "clearance", "the highest tier of those")
	flags.Func("credits", "the `number` of tasks and facts that it may take", func(text string) error {
		credits, err := strconv.Atoi(text)
		n.Credits = &credits
		return err
	})
	for name, flag := range map[string]struct {
		target **bool
		usage  string
	}{"read-only": {&n.ReadOnly, "let it change nothing"}, "typed-only": {&n.TypedOnly, "never give it a peer's free text"}} {
		flags.BoolFunc(name, flag.usage, func(text string) error {
			set, err := strconv.ParseBool(text)
			*flag.target = &set
			return err
		})
	}
}

func (a *app) mandate() *cobra.Command {
	var r client.GrantRequest
	grant := &cobra.Command{
		Use:   "grant ROLE|MANDATE",
		Short: "Make a mandate, which can only narrow a role or another mandate",
		Long:  "Make a mandate, which can only narrow a role or another mandate, and print its token.\nWith --as-principal it can go beyond its role.",
		Example: examples(
			"mandate grant analyst --for 30m > worker.token",
			"exec --mandate worker.token -- ./worker",
		),
		Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.From = args[0]
			return show(ctx, a, client.Grant, r, func(g client.Granted) {
				say("Mandate %s is in force until %s. Its token is shown only now.", short(g.ID), when(g.Until))
				a.out.line("%s", g.Token)
			})
		}),
	}
	narrowingFlags(grant, &r.Narrowing)
	grant.Flags().Var(positiveFlag(&r.For), "for", "how long it lasts (default 1h)")
	return family("mandate", "Give a sub-agent no more than it needs", grant,
		&cobra.Command{
			Use: "list", Short: "List the mandates in force", Example: examples("mandate list"), Args: cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(ctx, a, client.Mandates, client.None{}, a.printMandates)
			}),
		},
		&cobra.Command{
			Use: "show", Short: "As a worker, show your own", Example: examples("mandate show"), Args: cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(
					ctx,
					a,
					client.OwnMandate,
					client.None{},
					func(m client.Mandate) { a.printMandates([]client.Mandate{m}) },
				)
			}),
		},
		&cobra.Command{
			Use:     "revoke ID",
			Short:   "End a mandate, and all that are derived from it",
			Example: examples("mandate revoke 3f9c1a7e"),
			Args:    cobra.ExactArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				return show(
					ctx,
					a,
					client.Revoke,
					client.CaseRequest{ID: args[0]},
					func(ended []client.Mandate) { a.out.line("Ended %s.", numeral.Count(len(ended), "mandate")) },
				)
			}),
		},
	)
}

var limitsHeading = []string{"CREDITS", "CLEARANCE", "FACTS", "READ-ONLY", "TYPED-ONLY", "TOOLS"}

func limitsRow(l client.Limits) []string {
	return []string{
		fmt.Sprint(l.Credits),
		fmt.Sprint(l.Clearance),
		tiers.FormatList(l.Facts),
		fmt.Sprint(l.ReadOnly),
		fmt.Sprint(l.TypedOnly),
		tiers.FormatList(l.Tools),
	}
}

func (a *app) printMandates(mandates []client.Mandate) {
	rows := [][]string{append([]string{"ID", "ROLE", "UNTIL"}, limitsHeading...)}
	for _, m := range mandates {
		rows = append(rows, append([]string{short(m.ID), m.Role, when(m.Until)}, limitsRow(m.Limits)...))
	}
	a.out.list(rows, "No mandate is in force.")
}

func (a *app) role() *cobra.Command {
	command := &cobra.Command{
		Use:     "role",
		Short:   "Show or change the kinds of worker, and who gets which tasks",
		Example: examples("role"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.GetRoles, client.None{}, a.printRoles)
		}),
	}
	var r client.RoleRequest
	set := &cobra.Command{
		Use:     "set NAME",
		Short:   "Change a role, or add one",
		Example: examples(`role set analyst --facts "budget*" --clearance 2`),
		Args:    cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Name = args[0]
			return show(ctx, a, client.SetRole, r, a.printRoles)
		}),
	}
	narrowingFlags(set, &r.Narrowing)
	command.AddCommand(set, &cobra.Command{
		Use: "route SKILL [WORKER...]", Short: "Say which roles or peers get a skill's tasks, in order",
		Example: examples("role route administration home-server admin"), Args: cobra.MinimumNArgs(1),
		ValidArgsFunction: afterFirst(repeated(a.completePeer())),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, client.SetRoute, client.RouteRequest{Skill: args[0], Workers: args[1:]}, a.printRoles)
		}),
	})
	return command
}

func (a *app) printRoles(r client.Roles) {
	rows := [][]string{append([]string{"ROLE"}, limitsHeading...)}
	for _, role := range r.Roles {
		rows = append(rows, append([]string{role.Name}, limitsRow(role.Limits)...))
	}
	a.out.table(rows...)
	rows = [][]string{{}, {"SKILL", "GOES TO"}}
	for _, skill := range slices.Sorted(maps.Keys(r.Routes)) {
		rows = append(rows, []string{skill, strings.Join(r.Routes[skill], ", then ")})
	}
	a.out.table(rows...)
}
