package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/handshake"
	"agentd/internal/edge/child"
	"agentd/internal/edge/transport/mailbox"
	"agentd/protocol"
	"agentd/tiers"
)

// checkCode accepts an invite or a hub's code.
func checkCode(code string) error {
	_, notHub := mailbox.ParseCode(code)
	if notHub == nil || strings.Contains(strings.ToLower(code), "agenthub") {
		return notHub
	}
	_, err := handshake.ParseInvite(code)
	return err
}

// pairing goes on after a hub's code, since a hub pairs nobody.
func (s *setup) pairing(ctx context.Context) error {
	for code := s.code; ; code = "" {
		peers, err := call(ctx, s.app, client.Peers, client.None{})
		if err == nil && code == "" {
			code, err = s.offerPairing(ctx, peers)
		}
		if err != nil || code == "" {
			return err
		}
		hub, notHub := mailbox.ParseCode(code)
		if notHub != nil {
			return s.useInvite(ctx, code, peers)
		}
		if err := s.useHubCode(ctx, code, hub.Addresses); err != nil {
			return err
		}
	}
}

// offerPairing returns a code if the person has one, and otherwise does all that they want.
func (s *setup) offerPairing(ctx context.Context, peers []client.Peer) (code string, err error) {
	for _, p := range peers {
		say("Done already: you are paired with %s (%s).", p.Principal, p.Name)
	}
	if len(peers) > 0 {
		if yes, err := s.confirm("Pair with someone else?", false); !yes {
			return "", err
		}
	}
	choice, err := s.choose(
		"Two agents can talk once one person has invited the other.",
		"",
		"Invite someone",
		"Use a code that I was sent",
		"Not now",
	)
	switch {
	case err != nil || choice == 2:
		return "", err
	case choice == 0:
		return "", s.inviteSomeone(ctx, peers)
	default:
		return s.readCode()
	}
}

// readCode reads on until the code is whole, since a chat may have wrapped it.
func (s *setup) readCode() (code string, err error) {
	for question := "Paste the code, or press Enter to skip this:"; ; question = "That is not a whole code yet. Paste the rest, or press Enter to start again:" {
		line, err := s.guide.ask(question, "")
		switch {
		case err != nil || line+code == "":
			return "", err
		case line == "":
			object(checkCode(code))
			return s.readCode()
		}
		if code += strings.ToValidUTF8(line, "") + "\n"; checkCode(code) == nil {
			return code, nil
		}
	}
}

func (s *setup) useHubCode(ctx context.Context, code string, addresses []string) error {
	status, err := call(ctx, s.app, client.GetStatus, client.None{})
	if err != nil {
		return err
	}
	if n := status.NATS; n.Hub && n.Connected &&
		slices.ContainsFunc(addresses, func(a string) bool { return strings.Contains(n.URL, a) }) {
		say("Done already: you are a member of this hub.")
		return nil
	}
	if err := s.unlock(ctx); err != nil {
		return err
	}
	if _, err = call(ctx, s.app, client.JoinHub, client.HubRequest{Code: code}); err == nil {
		say("You have joined the hub, which keeps your mail while this computer is off.")
	}
	return err
}

func (s *setup) useInvite(ctx context.Context, code string, peers []client.Peer) error {
	invite, err := handshake.ParseInvite(code)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(peers, func(p client.Peer) bool { return p.AgentID == invite.Agent }); i >= 0 {
		say("Done already: you are paired with %s (%s), who made this code.", peers[i].Principal, peers[i].Name)
		return nil
	}
	template, err := s.relationship(ctx, "What is the person who sent the code to you?")
	if err != nil {
		return err
	}
	say("Reaching their computer...")
	peer, err := call(ctx, s.app, client.Join, client.JoinRequest{Code: code, Template: template})
	if err == nil {
		s.paired(peer)
	}
	return err
}

func (s *setup) inviteSomeone(ctx context.Context, before []client.Peer) error {
	template, err := s.relationship(ctx, "What is this person to you?")
	if err != nil {
		return err
	}
	i, err := call(ctx, s.app, client.Invite, client.InviteRequest{Template: template})
	if err != nil {
		return err
	}
	say(
		"\nSend them this line, over a channel that you trust, to run on their computer.\nIt works once, until %s.\n\nagentd setup %s\n",
		when(i.Expires),
		i.Code,
	)
	if i.LocalOnly {
		say(
			"You must both be on the same network. For another house, you both join a hub first: see `agentd hub --help`.",
		)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	say("Waiting for them. To go on without waiting, press Ctrl-C; the code will still work.")
	peer, err := s.awaitPeer(ctx, before, i.Expires)
	if ctx.Err() != nil {
		say("\nOnce they have used it, compare safety numbers: %s", s.typed("peer show NAME"))
		return nil
	} else if err == nil {
		s.paired(peer)
	}
	return err
}

func (s *setup) awaitPeer(ctx context.Context, before []client.Peer, expires protocol.Time) (client.Peer, error) {
	conn, err := s.dial(ctx)
	for ; err == nil && protocol.At(time.Now()) < expires; time.Sleep(250 * time.Millisecond) {
		var peers []client.Peer
		peers, err = client.Peers.Call(ctx, conn, client.None{})
		for _, peer := range peers {
			same := func(p client.Peer) bool { return p.AgentID == peer.AgentID && p.Paired == peer.Paired }
			if !slices.ContainsFunc(before, same) {
				return peer, nil
			}
		}
	}
	return client.Peer{}, cmp.Or(err, errors.New("nobody used the code in time"))
}

// relationship asks for a template, and for the passphrase that it takes to use one.
func (s *setup) relationship(ctx context.Context, question string) (template string, err error) {
	preferences, err := call(ctx, s.app, client.GetPreferences, client.None{})
	if err != nil {
		return "", err
	}
	var choices []string
	for _, t := range preferences.Templates {
		choices = append(choices, fmt.Sprintf("%-16s  %s", t.Name, whatTheyGet(t)))
	}
	choice, err := s.choose(question+"\nThat decides which of your facts their agent can get.", "", choices...)
	if err != nil {
		return "", err
	}
	return preferences.Templates[choice].Name, s.unlock(ctx)
}

func whatTheyGet(t tiers.Template) string {
	gets := strings.Join(append([]string{"public facts"}, t.Topics...), ", ")
	if t.Tier3 == tiers.Ask {
		return gets + "; more if you approve"
	}
	return gets + " only"
}

func (s *setup) paired(p client.Peer) {
	say("\nPaired with %s, the agent of %s. Your safety number is\n\n    %s\n", p.Name, p.Principal, p.SafetyNumber)
	say(
		"%s sees one too. Read it to each other, and if it differs: %s",
		p.Principal,
		s.typed(child.ShellLine("peer", "remove", p.Name)),
	)
}
