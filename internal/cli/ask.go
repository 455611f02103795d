package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/protocol"
)

// replyWait is how long a request waits for its reply unless told.
var replyWait = client.In(10 * time.Second)

func (a *app) ask() *cobra.Command {
	r := client.AskRequest{Wait: replyWait}
	command := &cobra.Command{
		Use:   "ask PEER [NAME --purpose TEXT]",
		Short: "Ask a peer for a fact, or list what can be asked",
		Long: "Ask a peer for a fact, or list what can be asked. Its daemon answers by itself. If its\n" +
			"principal has to decide, this exits with 4 and the answer comes to the inbox.",
		Example: examples("ask bob", `ask bob passport --purpose "Booking the flights to Lisbon"`),
		Args:    cobra.RangeArgs(1, 2), ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Peer, r.Name = args[0], strings.Join(args[1:], "")
			return showOutcome(ctx, a, client.Ask, r, a.printAnswer, answerOutcome)
		}),
	}
	command.Flags().StringVar(&r.Purpose, "purpose", "", "why you need it, in words for the other principal")
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for the answer (default 10s)")
	return command
}

func (a *app) printAnswer(answer client.Answer) {
	switch answer.State {
	case client.Released:
		a.out.line("%s", inertLines(answer.Value, ""))
	case client.Listed:
		rows := [][]string{{"NAME", "TIER", "TOPIC"}}
		for _, f := range answer.Available {
			rows = append(rows, []string{f.Name, fmt.Sprint(f.Tier), f.Topic})
		}
		a.out.list(rows, "There is nothing that you can ask this peer for.")
	}
}

func answerOutcome(answer client.Answer) error {
	switch answer.State {
	case client.Released, client.Listed:
		return nil
	case client.Pending:
		return protocol.Pending.Errorf("pending: %s", answer.Detail)
	case client.Declined:
		return protocol.Refused.Errorf("declined: %s", answer.Detail)
	default:
		return replyOutcome(answer.Sent)
	}
}

func (a *app) share() *cobra.Command {
	var r client.ShareRequest
	command := &cobra.Command{
		Use:     "share PEER NAME",
		Short:   "Offer a peer one of your facts",
		Long:    "Offer a peer one of your facts. Its tier decides, just as if the peer had asked.",
		Example: examples("share bob wifi-password"),
		Args:    cobra.ExactArgs(2), ValidArgsFunction: inTurn(a.completePeer(), a.completeFact()),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Peer, r.Name = args[0], args[1]
			sent, err := call(ctx, a, client.Share, r)
			if err != nil {
				return err
			}
			return a.printSent(sent, r.Wait > 0)
		}),
	}
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for the peer's receipt")
	return command
}
