package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/internal/edge/service"
)

// start puts the daemon behind a wall if it can, and otherwise runs it as the person.
func (s *setup) start(ctx context.Context) error {
	isolated, err := s.offerIsolation(ctx)
	if err != nil || isolated {
		return err
	}
	return s.startAsPerson(ctx)
}

// isDefault reports whether no workspace was named.
func (s *setup) isDefault() bool { return s.home == "" && os.Getenv("AGENTD_HOME") == "" }

func (s *setup) offerIsolation(ctx context.Context) (isolated bool, err error) {
	own, stands := config.OwnWall()
	switch {
	case stands && s.w != own.Shared(): // a second workspace of this user's
		return false, nil
	case stands || s.w.Check() != nil: // which is then the one that was kept
		return true, s.raiseWall(ctx)
	}
	if err := canIsolate(ctx); err != nil {
		say("agentd cannot have an OS user of its own here: %v.", err)
		return false, nil
	}
	say("agentd is safest under an OS user of its own, where your AI agent cannot read your keys.")
	for question := "Set that up? It takes this computer's administrator password, once."; ; question = "Try again?" {
		if yes, err := s.confirm(question, true); !yes {
			return false, err
		}
		err := s.raiseWall(ctx)
		if err == nil || own.Stands() {
			return true, err
		}
		object(err)
	}
}

func (s *setup) raiseWall(ctx context.Context) error {
	status, err := s.isolateWorkspace(ctx, nil)
	if err != nil {
		return err
	}
	say(
		"It is running under an OS user of its own, and starts with this computer.\n%s",
		status.Protection.Keys.Summary(),
	)
	if status.Protection.Keys == client.KeysReadable {
		say("! %s", describeGap(status.Protection.KeyGap()))
	}
	s.w, err = s.workspace()
	return err
}

func (s *setup) startAsPerson(ctx context.Context) error {
	m, err := s.findService(serviceOptions{}, nil)
	if err != nil && !errors.Is(err, service.ErrNoManager) {
		return err
	}
	if m.answers(ctx) {
		say("Done already: it is running. To end it: %s", s.typed("shutdown"))
		return nil
	}
	if err == nil && m.check(ctx) == nil {
		if done, err := s.offerService(ctx, m); done || err != nil {
			return err
		}
	} else {
		say("On this computer agentd cannot start by itself (`agentd service install` says why).")
	}
	ended, err := service.Detach(m.Service)
	if err != nil {
		return err
	}
	if !m.await(ctx, ended) {
		return fmt.Errorf("the daemon did not start; %s says why", m.Log())
	}
	say(
		"It is now running in the background. After you restart the computer, run this again: %s\nTo end it: %s",
		s.typed("setup"),
		s.typed("shutdown"),
	)
	return nil
}

func (s *setup) offerService(ctx context.Context, m managed) (installed bool, err error) {
	if m.Installed(ctx) { // and perhaps with flags, which installing it again would lose
		say("Its service is installed, but is not running. The log may say why: %s", m.Logs())
		if yes, err := s.confirm("Install the service afresh?", true); !yes {
			return false, err
		}
	} else if yes, err := s.confirm("Start agentd now, and whenever this computer starts?", true); !yes {
		return false, err
	}
	state, err := installService(ctx, m)
	if err != nil {
		object(err)
		return false, nil
	}
	s.printService(state)
	return true, s.out.flush()
}
