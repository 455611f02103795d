package discord

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"agentd/client"
	"agentd/internal/edge/socket"
	"agentd/internal/testkit/discordtest"
	"agentd/protocol"
)

func TestTextIsMadeInert(t *testing.T) {
	for text, want := range map[string]string{
		"Dinner at 7, then?":       "Dinner at 7, then?",
		"@everyone <@1> <#2>":      "@\u200beveryone \\<@\u200b1\\> \\<\\#2\\>",
		"**a** `b` ||c|| \\_":      "\\*\\*a\\*\\* \\`b\\` \\|\\|c\\|\\| \\\\\\_",
		"[a](https://example.org)": "\\[a\\](https:\u200b/\u200b/example.org)",
		"a\n# b\r\n> c":            "a \\# b \\> c",
		"a\u202eb\x1b[0m":          "a\ufffdb\ufffd\\[0m",
	} {
		if got := inert(text, maxText); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestTheLongestMessagesFit(t *testing.T) {
	long := strings.Repeat("😀*", 2000)
	p := client.Party{Principal: long, Agent: long}
	line, _ := compose(
		[]client.Line{
			{
				Action: client.Wrote,
				From:   p,
				To:     p,
				Tier:   2,
				Topic:  long,
				Text:   long,
				Mark:   client.Mark{State: protocol.Cancelled},
			},
		},
	)
	for _, m := range []message{line, openTicket(client.Notice{Summary: long, Purpose: long, Expires: 1}), alerts([]client.DirectAlert{{Text: long}, {Text: long}, {Text: long}})} {
		if units(m.Content) > maxContent {
			t.Errorf("%.20q has %d characters", m.Content, units(m.Content))
		}
	}
}

func TestEveryActionHasItsWords(t *testing.T) {
	for action := range wordings {
		for _, count := range []int{1, 2} {
			text := sentence(client.Line{Action: action, Mark: client.Mark{Count: count}}, false)
			if strings.Contains(text, "%!") {
				t.Error(text)
			}
		}
	}
}

func TestBadAccessIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, access := range []client.DiscordAccess{
		{Mode: client.DiscordWebhook, Secret: "https://example.org/api/webhooks/1/hush"},
		{Mode: client.DiscordBot, Secret: "Bot hush", Channel: "1"},
		{Mode: client.DiscordBot, Secret: "hush", Channel: "general"},
		{Mode: client.DiscordBot, Secret: "hush", Channel: "1", Endpoint: "http://example.org"},
		{Mode: "both", Secret: "hush"},
	} {
		if err := Check(access); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v: %v", access, err)
		}
	}
}

// This takes the real clock, because the library is left waiting for a lock.
func TestTheWatchdogOutlivesADeadlockedOpen(t *testing.T) {
	server := discordtest.New()
	defer server.Close()
	server.Drop(discordtest.EarlyAck)
	s, err := newSite(
		client.DiscordAccess{Mode: client.DiscordBot, Secret: discordtest.Token, Endpoint: "http://127.0.0.1"},
		server.Dial,
	)
	if err != nil {
		t.Fatal(err)
	}
	err = (&face{site: s}).connect(t.Context(), 200*time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), "not ready") {
		t.Errorf("got %v", err)
	}
}

func TestACommandOutlivesItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := discordtest.New()
		defer server.Close()
		s, err := newSite(
			client.DiscordAccess{Mode: client.DiscordBot, Secret: discordtest.Token, Endpoint: "http://127.0.0.1"},
			server.Dial,
		)
		if err != nil {
			t.Fatal(err)
		}
		ours, theirs := net.Pipe()
		_ = theirs.Close() // any answer will do, so there is no daemon
		f := &face{daemon: client.NewConn(ours), site: s, log: slog.New(slog.DiscardHandler)}
		defer f.daemon.Close()
		ended := make(chan error, 1)
		go func() { ended <- f.connect(t.Context(), watchdog) }()
		synctest.Wait()

		s.close() // so that the answer has to dial
		defer s.close()
		s.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			server.Drop()
			t.Log("the gateway ended with", <-ended)
			return server.Dial(ctx, network, address)
		}
		if _, err := server.Click("11", "deny:1"); err != nil {
			t.Error(err)
		}
	})
}

func TestResumeNamesTheVersionThatItFound(t *testing.T) {
	ours, theirs := net.Pipe()
	go socket.Serve(t.Context(), theirs, func(_ context.Context, method string, params []byte) (any, error) {
		if method == client.ShowResume.Name {
			return client.Resumable{Stops: []client.Stop{{}}, Version: "before-a-new-halt"}, nil
		}
		if strings.Contains(string(params), "before-a-new-halt") {
			return nil, protocol.Stale.Errorf("it has changed")
		}
		return client.Resumed{State: "running"}, nil
	})
	f := &face{daemon: client.NewConn(ours)}
	defer f.daemon.Close()
	if reply, err := f.resume(t.Context()); err != nil || !strings.HasPrefix(reply, "Nothing was done") {
		t.Errorf("the reply is %q, with the error %v", reply, err)
	}
}
