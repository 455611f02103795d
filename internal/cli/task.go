package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/rule/task"
	"agentd/protocol"
)

// forRole picks the operation for this process.
func forRole[In, Out any](agents, workers client.Op[In, Out]) client.Op[In, Out] {
	if client.IsWorker() {
		return workers
	}
	return agents
}

func (a *app) task() *cobra.Command {
	return family(
		"task",
		"Hand out work that cannot fail silently, or do some",
		a.newTask(),
		a.listTasks(),
		a.showTask(),
		&cobra.Command{
			Use:     "cancel ID",
			Short:   "Take back a task",
			Example: examples("task cancel 3f9c1a7e"),
			Args:    cobra.ExactArgs(1),
			RunE: a.do(func(ctx context.Context, args []string) error {
				return show(ctx, a, client.CancelTask, client.CaseRequest{ID: args[0]}, a.printTask)
			}),
		},
		a.claimTask(),
		a.report(task.Accept, "Say that you will do a task"),
		a.report(task.Progress, "Say that you are still at it"),
		a.report(task.Result, "Give a task's whole result; - reads it from standard input"),
		a.report(
			task.Decline,
			"Say that you will not do a task",
		),
		a.report(task.Fail, "Say that you could not do a task"),
	)
}

// jsonFlag reads JSON from a file.
func jsonFlag(target *jsontext.Value) value {
	return value{"file", func(path string) error {
		text, err := config.ReadText(path)
		*target = jsontext.Value(text)
		return cmp.Or(err, task.CheckJSON(text))
	}}
}

func (a *app) newTask() *cobra.Command {
	var r client.TaskRequest
	command := &cobra.Command{
		Use:   "new TEXT [--to WORKER...|--skill SKILL]",
		Short: "Hand a task to a peer, a role or a mandate",
		Long: "Hand a task to a peer, a role or a mandate. A transient failure is tried again, a mismatch goes to the\n" +
			"next worker, and anything else goes to you. With --wait it exits with 0 only if the task is done.\n" +
			"With no worker or skill named, its text picks a role: diagnosing goes to the investigator, reviewing to the\n" +
			"analyst, research to the researcher, and administration to the admin.",
		Example: examples(
			`task new "Back up the photos" --to home-server --wait 10m`,
			`task new "Why is the disk full?" --schema answer.json`,
		),
		Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Text = args[0]
			t, err := call(ctx, a, client.NewTask, r)
			if err != nil {
				return err
			}
			return a.printOutcome(t, r.Wait > 0)
		}),
	}
	flags := command.Flags()
	flags.StringSliceVar(&r.To, "to", nil, "the `workers` to ask, in order")
	flags.StringVar(&r.Skill, "skill", "", "pick them from the routing table")
	flags.Var(jsonFlag(&r.Input), "input", "JSON for the worker")
	flags.Var(jsonFlag(&r.Schema), "schema", "a JSON Schema that the result must fit")
	flags.StringVar(&r.Quote, "quote", "", "the `id` of a peer's task, to pass on to a local worker")
	flags.Var(tierFlag(&r.Tier), "tier", "how sensitive it is: 1 or 2 (default 1)")
	flags.StringVar(&r.Topic, "topic", "", "what it is about; Tier 2 needs one")
	flags.Var(timeFlag(&r.By, +1), "by", "its deadline (default 1d)")
	flags.Var(positiveFlag(&r.Timeout), "timeout", "how long a worker may be silent (default 1h)")
	flags.Var(durationFlag(&r.Wait), "wait", "wait this long for it to end")
	return command
}

// printOutcome never lets a wait end in exit status 0 unless the task is done.
func (a *app) printOutcome(t client.Task, waited bool) error {
	var outcome error
	switch {
	case t.Ticket != protocol.TicketID{}:
		outcome = protocol.Pending.Errorf("it waits for the principal: agentd tickets show %s", short(t.Ticket))
	case !waited || t.State == task.Done:
	case t.State.Final():
		outcome = protocol.Failed.Errorf(
			"the task has %s",
			strings.Replace(string(t.State), "cancelled", "been cancelled", 1),
		)
	default:
		outcome = protocol.TimedOut.Errorf("the task is not done yet, and goes on")
	}
	return errors.Join(a.out.result(t, func() { a.printTask(t) }), outcome)
}

