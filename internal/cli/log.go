package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/transcripts"
)

func (a *app) log() *cobra.Command {
	var r client.LogRequest
	var follow bool
	command := &cobra.Command{
		Use:     "log",
		Short:   "Show what was sent, received, refused and decided",
		Example: examples("log --peer bob --since 2d", "log --grep dinner", "log --follow"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			if follow {
				return a.followLog(ctx, r)
			}
			page, err := call(ctx, a, client.Log, r)
			if err != nil {
				return err
			}
			return a.out.result(page.Entries, func() {
				if len(page.Entries) == 0 {
					a.out.line("There are no such entries.")
				}
				for _, entry := range page.Entries {
					a.printEntry(entry)
				}
			})
		}),
	}
	flags := command.Flags()
	flags.StringVar(&r.Peer, "peer", "", "only entries about this `peer`")
	flags.Var(timeFlag(&r.Since, -1), "since", "only entries since this long ago, or since this time")
	flags.StringVar(&r.Grep, "grep", "", "only entries that hold this `text`, in any letter case")
	flags.Var(limitFlag(&r.Limit), "limit", "show the newest this many (default 50)")
	flags.BoolVar(&follow, "follow", false, "go on showing new entries; with --json, one object to a line")
	command.AddCommand(a.exportLog(), a.eraseLog(), a.retain())
	return command
}

func (a *app) followLog(ctx context.Context, r client.LogRequest) error {
	ctx, stop := untilStopped(ctx)
	defer stop()
	conn, err := a.dialAs(ctx, client.Agent)
	for err == nil {
		var page client.LogPage
		if page, err = client.Log.Call(ctx, conn, r); err != nil {
			break
		}
		for _, entry := range page.Entries {
			if err := a.out.result(entry, func() { a.printEntry(entry) }); err != nil {
				return err
			}
		}
		r.From, r.Wait, r.Limit = &page.Next, client.In(time.Hour), client.MaxBatch
		err = a.out.flush()
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (a *app) printEntry(e client.LogEntry) {
	var heading string
	switch e.Event {
	case transcripts.Sent:
		heading = fmt.Sprintf("sent to %s (tier %d, %s)  %s", e.Peer, e.Tier, e.State, e.ID)
	case transcripts.Received:
		heading = fmt.Sprintf("received from %s (tier %d, untrusted)  %s", e.Peer, e.Tier, e.ID)
	default:
		heading = string(e.Event)
		if e.Peer != "" {
			heading += " (" + e.Peer + ")"
		}
		if !e.ID.IsZero() {
			heading += "  " + e.ID.String()
		}
	}
	if e.Authored {
		heading += "  signed by the principal"
	}
	a.out.line("%s  #%d  %s", when(e.Time), e.Index, inert(heading))
	a.out.line("%s", inertLines(e.Text, "  | "))
}
