package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
)

func (a *app) schedule() *cobra.Command {
	r := client.ScheduleRequest{Wait: replyWait}
	command := &cobra.Command{
		Use:   "schedule PEER... --for DURATION",
		Short: "Find a time that suits everyone, and propose it",
		Long:  "Find a time that suits everyone, and propose it. Only free and busy times are exchanged.\nEach principal confirms it by a ticket, and then it comes out as an .ics file.",
		Example: examples(
			`schedule bob --for 2h --between 18:00-22:00 --title Dinner`,
			"schedule bob carol --for 1h --within 30d --look",
		),
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: repeated(a.completePeer()),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Peers = args
			return showOutcome(ctx, a, client.Schedule, r, a.printScheduled, scheduleOutcome)
		}),
	}
	flags := command.Flags()
	flags.Var(positiveFlag(&r.For), "for", "how long it takes")
	flags.Var(positiveFlag(&r.Within), "within", "how far to search (default 14d, and 90d at most)")
	flags.Var(timeFlag(&r.From, +1), "from", "the earliest start (default in an hour)")
	flags.StringVar(&r.Between, "between", "", "only these `hours` of the day, like 18:00-22:00")
	flags.StringVar(&r.Title, "title", "", "what it is for, which the peers see")
	flags.BoolVar(&r.Look, "look", false, "only list the times, and propose none")
	flags.Var(durationFlag(&r.Wait), "wait", "wait this long for the peers (default 10s)")
	required(command, "for")
	return command
}

func (a *app) printScheduled(s client.Scheduled) {
	a.printCase(s.Case)
	if len(s.Unknown) > 0 {
		a.out.line("Unknown, for want of a calendar: %s.", strings.Join(s.Unknown, ", "))
	}
}

func scheduleOutcome(s client.Scheduled) error {
	switch {
	case !s.Held.IsZero():
		return heldCase(s.Case)
	case s.State == client.CaseOpen:
		return protocol.TimedOut.Errorf(
			"not everyone has answered yet; it goes on by itself, and `agentd conflict show %s` follows it",
			short(s.ID),
		)
	case len(s.Slots) == 0:
		return protocol.Refused.Errorf("no time was found")
	default:
		return nil
	}
}

func (a *app) calendar() *cobra.Command {
	return family("calendar", "Say when you are busy, and when you may be booked",
		a.addCalendar(), a.busy(),
		&cobra.Command{
			Use:     "list",
			Short:   "List your calendars, and how fresh each is",
			Example: examples("calendar list"),
			Args:    cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				all, err := call(ctx, a, client.GetCalendars, client.None{})
				if err != nil {
					return err
				}
				return a.out.result(all.Calendars, func() { a.printCalendars(all) })
			}),
		},
		&cobra.Command{
			Use: "rm NAME", Short: "Remove a calendar", Example: examples("calendar rm work"), Args: cobra.ExactArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				return show(ctx, a, client.RemoveCalendar, client.NameRequest{Name: args[0]}, a.printCalendars)
			}),
		},
		&cobra.Command{
			Use: "hours [[DAYS] FROM-TO]...", Short: "Show or set the hours in which you may be booked",
			Example: examples(`calendar hours "mon-fri 18:00-22:00" "sat,sun 10:00-22:00"`),
			RunE: a.do(func(ctx context.Context, args []string) error {
				if len(args) == 0 {
					return show(ctx, a, client.GetCalendars, client.None{}, a.printHours)
				}
				return show(ctx, a, client.SetHours, client.HoursRequest{Hours: args}, a.printHours)
			}),
		},
	)
}

func (a *app) addCalendar() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   "add FILE|URL",
		Short: "Add an .ics file, or a feed that is read every half hour",
		Example: examples(
			"calendar add home.ics",
			"calendar add webcal://calendar.example.org/private/feed.ics --name work",
		),
		Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r, err := calendarRequest(args[0])
			if err != nil {
				return err
			}
			r.Name = cmp.Or(name, r.Name)
			return show(ctx, a, client.AddCalendar, r, func(c client.Calendar) {
				a.out.line("Added %s, with %s.", c.Name, numeral.Count(c.Events, "event"))
				a.printProblems(c)
			})
		}),
	}
	command.Flags().StringVar(&name, "name", "", "its `name`; one that is in use is replaced")
	return command
}

// calendarRequest names a calendar so that adding the same one again replaces it, and no other does.
func calendarRequest(source string) (client.CalendarRequest, error) {
	if strings.Contains(source, "://") {
		return client.CalendarRequest{Name: fmt.Sprintf("feed-%.3x", sha256.Sum256([]byte(source))), URL: source}, nil
	}
	f, err := os.Open(source)
	if err != nil {
		return client.CalendarRequest{}, err
	}
	defer f.Close()
	r, err := client.ReadCalendar(
		strings.TrimSpace(fmt.Sprintf("%.64s", strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))),
		f,
	)
	if err != nil {
		return r, fmt.Errorf("%s: %w", source, err)
	}
	return r, nil
}

func (a *app) printProblems(c client.Calendar) {
	if c.Unclear > 0 {
		a.out.line(
			"In %s, %s could not be understood, and what can be told of that counts as busy.",
			c.Name,
			numeral.Count(c.Unclear, "event"),
		)
	}
	for _, problem := range c.Problems {
		a.out.line("  %s", inert(problem))
	}
}

func (a *app) printCalendars(all client.Calendars) {
	rows := [][]string{{"NAME", "KIND", "EVENTS", "AGE", ""}}
	for _, c := range all.Calendars {
		kind := map[bool]string{false: "file", true: "feed"}[c.Feed]
		rows = append(
			rows,
			[]string{
				c.Name,
				kind,
				fmt.Sprint(c.Events),
				time.Since(c.Read.Local()).Round(time.Second).String(),
				c.Failure,
			},
		)
	}
	a.out.list(rows, "You have no calendar, so peers see you as unknown. Add one with `agentd calendar add`.")
	for _, c := range all.Calendars {
		a.printProblems(c)
	}
}

func (a *app) printHours(all client.Calendars) {
	a.out.line("Your hours are: %s.", inert(strings.Join(all.Hours, "; ")))
	a.out.line("So you may be booked: %s.", inert(strings.Join(all.HoursRead, "; ")))
}

func (a *app) busy() *cobra.Command {
	r := client.BusyRequest{From: protocol.At(time.Now())}
	command := &cobra.Command{
		Use:     "busy",
		Short:   "List when you are busy",
		Example: examples("calendar busy --from 2027-03-01 --to 2027-03-08"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			r.To = cmp.Or(r.To, r.From.Add(7*24*time.Hour))
			return show(ctx, a, client.Busy, r, func(spans []client.Span) {
				rows := [][]string{{"FROM", "TO"}}
				for _, s := range spans {
					rows = append(
						rows,
						[]string{
							s.Start.Local().Format("Mon 2006-01-02 15:04"),
							s.End.Local().Format("Mon 2006-01-02 15:04"),
						},
					)
				}
				a.out.list(rows, "Nothing is in your calendars then.")
			})
		}),
	}
	command.Flags().Var(timeFlag(&r.From, +1), "from", "the start (default now)")
	command.Flags().Var(timeFlag(&r.To, +1), "to", "the end (default a week later)")
	return command
}