func (a *app) printTask(t client.Task) {
	a.out.line("%s  %s", short(t.ID), t.State)
	for _, part := range [][2]string{
		{"Task", t.Text}, {"Input", string(t.Input)}, {"Schema", string(t.Schema)},
		{"A peer's words, untrusted", strings.TrimSpace(t.Quoted + "\n" + string(t.QuotedInput))}, {"Result", t.Result},
	} {
		if part[1] != "" {
			a.out.line("%s:\n%s", part[0], inertLines(part[1], "  | "))
		}
	}
	var rows [][]string
	for _, step := range t.History {
		rows = append(rows, []string{when(step.Time), step.Worker, step.What, excerpt(step.Note)})
	}
	a.out.table(rows...)
}

func (a *app) listTasks() *cobra.Command {
	var r client.TasksRequest
	command := &cobra.Command{
		Use: "list", Short: "List tasks, newest first", Example: examples("task list"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Tasks, r, func(tasks []client.Task) {
				rows := [][]string{{"ID", "STATE", "FROM", "TO", "TASK"}}
				for _, t := range tasks {
					rows = append(
						rows,
						[]string{
							short(t.ID),
							string(t.State),
							cmp.Or(t.From, "us"),
							cmp.Or(t.Worker, "us"),
							excerpt(t.Text),
						},
					)
				}
				a.out.list(rows, "There has been no task.")
			})
		}),
	}
	command.Flags().Var(limitFlag(&r.Limit), "limit", "list at most this many (default 50)")
	return command
}

func (a *app) showTask() *cobra.Command {
	var r client.TasksRequest
	command := &cobra.Command{
		Use:     "show ID",
		Short:   "Show a task, with its history and result",
		Example: examples("task show 3f9c1a7e --wait 5m"),
		Args:    cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.ID = cmp.Or(args[0], "?")
			list, err := call(ctx, a, client.Tasks, r)
			if err != nil {
				return err
			}
			return a.printOutcome(list[0], r.Wait > 0)
		}),
	}
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for it to end")
	return command
}

func (a *app) claimTask() *cobra.Command {
	var r client.ClaimRequest
	command := &cobra.Command{
		Use:     "claim",
		Short:   "As a worker, take the next task",
		Example: examples("task claim --wait 1m"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			claimed, err := call(ctx, a, client.ClaimTask, r)
			if err != nil || len(claimed) == 0 {
				return cmp.Or(err, protocol.TimedOut.Errorf("there is no task for this worker"))
			}
			return a.printOutcome(claimed[0], false)
		}),
	}
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for one")
	return command
}

func (a *app) report(event task.Event, short string) *cobra.Command {
	r := client.ReportRequest{Event: string(event)}
	command := &cobra.Command{
		Use:     r.Event + " ID",
		Short:   short,
		Example: examples("task " + r.Event + " 3f9c1a7e"),
		Args:    cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			if r.ID, r.Result = args[0], strings.Join(args[1:], ""); r.Result == "-" {
				if r.Result, err = readInput(); err != nil {
					return err
				}
			}
			t, err := call(ctx, a, forRole(client.ReportTask, client.ReportWork), r)
			if err != nil {
				return err
			}
			return a.printOutcome(client.Task{ID: t.ID, State: t.State, Deadline: t.Deadline, Ticket: t.Ticket}, false)
		}),
	}
	command.Flags().StringVar(&r.Note, "note", "", "a few words for the task's history")
	switch event {
	case task.Result:
		command.Use, command.Args = "result ID RESULT", cobra.ExactArgs(2)
		command.Example += ` '{"copied": 412}'`
	case task.Decline, task.Fail:
		command.Flags().StringVar(
			&r.Cause,
			"cause",
			"",
			"transient (try again), mismatch (ask another), safety or other",
		)
	}
	return command
}
