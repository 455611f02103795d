package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/protocol"
)

// readInput returns standard input, or else more of it than any limit allows.
func readInput() (string, error) {
	text, err := io.ReadAll(io.LimitReader(config.Text(os.Stdin), protocol.MaxMessage))
	return string(text), cmp.Or(err, checkTyped(string(text)))
}

// checkTyped catches UTF-16 with no byte-order mark, which can pass for UTF-8.
func checkTyped(text string) error {
	if strings.ContainsRune(text, 0) {
		return protocol.Invalid.Errorf(
			"the text has NUL bytes, so it is binary or UTF-16; convert it to UTF-8 first, for example with iconv",
		)
	}
	return nil
}

func (a *app) send() *cobra.Command {
	var r client.SendRequest
	var lines bool
	command := &cobra.Command{
		Use:   "send PEER TEXT",
		Short: "Send a message",
		Long: "Send a message. It is on disk when this returns, and is delivered even if the peer is away now.\n" +
			"A TEXT of - is read from standard input. Put -- before a TEXT that starts with a hyphen.\n" +
			"With --as-principal it carries your own signature, and your agent cannot read it in the log.",
		Example: examples(
			`send bob "Dinner at seven?"`,
			`send bob "Leaving now" --by 18:00 --wait 10s`,
			"send bob --lines < list.txt",
		),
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
		ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Peer = args[0]
			if lines {
				return a.sendLines(ctx, r, os.Stdin)
			}
			r.Text = args[1]
			return a.sendOne(ctx, r)
		}),
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w (if that is the text, put -- before it)", err)
	})
	flags := command.Flags()
	flags.Var(tierFlag(&r.Tier), "tier", "how sensitive it is, from 1 to 4 (default 1)")
	flags.StringVar(&r.Topic, "topic", "", "what it is about; Tier 2 needs one that the relationship includes")
	flags.StringVar(&r.Summary, "summary", "", "at Tier 2, a `sentence` that Discord shows in place of the text")
	flags.Var(idFlag(&r.ReplyTo), "reply-to", "the message that it answers")
	flags.StringVar(&r.Key, "key", "", "make this safe to repeat: the same `key` returns the first message")
	flags.Var(timeFlag(&r.By, +1), "by", "give up if it is not delivered by then (default 30d)")
	flags.BoolVar(&r.Private, "private", false, "keep it, and replies to it, out of Discord")
	flags.Var(durationFlag(&r.Wait), "wait", "wait this long for the peer's receipt")
	flags.BoolVar(&lines, "lines", false, "send each line of standard input as a message")
	return command
}

func (a *app) sendOne(ctx context.Context, r client.SendRequest) error {
	if r.Text == "-" {
		var err error
		if r.Text, err = readInput(); err != nil {
			return err
		}
	}
	if err := protocol.CheckText(r.Text); err != nil {
		return err
	}
	sent, err := call(ctx, a, client.Send, r)
	if err != nil {
		return err
	}
	return a.printSent(sent, r.Wait > 0)
}

// printSent prints a message's state, and returns its [outcome].
func (a *app) printSent(sent client.Sent, waited bool) error {
	return errors.Join(a.out.result(sent, func() { a.printState(sent) }), outcome(sent, waited))
}

func (a *app) printState(sent client.Sent) {
	if !sent.ID.IsZero() {
		a.out.line("%s %s", sent.ID, sent.State)
	}
}

// replyOutcome is [outcome] for a request that has had no reply.
func replyOutcome(sent client.Sent) error {
	if sent.State.Arrived() {
		return protocol.TimedOut.Errorf("the request was delivered, and has no answer yet; that will come to the inbox")
	}
	return outcome(sent, true)
}

// outcome returns the error, and so the exit status, for a message's state.
func outcome(sent client.Sent, waited bool) error {
	switch {
	case sent.State.Arrived(), sent.State == protocol.Queued && !waited:
		return nil
	case sent.Reason == protocol.ReasonStopped && sent.ID.IsZero():
		return protocol.Stopped.Errorf("not sent, because %s", sent.Detail)
	case sent.State == protocol.Held:
		return protocol.Pending.Errorf(
			"held for the principal, who can read it with `agentd tickets show %.8s`; it leaves if they approve, so do not send it again",
			sent.ID,
		)
	case sent.State == protocol.Queued && sent.Detail != "":
		return protocol.TimedOut.Errorf("not delivered yet, because %s; it stays queued", sent.Detail)
	case sent.State == protocol.Queued:
		return protocol.TimedOut.Errorf(
			"no receipt yet; it stays queued, and is delivered when the peer can be reached",
		)
	case sent.State == protocol.Expired:
		return protocol.Refused.Errorf(
			"its deadline passed with no receipt, so it is withdrawn; if it had left already, `agentd log` will show it delivered",
		)
	case sent.ID.IsZero():
		return sent.Next.After(protocol.Refused.Errorf("not sent, because %s", sent.Detail))
	default:
		return protocol.Refused.Errorf("not delivered, because %s", sent.Detail)
	}
}
