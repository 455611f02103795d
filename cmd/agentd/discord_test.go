//go:build unix

package main

import (
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentd/internal/testkit/discordtest"
)

// TestDiscordCommands runs its transcript against the stand-in, on loopback.
func TestDiscordCommands(t *testing.T) {
	t.Parallel()
	const account = "11"
	discord := discordtest.New()
	server := httptest.NewServer(discord)
	t.Cleanup(func() { // the transcript is a parallel subtest, and has ended by now
		discord.Close()
		server.Close()
		channel, direct := discord.Messages(discordtest.Channel), discord.Messages(discordtest.Direct(account))
		if len(channel) != 3 || len(direct) != 1 || discord.Offences() != nil {
			t.Errorf(
				"want a greeting for each setup and two for the test, but got %v and %v, with the offences %q",
				channel,
				direct,
				discord.Offences(),
			)
		}
	})
	runScripts(t, testscript.Params{Dir: "testdata/discord", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "DISCORD="+server.URL, "WEBHOOK="+discordtest.Webhook,
			"TOKEN="+discordtest.Token, "CHANNEL="+discordtest.Channel, "ACCOUNT="+account)
		return setUpScript(env)
	}})
}
