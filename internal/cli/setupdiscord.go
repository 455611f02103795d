package cli

import "context"

// offerDiscord is the one place where setup calls Discord's guided set-up.
func (s *setup) offerDiscord(context.Context) error {
	s.tell("This version of agentd has no Discord.")
	return nil
}
