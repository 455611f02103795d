package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/internal/edge/config"
	"agentd/protocol"
	"agentd/tiers"
)

// A setup is one run of the guided set-up. Each step looks at what there is
// before it asks anything, so no progress needs to be kept.
type setup struct {
	*app
	guide
	w    config.Workspace
	code string // an invite or a hub's code, if one was given

	discordEndpoint string
}

func (a *app) setup() *cobra.Command {
	s := &setup{app: a}
	command := &cobra.Command{
		Use: "setup [CODE]", Short: "Set everything up, one question at a time",
		Long: "Make your keys, start the daemon, pair with someone, and connect your agent and Discord.\n" +
			"CODE is an invite or a hub's code, if you were sent one. Run it again at any time: it skips what is done.",
		Example: examples("setup", "setup agentd-aeag…"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			if s.code = pasted(args); s.code != "" {
				if err := checkCode(s.code); err != nil {
					return err
				}
			}
			s.guide = newGuide()
			defer s.close()
			if s.terminal == nil || a.out.json {
				return protocol.Invalid.Errorf(
					"setup asks questions, so it needs a terminal and has no JSON form; a script uses init, isolate, join and connect",
				)
			}
			if s.w, err = a.workspace(); err != nil {
				return err
			}
			return s.takeSteps(ctx)
		}),
	}
	command.Flags().StringVar(
		&s.discordEndpoint,
		"discord-endpoint",
		"",
		"an `address` that stands in for https://discord.com",
	)
	return command
}

func (s *setup) takeSteps(ctx context.Context) error {
	steps := []struct {
		title  string
		take   func(context.Context) error
		needed bool // by the steps after it
	}{
		{"You and your keys", s.keys, true},
		{"Keeping agentd running", s.start, true},
		{"Pairing", s.pairing, false},
		{"Your AI agent", s.runtimes, false},
		{"Discord", s.discord, false},
	}
	say("This takes a few minutes. You can stop with Ctrl-C, and go on later with: %s", s.typed("setup"))
	var failed []string
	for n, step := range steps {
		say("\nStep %d of %d: %s", n+1, len(steps), step.title)
		err := step.take(ctx)
		if err != nil && (step.needed || errors.Is(err, errNoAnswer)) {
			return fmt.Errorf("%w\nWhat is done is kept. Go on with: %s", err, s.typed("setup"))
		} else if err != nil {
			object(err)
			failed = append(failed, step.title)
		}
	}
	if failed != nil {
		return fmt.Errorf(
			"not finished: %s. The rest is done; try again with: %s",
			strings.Join(failed, ", "),
			s.typed("setup"),
		)
	}
	return s.farewell(ctx)
}

// typed returns a command for this workspace, for the person to type.
func (s *setup) typed(command string) string {
	if _, walled := s.w.Wall(); s.home != "" && !walled {
		return child.ShellLine("agentd", "--home", string(s.w)) + " " + command
	}
	return "agentd " + command
}

func (s *setup) farewell(ctx context.Context) error {
	status, err := call(ctx, s.app, client.GetStatus, client.None{})
	if err != nil {
		return err
	}
	say("\nAll set. To watch and decide in a browser: %s", s.typed("console"))
	peers, err := call(ctx, s.app, client.Peers, client.None{})
	i := slices.IndexFunc(peers, func(p client.Peer) bool { return p.Settings.Tier3 == tiers.Ask })
	if i < 0 {
		return err
	}
	say(
		`
To try it, keep a fact that leaves only when you approve (Tier 3):
    %s
%s asks for it:
    %s
You see the request, and approve it by its ID:
    %s
    %s
%[2]s reads the answer:
    agentd inbox`,
		s.typed("vault set passport --tier 3"),
		peers[i].Principal,
		child.ShellLine(
			"agentd",
			"ask",
			status.Agent,
			"passport",
			"--purpose",
			"Booking our flights",
		),
		s.typed("tickets"),
		s.typed("approve ID"),
	)
	return nil
}
