package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/config"
	"agentd/internal/daemon"
	"agentd/internal/face/runtimes"
	"agentd/internal/service"
	"agentd/protocol"
)

// A setup is one run of the guided set-up. Each step looks at what there is
// before it asks anything, so no progress needs to be kept.
type setup struct {
	*app
	interview
	w    config.Workspace
	code string // an invite or a hub's code, if one was given
}

func (a *app) setup() *cobra.Command {
	return &cobra.Command{
		Use: "setup [CODE]", Short: "Set everything up, one question at a time",
		Long: "Make your keys, start the daemon, pair with someone, and connect your agent and Discord.\n" +
			"CODE is an invite or a hub's code, if you were sent one. Run it again at any time: it skips what is done.",
		Example: examples("setup", "setup agentd-aeag…"), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.do(func(ctx context.Context, args []string) (err error) {
			s := &setup{app: a, code: strings.ToValidUTF8(strings.Join(args, " "), "")}
			if s.code != "" {
				if err := checkCode(s.code); err != nil {
					return err
				}
			}
			terminal, err := openTerminal()
			if err != nil || a.out.json {
				return protocol.Invalid.Errorf("setup asks questions, so it needs a terminal and has no JSON form; a script uses init, service install, join and connect")
			}
			if terminal != os.Stdin {
				defer terminal.Close()
			}
			s.interview = interview{terminal, &a.out}
			if s.w, err = a.workspace(); err != nil {
				return err
			}
			return s.takeSteps(ctx)
		}),
	}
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
		{"Discord", s.offerDiscord, false},
	}
	s.tell("This takes a few minutes. You can stop with Ctrl-C, and go on later with: %s", s.typed("setup"))
	var failed []string
	for n, step := range steps {
		s.tell("\nStep %d of %d: %s", n+1, len(steps), step.title)
		err := step.take(ctx)
		if err != nil && (step.needed || errors.Is(err, errNoAnswer)) {
			return fmt.Errorf("%w\nWhat is done is kept. Go on with: %s", err, s.typed("setup"))
		} else if err != nil {
			s.object(err)
			failed = append(failed, step.title)
		}
	}
	if failed != nil {
		return fmt.Errorf("not finished: %s. The rest is done; try again with: %s", strings.Join(failed, ", "), s.typed("setup"))
	}
	return s.farewell(ctx)
}

// typed returns a command for this workspace, for the person to type.
func (s *setup) typed(command string) string {
	if s.home != "" {
		return shellLine("agentd", "--home", string(s.w)) + " " + command
	}
	return "agentd " + command
}

func (s *setup) keys(context.Context) error {
	if s.w.Check() == nil {
		s.tell("Done already: they are in %s.", s.w)
		return nil
	}
	if err := daemon.CheckVacant(s.w); err != nil {
		return err
	}
	name, err := s.checked("What is your first name? The people you pair with will see it:", "", func(name string) error { return protocol.CheckName("name", name) })
	if err != nil {
		return err
	}
	usual := strings.ToLower(strings.Fields(name)[0]) + "-agent"
	agent, err := s.checked("What shall your agent be called? Press Enter for "+usual+":", usual, func(name string) error { return protocol.CheckName("name", name) })
	if err != nil {
		return err
	}
	s.tell("\nA passphrase shows that it is you who decides, and not your agent. A few unrelated words work well.\nNothing appears while you type it.")
	p, err := s.newPrincipal(initOptions{principal: name})
	for protocol.CodeOf(err) == protocol.Invalid && s.passphraseSource().file == "" {
		s.object(err)
		p, err = s.newPrincipal(initOptions{principal: name})
	}
	if err != nil {
		return err
	}
	if _, err := daemon.Create(s.w, p.key, p.locked, agent, protocol.Layers{0, 1, 2, 3}); err != nil {
		return err
	}
	s.knownPassphrase = p.passphrase
	s.printRecoveryCode(p.recoveryCode)
	_, err = s.text("Press Enter once you have written it down.")
	return err
}

