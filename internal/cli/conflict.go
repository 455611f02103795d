package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/conflict"
	"agentd/protocol"
)

func (a *app) conflict() *cobra.Command {
	return family(
		"conflict",
		"Settle a difference with a peer",
		a.openConflict(
			"information PEER NAME",
			"Compare a fact with a peer's; the better source wins",
			"bob dentist",
			cobra.ExactArgs(2),
		),
		a.openConflict(
			"preference PEER QUESTION OPTION=SCORE...",
			"Find the fairest of some options; a score is 0 to 100, or veto",
			`bob "Where to eat?" thai=80 pizza=60 sushi=veto`,
			cobra.MinimumNArgs(4),
		),
		a.openConflict(
			"boundary PEER",
			"Tell both principals that the agents have met a boundary",
			"bob",
			cobra.ExactArgs(1),
		),
		a.openConflict(
			"relationship PEER",
			"Freeze the agents' talk, and leave it to the humans",
			"bob",
			cobra.ExactArgs(1),
		),
		a.score(),
		a.listCases(),
		a.showCase(),
		&cobra.Command{
			Use:     "withdraw ID",
			Short:   "Decline, or withdraw from, an open round",
			Example: examples("conflict withdraw 3f9c1a7e"),
			Args:    cobra.ExactArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				return show(ctx, a, client.Withdraw, client.CaseRequest{ID: args[0]}, a.printCase)
			}),
		},
	)
}

func (a *app) openConflict(use, short, example string, arity cobra.PositionalArgs) *cobra.Command {
	kind, _, _ := strings.Cut(use, " ")
	r := client.ConflictRequest{Kind: kind}
	command := &cobra.Command{
		Use:               use,
		Short:             short,
		Example:           examples("conflict " + kind + " " + example),
		Args:              arity,
		ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			r.Peer = args[0]
			switch kind {
			case "information":
				r.Name = args[1]
			case "preference":
				r.Question = args[1]
				if r.Options, r.Scores, err = parseScores(args[2:]); err != nil {
					return err
				}
			}
			return showOutcome(ctx, a, client.OpenConflict, r, a.printCase, heldCase)
		}),
	}
	if kind == "information" {
		command.ValidArgsFunction = inTurn(a.completePeer(), a.completeFact())
	}
	if kind == "preference" {
		walkAwayFlag(command, &r.WalkAway)
	} else {
		r.Wait = acknowledgementWait
	}
	command.Flags().Var(
		durationFlag(&r.Wait),
		"wait",
		fmt.Sprintf("wait this long for the peer (default %v)", r.Wait.Duration()),
	)
	return command
}

func walkAwayFlag(command *cobra.Command, target *int) {
	command.Flags().IntVar(target, "walk-away", 0, "the `score` of having no agreement; nothing below it is chosen")
}

// parseScores reads OPTION=SCORE, or SCORE alone.
func parseScores(args []string) (options []string, scores []int, err error) {
	for _, arg := range args {
		at := strings.LastIndexByte(arg, '=')
		score, err := strconv.Atoi(arg[at+1:])
		if strings.EqualFold(arg[at+1:], "veto") {
			score = conflict.Veto
		} else if err != nil || score < 0 {
			return nil, nil, protocol.Invalid.Errorf("%q does not end in a score from 0 to 100, or veto", arg)
		}
		options, scores = append(options, arg[:max(at, 0)]), append(scores, score)
	}
	return options, scores, nil
}

func (a *app) score() *cobra.Command {
	r := client.ScoreRequest{Wait: acknowledgementWait}
	command := &cobra.Command{
		Use: "score ID SCORE...", Short: "Score the options of a peer's preference, in their order",
		Example: examples("conflict score 3f9c1a7e 40 90 veto"), Args: cobra.MinimumNArgs(3),
		RunE: a.do(func(ctx context.Context, args []string) error {
			named, scores, err := parseScores(args[1:])
			if err != nil || strings.Join(named, "") != "" {
				return cmp.Or(err, protocol.Invalid.Errorf("give only the scores, in the order of the options"))
			}
			r.ID, r.Scores = args[0], scores
			return show(ctx, a, client.Score, r, a.printCase)
		}),
	}
	walkAwayFlag(command, &r.WalkAway)
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for the outcome (default 5s)")
	return command
}

func (a *app) listCases() *cobra.Command {
	var r client.CasesRequest
	command := &cobra.Command{
		Use:     "list",
		Short:   "List conflicts, proposed times and assessments, newest first",
		Example: examples("conflict list"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Cases, r, func(list []client.Case) {
				rows := [][]string{{"ID", "KIND", "WITH", "STATE", "STATUS"}}
				for _, c := range list {
					rows = append(
						rows,
						[]string{short(c.ID), c.Kind, strings.Join(c.Peers, ", "), string(c.State), c.Status},
					)
				}
				a.out.list(rows, "There has been no conflict.")
			})
		}),
	}
	command.Flags().Var(limitFlag(&r.Limit), "limit", "list at most this many (default 50)")
	return command
}

func (a *app) showCase() *cobra.Command {
	var r client.CasesRequest
	var document bool
	command := &cobra.Command{
		Use:     "show ID",
		Short:   "Show one, with its outcome",
		Example: examples("conflict show 3f9c1a7e", "conflict show 3f9c1a7e --document > dinner.ics"),
		Args:    cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.ID = cmp.Or(args[0], "?")
			list, err := call(ctx, a, client.Cases, r)
			switch {
			case err != nil:
				return err
			case !document:
				return a.out.result(list[0], func() { a.printCase(list[0]) })
			case list[0].Document == "":
				return protocol.Refused.Errorf("it is %s, and has not come out as a document", list[0].State)
			default:
				return a.out.result(list[0].Document, func() { fmt.Fprint(a.out.w, list[0].Document) })
			}
		}),
	}
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for it to end")
	command.Flags().BoolVar(
		&document,
		"document",
		false,
		"print only what it has come out as: an .ics file, or a signed table",
	)
	return command
}

func (a *app) printCase(c client.Case) {
	a.out.line("%s  %s with %s: %s", short(c.ID), c.Kind, strings.Join(c.Peers, ", "), c.State)
	if text := strings.TrimSpace(c.About + "\n" + c.Result); text != "" {
		a.out.line("%s", inertLines(text, "  | "))
	}
	a.out.line("%s", inert(c.Status))
	switch {
	case c.Ticket != (protocol.TicketID{}):
		a.out.line("Decide with `agentd approve %s` or `agentd deny %[1]s`, by %s.", short(c.Ticket), when(c.Deadline))
	case c.File != "":
		a.out.line("It is in %s.", c.File)
	}
}

func heldCase(c client.Case) error {
	if c.Held.IsZero() {
		return nil
	}
	return outcome(client.Sent{ID: c.Held, State: protocol.Held}, false)
}
