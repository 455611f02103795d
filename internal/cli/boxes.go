package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
)

func (a *app) inbox() *cobra.Command {
	var r client.InboxRequest
	var ack bool
	command := &cobra.Command{
		Use:     "inbox",
		Short:   "List what peers have sent, oldest first",
		Long:    "List what peers have sent, oldest first. An item stays until it is acknowledged.",
		Example: examples("inbox", "inbox --wait 1m --ack"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			items, err := call(ctx, a, client.Inbox, r)
			if err != nil {
				return err
			}
			// Nothing is acknowledged that has not been written out.
			if err := a.out.result(items, func() { a.printItems(items) }); err != nil {
				return err
			}
			if err := a.out.flush(); err != nil || !ack {
				return err
			}
			ids := make([]protocol.MessageID, len(items))
			for i, item := range items {
				ids[i] = item.ID
			}
			_, err = a.acknowledge(ctx, ids)
			return err
		}),
	}
	command.Flags().Var(durationFlag(&r.Wait), "wait", "if the inbox is empty, wait this long for something")
	command.Flags().Var(limitFlag(&r.Limit), "limit", "list at most this many (default 50)")
	command.Flags().BoolVar(&ack, "ack", false, "acknowledge what is listed")
	return command
}

func (a *app) printItems(items []client.Item) {
	if len(items) == 0 {
		a.out.line("The inbox is empty.")
	}
	for i, item := range items {
		notes := []string{fmt.Sprintf("level %d", item.Level), fmt.Sprintf("tier %d", item.Tier)}
		if item.Topic != "" {
			notes = append(notes, fmt.Sprintf("topic %q", item.Topic))
		}
		if !item.ReplyTo.IsZero() {
			notes = append(notes, "in reply to "+item.ReplyTo.String())
		}
		if item.Authored {
			notes = append(notes, "signed by its principal")
		}
		if item.Private {
			notes = append(notes, "private")
		}
		if item.Redelivered {
			notes = append(notes, "redelivered")
		}
		if i > 0 {
			a.out.line("")
		}
		a.out.line("%s  %s", item.ID, when(item.Time))
		switch {
		case item.Kind != client.NoticeKind:
			a.out.line("Untrusted %s from %s (%s):", item.Kind, item.From, strings.Join(notes, ", "))
		case item.About.ID.IsZero():
			a.out.line("Notice from this daemon:")
		case item.Authored:
			a.out.line("Notice from this daemon, of your principal's decision on %s:", item.About.ID)
		default:
			a.out.line("Notice from this daemon, about %s:", item.About.ID)
		}
		a.out.line("%s", inertLines(item.Text, "  | "))
	}
}

func (a *app) ack() *cobra.Command {
	return &cobra.Command{
		Use:     "ack ID...",
		Short:   "Take items out of the inbox, and tell their senders that they were read",
		Example: examples("ack 6f1c09aa-52e7-8b3d-9a41-000000000001"),
		Args:    cobra.MinimumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			ids, err := parseIDs(args)
			if err != nil {
				return err
			}
			acked, err := a.acknowledge(ctx, ids)
			if err != nil {
				return err
			}
			return a.out.result(
				acked,
				func() { a.out.line("Acknowledged %s.", numeral.Count(acked.Acknowledged, "item")) },
			)
		}),
	}
}

func (a *app) acknowledge(ctx context.Context, ids []protocol.MessageID) (total client.Acked, err error) {
	for chunk := range slices.Chunk(ids, client.MaxBatch) {
		acked, err := call(ctx, a, client.Ack, client.AckRequest{IDs: chunk})
		if err != nil {
			return total, err
		}
		total.Acknowledged += acked.Acknowledged
	}
	return total, nil
}

func (a *app) outbox() *cobra.Command {
	var r client.OutboxRequest
	command := &cobra.Command{
		Use:     "outbox",
		Short:   "List what has not been delivered yet",
		Example: examples("outbox"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			return show(ctx, a, client.Outbox, r, a.printQueued)
		}),
	}
	command.Flags().Var(limitFlag(&r.Limit), "limit", "list at most this many (default 50)")
	command.AddCommand(a.cancel())
	return command
}

func (a *app) printQueued(list []client.Queued) {
	if len(list) == 0 {
		a.out.line("Nothing is waiting to be delivered.")
		return
	}
	rows := [][]string{{"ID", "TO", "SINCE", "TEXT"}}
	var stalls []string
	for _, q := range list {
		id := q.ID.String()
		if q.ID.IsZero() {
			id = "(none yet)"
		}
		text := excerpt(q.Text)
		if q.Closing {
			text = "(cannot be dropped) " + text
		}
		rows = append(rows, []string{id, q.To, when(q.Time), text})
		stall := fmt.Sprintf("%s is taking nothing, because %s.", q.To, q.Detail)
		if q.Detail != "" && !slices.Contains(stalls, stall) {
			stalls = append(stalls, stall)
		}
	}
	a.out.table(rows...)
	for _, stall := range stalls {
		a.out.line("\n%s", stall)
	}
}

func (a *app) cancel() *cobra.Command {
	var r client.CancelRequest
	command := &cobra.Command{
		Use:     "cancel ID...|--all",
		Short:   "Withdraw messages that have not been delivered yet",
		Example: examples("outbox cancel --all"),
		Args: func(_ *cobra.Command, args []string) error {
			if r.All == (len(args) > 0) {
				return errors.New("name the messages to cancel, or else --all")
			}
			return nil
		},
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			if r.IDs, err = parseIDs(args); err != nil {
				return err
			}
			return show(
				ctx,
				a,
				client.Cancel,
				r,
				func(c client.Cancelled) { a.out.line("Cancelled %s.", numeral.Count(c.Cancelled, "message")) },
			)
		}),
	}
	command.Flags().BoolVar(&r.All, "all", false, "withdraw everything in the outbox")
	return command
}
