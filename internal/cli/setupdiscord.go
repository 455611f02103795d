package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"

	"agentd/client"
)

func (s *setup) discord(ctx context.Context) error {
	d, err := call(ctx, s.app, client.GetDiscord, client.None{})
	switch {
	case err != nil:
	case d.Mode == client.DiscordOff:
		err = s.offerDiscord(ctx)
	case unlinked(d):
		s.describeChannel(d)
		err = s.offerLink(ctx)
	default:
		say("Done already: %s", strings.Join(describeDiscord(d), "\n"))
		s.describeChannel(d)
	}
	return err
}

// agree asks question and, on a yes, returns a connection that is the principal's.
func (s *setup) agree(ctx context.Context, question string, usual bool) (*client.Conn, error) {
	if yes, err := s.confirm(question, usual); !yes {
		return nil, err
	}
	if err := s.unlock(ctx); err != nil {
		return nil, err
	}
	return s.dialAs(ctx, client.Principal)
}

func (s *setup) offerDiscord(ctx context.Context) error {
	conn, err := s.agree(ctx, "Would you like to watch your agent, and approve its requests, in Discord?", false)
	if conn == nil || err != nil {
		return err
	}
	d, err := setUpDiscord(ctx, conn, discordOptions{endpoint: s.discordEndpoint})
	if errors.Is(err, errGaveUp) {
		say("Discord stays off. Run setup again whenever you want it.")
		return nil
	} else if err != nil {
		return err
	}
	s.describeChannel(d)
	if unlinked(d) {
		return s.link(ctx, conn)
	}
	return nil
}

// describeChannel matters most after a later pairing, since a new peer is not shown.
func (s *setup) describeChannel(d client.Discord) {
	say(
		"The channel shows %s. To change that: %s",
		cmp.Or(inert(strings.Join(d.Peers, ", ")), "no peer yet"),
		s.typed("discord peers NAME..."),
	)
}

func (s *setup) offerLink(ctx context.Context) error {
	conn, err := s.agree(ctx, "Your bot does not know yet which Discord account is yours. Tell it now?", true)
	if conn == nil || err != nil {
		return err
	}
	return s.link(ctx, conn)
}

// link ends with a direct message, since closed ones would otherwise lose every request unseen.
func (s *setup) link(ctx context.Context, conn *client.Conn) error {
	waiting, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	_, err := linkDiscord(waiting, conn, linkOptions{})
	if waiting.Err() != nil {
		say("\nUntil your account is linked, you cannot approve in Discord. To link it: %s", s.typed("discord link"))
		return s.hangUp() // which withdraws the code
	}
	stop()
	if err != nil {
		return err
	}
	say("Your account is linked.")
	if _, err = client.TestDiscord.Call(ctx, conn, client.None{}); err == nil {
		say("The bot has sent you a direct message. Requests will reach you there.")
	}
	return err
}
