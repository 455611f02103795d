package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/tiers"
)

var acknowledgementWait = client.In(5 * time.Second)

func (a *app) halt() *cobra.Command {
	r := new(client.StopRequest)
	command := stopCommand(a, client.Halt, r, r, func() safetystop.Standing { return safetystop.Standing{State: safetystop.Halted} })
	command.Use, command.Short = "halt [PEER|--all]", "Stop an agent until its own principal resumes it"
	command.Example = examples("halt", "halt bob --why runaway", "halt --all")
	return command
}

func (a *app) pause() *cobra.Command {
	r := new(client.PauseRequest)
	command := stopCommand(a, client.Pause, r, &r.StopRequest, func() safetystop.Standing {
		return safetystop.Standing{State: safetystop.Paused, Until: protocol.At(time.Now()).Add(cmp.Or(r.For.Duration(), safetystop.DefaultPause))}
	})
	command.Use, command.Short = "pause [PEER|--all]", "Stop an agent for a while"
	command.Example = examples("pause --for 1h", "pause bob")
	command.Flags().Var(positiveFlag(&r.For), "for", "how long; a peer allows a day at most (default 15m)")
	return command
}

// stopCommand calls op with in, of which r is part. If no daemon can stop this
// agent, not even one in this process, it writes the marks itself.
func stopCommand[In any](a *app, op client.Op[In, []client.Stopped], in *In, r *client.StopRequest, standing func() safetystop.Standing) *cobra.Command {
	r.Wait = acknowledgementWait
	try := func(ctx context.Context) ([]client.Stopped, error) {
		conn, err := a.dial(ctx)
		if err != nil && r.Peer == "" {
			r.Wait = 0 // peers are told when the daemon is back
			conn, err = a.dialAnyhow(ctx)
		}
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, r.Wait.Duration()+3*time.Second)
		defer cancel()
		return op.Call(ctx, conn, *in)
	}
	command := &cobra.Command{
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			if r.Peer = strings.Join(args, ""); r.All {
				r.Peer = ""
			}
			results, err := try(ctx)
			if w, _ := a.workspace(); err != nil && r.Peer == "" && w.ForceStop(standing()) == nil {
				return fmt.Errorf("the agent's tools are %s, and its daemon will be once it is restarted; for now that fails: %w", standing().State, err)
			} else if err != nil {
				return err
			}
			return errors.Join(a.out.result(results, func() { a.printStopped(results) }), stopOutcome(results))
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&r.All, "all", false, "stop this agent and every peer")
	flags.StringVar(&r.Why, "why", "", "the one `word` that a peer is told: "+strings.ReplaceAll(tiers.FormatList(safetystop.Whys), ",", ", "))
	flags.StringVar(&r.Note, "reason", "", "a note for the log, which never leaves this machine")
	flags.Var(durationFlag(&r.Wait), "wait", "wait this long for acknowledgements (default 5s)")
	return command
}

func (a *app) printStopped(results []client.Stopped) {
	for _, s := range results {
		switch {
		case !s.State.Exceeds(safetystop.Running):
			a.out.line("%s has not stopped: %s.", s.Peer, s.Detail)
			continue
		case s.Gated:
			a.out.line("%s is %s. A hook stops its tools too.", s.Peer, s.State)
		default:
			a.out.line("%s is %s. No active hook was found, so that may stop only its messages, not its tools.", s.Peer, s.State)
		}
		if s.Detail != "" {
			a.out.line("  Note that %s.", s.Detail)
		}
	}
}

func stopOutcome(results []client.Stopped) (err error) {
	for _, s := range results {
		switch s.State {
		case "":
			return protocol.TimedOut.Errorf("%s has not acknowledged yet; the stop stays queued", s.Peer)
		case safetystop.Running:
			err = protocol.Refused.Errorf("%s refused the stop", s.Peer)
		}
	}
	return err
}

func (a *app) printStops(stops []client.Stop) {
	for _, s := range stops {
		a.out.line("%s  %s\n", when(s.Since), inert(s.Summary))
	}
}

func (a *app) resume() *cobra.Command {
	r := client.ResumeRequest{Wait: acknowledgementWait}
	command := &cobra.Command{
		Use: "resume [PEER]", Short: "Let your agent, or another agent of yours, go on",
		Long:    "Let your agent, or another agent of yours, go on. It first shows why the agent was stopped\nand what is about to leave. A stop that comes after that still holds.",
		Example: examples("resume", "resume --drop", "resume alice-server"),
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			if r.Peer = strings.Join(args, ""); r.Peer == "" {
				if r.Stops, err = a.preview(ctx, r.Drop); err != nil {
					return err
				}
			}
			return showOutcome(ctx, a, client.Resume, r, a.printResumed, resumeOutcome)
		}),
	}
	command.Flags().BoolVar(&r.Drop, "drop", false, "withdraw what is queued, so that it never leaves")
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for the other agent (default 5s)")
	return command
}

// preview shows what a resume is about, before the passphrase is asked for, and returns the stops.
func (a *app) preview(ctx context.Context, dropping bool) ([]protocol.MessageID, error) {
	conn, err := a.dial(ctx)
	if err != nil {
		return nil, err
	}
	status, statusErr := client.GetStatus.Call(ctx, conn, client.None{})
	queued, err := client.Outbox.Call(ctx, conn, client.OutboxRequest{Limit: 10})
	ids := []protocol.MessageID{}
	for _, s := range status.Stops {
		ids = append(ids, s.ID)
	}
	if a.out.json {
		return ids, cmp.Or(statusErr, err)
	}
	a.printStops(status.Stops)
	if slices.ContainsFunc(status.Stops, func(s client.Stop) bool { return s.Why == safetystop.Runaway }) {
		err = cmp.Or(err, a.review(ctx, conn))
	}
	if len(queued) > 0 && !dropping {
		a.out.line("%s will leave. To drop that instead, use `agentd resume --drop`.\n", numeral.Count(status.Leaving(queued), "queued message"))
		a.printQueued(queued)
		a.out.line("")
	}
	return ids, cmp.Or(statusErr, err, a.out.flush())
}

// review shows what an agent that ran away was last saying.
func (a *app) review(ctx context.Context, conn *client.Conn) error {
	page, err := client.Log.Call(ctx, conn, client.LogRequest{Limit: 20, Messages: true})
	a.out.line("Its latest messages; `agentd log --as-principal` has the rest:")
	for _, entry := range page.Entries {
		entry.Text = excerpt(entry.Text)
		a.printEntry(entry)
	}
	a.out.line("")
	return err
}

func (a *app) printResumed(r client.Resumed) {
	if r.Dropped > 0 {
		a.out.line("Dropped %s.", numeral.Count(r.Dropped, "queued message"))
	}
	if r.State != "" {
		a.out.line("%s is %s.", r.Peer, r.State)
	}
}

func resumeOutcome(r client.Resumed) error {
	switch r.State {
	case safetystop.Running:
		return nil
	case "":
		return protocol.TimedOut.Errorf("%s has not answered yet; the resume stays queued, and clears the stops that this agent knows of", r.Peer)
	default:
		return protocol.Stopped.Errorf("a newer stop still holds %s; look at it, and resume again", r.Peer)
	}
}
