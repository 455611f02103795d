package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/protocol"
)

// byteOrderMark is what some editors put before UTF-8 text.
const byteOrderMark = "\ufeff"

func (a *app) send() *cobra.Command {
	var r client.SendRequest
	var lines bool
	command := &cobra.Command{
		Use:   "send PEER TEXT",
		Short: "Send a message",
		Long: "Send a message. It is on disk when this returns, and is delivered even if the peer is away now.\n" +
			"A TEXT of - is read from standard input.",
		Example: examples(`send bob "Dinner at seven?"`, `send bob "Leaving now" --by 18:00 --wait 10s`, "send bob --lines < list.txt"),
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case lines && len(args) != 1:
				return errors.New("with --lines, name only the peer")
			case !lines && len(args) != 2:
				return errors.New("name a peer and one text, in quotes if it has spaces")
			default:
				return nil
			}
		},
		ValidArgsFunction: a.completePeer,
		RunE: a.do(func(ctx context.Context, args []string) error {
			if r.Peer = args[0]; lines {
				return a.sendLines(ctx, r, os.Stdin)
			}
			r.Text = args[1]
			return a.sendOne(ctx, r)
		}),
	}
	flags := command.Flags()
	flags.Var(tierFlag(&r.Tier), "tier", "how sensitive it is, from 1 to 4 (default 1)")
	flags.StringVar(&r.Topic, "topic", "", "what it is about")
	flags.Var(idFlag(&r.ReplyTo), "reply-to", "the message that it answers")
	flags.StringVar(&r.Key, "key", "", "make this safe to repeat: the same `key` returns the first message")
	flags.Var(timeFlag(&r.By, +1), "by", "give up if it is not delivered by then (default 30d)")
	flags.BoolVar(&r.Private, "private", false, "mark it as not to be mirrored")
	flags.Var(durationFlag(&r.Wait), "wait", "wait this long for the peer's receipt")
	flags.BoolVar(&lines, "lines", false, "send each line of standard input as a message")
	return command
}

func (a *app) sendOne(ctx context.Context, r client.SendRequest) error {
	if r.Text == "-" {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, protocol.MaxMessage))
		if err != nil {
			return err
		}
		r.Text = strings.TrimPrefix(string(text), byteOrderMark)
	}
	if err := protocol.CheckText(r.Text); err != nil {
		return err
	}
	sent, err := call(ctx, a, client.Send, r)
	if err != nil {
		return err
	}
	return errors.Join(a.out.result(sent, func() {
		if !sent.ID.IsZero() {
			a.out.line("%s %s", sent.ID, sent.State)
		}
	}), outcome(sent, r.Wait > 0))
}

// outcome returns the error, and so the exit status, for a message's state.
func outcome(sent client.Sent, waited bool) error {
	switch {
	case sent.State.Arrived(), sent.State == protocol.Queued && !waited:
		return nil
	case sent.State == protocol.Queued && sent.Detail != "":
		return protocol.TimedOut.Errorf("not delivered yet, because %s; it stays queued", sent.Detail)
	case sent.State == protocol.Queued:
		return protocol.TimedOut.Errorf("no receipt yet; it stays queued, and is delivered when the peer can be reached")
	case sent.ID.IsZero():
		return protocol.Refused.Errorf("not sent, because %s", sent.Detail)
	default:
		return protocol.Refused.Errorf("not delivered, because %s", sent.Detail)
	}
}
