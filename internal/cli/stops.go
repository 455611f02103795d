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
	command := stopCommand(
		a,
		client.Halt,
		r,
		r,
		func() safetystop.Standing { return safetystop.Standing{State: safetystop.Halted} },
	)
	command.Use, command.Short = "halt [PEER|--all]", "Stop an agent until its own principal resumes it"
	command.Example = examples("halt", "halt bob --why runaway", "halt --all")
	return command
}

func (a *app) pause() *cobra.Command {
	r := new(client.PauseRequest)
	command := stopCommand(a, client.Pause, r, &r.StopRequest, func() safetystop.Standing {
		return safetystop.Standing{
			State: safetystop.Paused,
			Until: protocol.At(time.Now()).Add(cmp.Or(r.For.Duration(), safetystop.DefaultPause)),
		}
	})
	command.Use, command.Short = "pause [PEER|--all]", "Stop an agent for a while"
	command.Example = examples("pause --for 1h", "pause bob")
	command.Flags().Var(positiveFlag(&r.For), "for", "how long; a peer allows a day at most (default 15m)")
	return command
}

// stopCommand calls op with in, of which r is part. If no daemon can stop this
// agent, not even one in this process, it writes the marks itself.
func stopCommand[In any](
	a *app,
	op client.Op[In, []client.Stopped],
	in *In,
	r *client.StopRequest,
	standing func() safetystop.Standing,
) *cobra.Command {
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
			r.Peer = strings.Join(args, "")
			if r.All {
				r.Peer = ""
			}
			results, err := try(ctx)
			if w, _ := a.workspace(); err != nil && r.Peer == "" && w.ForceStop(standing()) == nil {
				return fmt.Errorf(
					"the agent's tools are %s, and its daemon will be once it is restarted; for now that fails: %w",
					standing().State,
					err,
				)
			} else if err != nil {
				return err
			}
			return errors.Join(a.out.result(results, func() { a.printStopped(results) }), stopOutcome(results))
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&r.All, "all", false, "stop this agent and every peer")
	flags.StringVar(
		&r.Why,
		"why",
		"",
		"the one `word` that a peer is told: "+strings.ReplaceAll(tiers.FormatList(safetystop.Whys), ",", ", "),
	)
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
			a.out.line(
				"%s is %s. No active hook was found, so that may stop only its messages, not its tools.",
				s.Peer,
				s.State,
			)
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
		Long: "Let your agent, or another agent of yours, go on. It first shows why the agent was stopped\n" +
			"and what is about to leave. If either changes before you have given the passphrase,\n" +
			"nothing is done, and it shows them again.",
		Example: examples("resume", "resume --drop", "resume alice-server"),
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			r.Peer = strings.Join(args, "")
			if r.Peer == "" {
				return a.resumeHere(ctx, r)
			}
			return showOutcome(ctx, a, client.Resume, r, a.printResumed, resumeOutcome)
		}),
	}
	command.Flags().BoolVar(
		&r.Drop,
		"drop",
		false,
		"withdraw what is shown as queued, except the word that a task or case has ended",
	)
	command.Flags().Var(durationFlag(&r.Wait), "wait", "wait this long for the other agent (default 5s)")
	return command
}

// resumeHere shows what a resume is about before the passphrase is asked for, and acts on exactly that.
func (a *app) resumeHere(ctx context.Context, r client.ResumeRequest) error {
	conn, err := a.dial(ctx)
	if err != nil {
		return err
	}
	shown, err := a.preview(ctx, conn, r.Drop)
	if err != nil {
		return err
	}
	if a.out.json || (len(shown.Stops) == 0 && !r.Drop) {
		// Nobody has read the queue, or no stop holds it still. A later stop must hold all the same.
		shown.Version, r.Stops = "", []protocol.MessageID{}
		for _, s := range shown.Stops {
			r.Stops = append(r.Stops, s.ID)
		}
	}
	if err := a.unlock(ctx, conn); err != nil {
		return err
	}
	resumed, err := client.Resume.Decide(ctx, conn, shown.Version, r)
	if protocol.CodeOf(err) == protocol.Stale {
		return a.previewAgain(ctx, conn, r.Drop, err)
	}
	if err != nil {
		return err
	}
	if err := a.out.result(resumed, func() { a.printResumed(resumed) }); err != nil {
		return err
	}
	return resumeOutcome(resumed)
}

// previewAgain shows how things stand after a resume that came too late, and says so by the exit status.
func (a *app) previewAgain(ctx context.Context, conn *client.Conn, dropping bool, stale error) error {
	now, err := a.preview(ctx, conn, dropping)
	if err != nil {
		return errors.Join(stale, err)
	}
	if len(now.Stops) == 0 {
		return fmt.Errorf("%w; the agent is running", stale)
	}
	return protocol.Stopped.Errorf("%w; look at it, and resume again", stale)
}

// preview reads the version first, so that the texts are never older than it.
func (a *app) preview(ctx context.Context, conn *client.Conn, dropping bool) (client.Resumable, error) {
	shown, err := client.ShowResume.Call(ctx, conn, client.None{})
	if err != nil || a.out.json {
		return shown, err
	}
	queued, err := client.Outbox.Call(ctx, conn, client.OutboxRequest{Limit: 10})
	if err != nil {
		return shown, err
	}
	a.printStops(shown.Stops)
	if slices.ContainsFunc(shown.Stops, func(s client.Stop) bool { return s.Why == safetystop.Runaway }) {
		if err := a.review(ctx, conn); err != nil {
			return shown, err
		}
	}
	if shown.Waiting > 0 {
		a.out.line("%s\n", outlook(shown, dropping))
		a.printQueued(queued)
		a.out.line("")
	}
	return shown, a.out.flush()
}

// outlook says what a resume will do with the messages that wait.
func outlook(shown client.Resumable, dropping bool) string {
	switch all := numeral.Count(shown.Waiting, "queued message"); {
	case !dropping && shown.Droppable() == 0:
		return all + " will leave."
	case !dropping:
		return all + " will leave. To drop that instead, use `agentd resume --drop`."
	case shown.Closing == 0:
		return all + " will be dropped."
	default:
		return fmt.Sprintf("%s will be dropped. What only says how something has ended will still leave: %s.",
			numeral.Count(shown.Droppable(), "queued message"), numeral.Count(shown.Closing, "message"))
	}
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
		return protocol.TimedOut.Errorf(
			"%s has not answered yet; the resume stays queued, and clears the stops that this agent knows of",
			r.Peer,
		)
	default:
		return protocol.Stopped.Errorf("a newer stop still holds %s; look at it, and resume again", r.Peer)
	}
}