// unlock learns the passphrase, the first time that a step needs it.
func (s *setup) unlock(ctx context.Context) error {
	const tries = 3
	for try := 1; s.knownPassphrase == ""; try++ {
		passphrase, err := s.readPassphrase("Your passphrase (nothing appears while you type): ")
		if err != nil {
			return err
		}
		conn, err := s.dial(ctx)
		if err != nil {
			return err
		}
		switch _, err = client.Unlock.Call(ctx, conn, client.UnlockRequest{Passphrase: passphrase}); {
		case err == nil:
			s.knownPassphrase = passphrase
		case try == tries || s.passphraseSource().file != "":
			return err
		default:
			s.object(err)
		}
	}
	return nil
}

func (s *setup) start(ctx context.Context) error {
	m, err := s.findService(serviceOptions{}, nil)
	if err != nil && !errors.Is(err, service.ErrNoManager) {
		return err
	}
	if m.answers(ctx) {
		s.tell("Done already: it is running.")
		return nil
	}
	if err == nil && m.check(ctx) == nil {
		if done, err := s.offerService(ctx, m); done || err != nil {
			return err
		}
	} else {
		s.tell("agentd cannot have itself started with this computer; `agentd service install` says why.")
	}
	ended, err := service.Detach(m.Service)
	if err != nil {
		return err
	}
	if !m.await(ctx, ended) {
		return fmt.Errorf("the daemon did not start; %s says why", m.Log())
	}
	s.tell("It is now running in the background. After you restart the computer, run this again: %s", s.typed("setup"))
	return nil
}

func (s *setup) offerService(ctx context.Context, m managed) (installed bool, err error) {
	if m.Installed(ctx) { // and perhaps with flags, which installing it again would lose
		s.tell("Its service is installed, but is not running. The log may say why: %s", m.Logs())
		if yes, err := s.confirm("Install the service afresh?", true); !yes {
			return false, err
		}
	} else if yes, err := s.confirm("Start agentd now, and whenever this computer starts?", true); !yes {
		return false, err
	}
	state, err := installService(ctx, m)
	if err != nil {
		s.object(err)
		return false, nil
	}
	s.printService(state)
	return true, nil
}

func (s *setup) runtimes(ctx context.Context) error {
	binary, err := runtimes.Executable()
	if err != nil {
		return err
	}
	found, err := runtimes.Detect(runtimes.Target{Binary: binary, Home: string(s.w)})
	if err != nil {
		return err
	}
	none := true
	for _, p := range found {
		if p.Installed {
			none, err = false, errors.Join(err, s.offerRuntime(ctx, p))
		}
	}
	if none {
		s.tell("There is no Claude Code, OpenClaw, Codex or Gemini CLI here. Run setup again once you have one.\nAny other agent gets its tools from: %s", s.typed("mcp"))
	}
	return err
}

func (s *setup) offerRuntime(ctx context.Context, p runtimes.Presence) error {
	r, err := runtimes.Find(p.Runtime)
	question := "Connect " + r.Title + "? It can then talk to your peers, and be stopped by you or them."
	switch {
	case err != nil:
		return err
	case p.Problem != "":
		return fmt.Errorf("%s cannot be connected: %s", r.Title, p.Problem)
	case p.Current:
		s.tell("Done already: %s is connected.", r.Title)
		return nil
	case p.Hooked:
		question = r.Title + " is connected to another workspace, or another copy of agentd. Connect it to this one instead?"
	}
	if yes, err := s.confirm(question, !p.Hooked); !yes {
		return err
	}
	if err := s.unlock(ctx); err != nil {
		return err
	}
	return s.connectRuntime(ctx, r.Name, runtimes.Options{Thread: "agentd"}, false)
}

func (s *setup) farewell(ctx context.Context) error {
	status, err := call(ctx, s.app, client.GetStatus, client.None{})
	if err != nil {
		return err
	}
	s.tell("\nAll set. To watch and decide in a browser: %s", s.typed("console"))
	if status.Peers == 0 {
		return nil
	}
	s.tell(`
To try it, keep a fact that leaves only when you approve (Tier 3):
    %s
Your peer asks for it, if your relationship allows that:
    %s
You see the request, and approve it by its ID:
    %s
    %s
Your peer reads the answer:
    agentd inbox`, s.typed("vault set passport --tier 3"), shellLine("agentd", "ask", status.Agent, "passport", "--purpose", "Booking our flights"),
		s.typed("tickets"), s.typed("approve ID"))
	return nil
}
