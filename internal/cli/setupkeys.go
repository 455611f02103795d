package cli

import (
	"context"
	"strings"

	"agentd/client"
	"agentd/internal/daemon"
	"agentd/internal/edge/config"
	"agentd/internal/edge/wall"
	"agentd/protocol"
)

func (s *setup) keys(context.Context) error {
	if s.w.Check() == nil {
		say("Done already: they are in %s.", s.w)
		return nil
	}
	if own, _ := config.OwnWall(); s.w.IsShared() || (s.isDefault() && wall.Kept(own).Stands()) {
		say("Done already: they belong to the daemon's own OS user.")
		return nil
	}
	if err := daemon.CheckVacant(s.w); err != nil {
		return err
	}
	name, err := s.insist(
		"What is your first name? The people you pair with will see it:",
		"",
		func(name string) error { return protocol.CheckName("name", name) },
	)
	if err != nil {
		return err
	}
	usual := strings.ToLower(strings.Fields(name)[0]) + "-agent"
	agent, err := s.insist(
		"What shall your agent be called? Press Enter for "+usual+":",
		usual,
		func(name string) error { return protocol.CheckName("name", name) },
	)
	if err != nil {
		return err
	}
	say(
		"\nA passphrase shows that it is you who decides, and not your agent. A few unrelated words work well.\nNothing appears while you type it.",
	)
	p, err := s.newPrincipal(initOptions{principal: name})
	for protocol.CodeOf(err) == protocol.Invalid && s.passphraseSource().file == "" {
		object(err)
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
	if err := s.out.flush(); err != nil {
		return err
	}
	_, err = s.guide.ask("Press Enter once you have written it down.", "")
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
			object(err)
		}
	}
	return nil
}
