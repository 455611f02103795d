package cli

import (
	"context"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
)

func (a *app) exportLog() *cobra.Command {
	r := client.LogRequest{From: new(uint64), Limit: 512}
	command := &cobra.Command{
		Use:   "export FILE --peer PEER",
		Short: "Write what passed with one peer, with its content and the peer's signatures",
		Example: examples(
			"log export bob.json --peer bob --since 2027-03-01 --until 2027-04-01",
		),
		Args: cobra.ExactArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			if err := config.CheckNew(args[0]); err != nil {
				return err
			}
			conn, err := a.dialAs(ctx, client.Principal)
			if err != nil {
				return err
			}
			ctx, stop := untilStopped(ctx) // so that an interrupt leaves no part of a file
			defer stop()
			result := struct {
				File    string `json:"file"`
				Entries int    `json:"entries"`
			}{File: args[0]}
			err = config.WriteStream(args[0], func(out io.Writer) (err error) {
				result.Entries, err = writeEntries(ctx, conn, r, jsontext.NewEncoder(out, jsontext.Multiline(true)))
				return err
			})
			if err != nil {
				return err
			}
			return a.out.result(
				result,
				func() { a.out.line("Wrote %d entries to %s. It is not encrypted.", result.Entries, args[0]) },
			)
		}),
	}
	periodFlags(command, &r.Peer, &r.Since, &r.Until)
	required(command, "peer")
	return command
}

func writeEntries(
	ctx context.Context,
	conn *client.Conn,
	r client.LogRequest,
	out *jsontext.Encoder,
) (written int, err error) {
	p := showProgress("Exporting")
	defer p.end()
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return 0, err
	}
	for {
		page, err := client.ExportLog.Call(ctx, conn, r)
		if err != nil {
			return written, err
		}
		if len(page.Entries) == 0 {
			return written, out.WriteToken(jsontext.EndArray)
		}
		for _, entry := range page.Entries {
			if err := json.MarshalEncode(out, &entry); err != nil {
				return written, err
			}
			written++
		}
		r.From = &page.Next
		p.note("%d entries", written)
	}
}

func periodFlags(command *cobra.Command, peer *string, since, until *protocol.Time) {
	command.Flags().StringVar(peer, "peer", "", "only what passed with this `peer`")
	command.Flags().Var(timeFlag(since, -1), "since", "from this long ago, or this time")
	command.Flags().Var(timeFlag(until, -1), "until", "up to this long ago, or this time")
}

func (a *app) eraseLog() *cobra.Command {
	var r client.EraseRequest
	command := &cobra.Command{
		Use: "erase", Short: "Erase what messages said, for good; the log still verifies",
		Example: examples("log erase --peer bob --until 90d", "log erase --all"), Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			erased, err := restarting(ctx, a, "Erasing", client.Erase, r)
			if err != nil {
				return err
			}
			return a.out.result(erased, func() {
				a.out.line(
					"Erased %s. Peers and backups keep their own copies.",
					numeral.Count(erased.Erased, "message"),
				)
				if erased.Kept > 0 {
					a.out.line(
						"Kept %d that are unread or undelivered, or came in one envelope with something that stays.",
						erased.Kept,
					)
				}
				if erased.Records > 0 {
					records := numeral.Count(erased.Records, "record")
					a.out.line("Also erased the words of %s, such as tasks and tickets.", records)
				}
				if erased.KeptRecords > 0 {
					a.out.line("Kept %s still open or unread.", numeral.Count(erased.KeptRecords, "record"))
				}
			})
		}),
	}
	periodFlags(command, &r.Peer, &r.Since, &r.Until)
	command.Flags().BoolVar(&r.All, "all", false, "erase everything")
	command.MarkFlagsOneRequired("peer", "since", "until", "all")
	return command
}

func (a *app) retain() *cobra.Command {
	return &cobra.Command{
		Use: "retain [DURATION|forever]", Short: "Show or set how long the content of messages is kept",
		Example: examples("log retain 90d"), Args: cobra.MaximumNArgs(1),
		RunE: a.do(func(ctx context.Context, args []string) error {
			forPeople := func(r client.Retention) { a.out.line("The content of messages is kept %v.", r) }
			if len(args) == 0 {
				return show(ctx, a, client.GetRetention, client.None{}, forPeople)
			}
			var r client.Retention
			if err := positiveFlag(&r.For).Set(args[0]); err != nil && args[0] != "forever" {
				return protocol.Invalid.Errorf("%w, or forever", err)
			}
			return show(ctx, a, client.SetRetention, r, forPeople)
		}),
	}
}
