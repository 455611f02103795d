package cli

import (
	"context"
	"errors"
	"fmt"

	"agentd/internal/service"
)

func (s *setup) start(ctx context.Context) error {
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
	say("It is now running in the background. After you restart the computer, run this again: %s\nTo end it: %s", s.typed("setup"), s.typed("shutdown"))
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
