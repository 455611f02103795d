package daemon_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/internal/testkit/discordtest"
	"agentd/protocol"
	"agentd/safetystop"
)

const (
	standIn                                   = "http://127.0.0.1"
	aliceAccount, bobAccount, strangerAccount = "11", "22", "33"
	// aWhile is enough for the face to catch up.
	aWhile = 20 * time.Second
)

var (
	botAccess = client.DiscordAccess{
		Mode:     client.DiscordBot,
		Secret:   discordtest.Token,
		Channel:  discordtest.Channel,
		Endpoint: standIn,
	}
	hookAccess = client.DiscordAccess{
		Mode:     client.DiscordWebhook,
		Secret:   standIn + discordtest.Webhook,
		Endpoint: standIn,
	}
)

// A chat is a world as Discord sees it.
type chat struct{ *World }

func runChat(t *testing.T, test func(c chat)) {
	t.Parallel()
	Run(t, 0, func(w *World) {
		test(chat{w})
		Equal(w, "the offences", w.Discord.Offences(), nil)
	})
}

func (c chat) setUp(n *Node, access client.DiscordAccess, account string, peers ...string) {
	Do(
		n,
		client.SetDiscord,
		client.DiscordRequest{DiscordAccess: access, BindRequest: client.BindRequest{Peers: peers}},
	)
	if account != "" {
		Do(n, client.LinkDiscord, client.LinkRequest{Account: account})
	}
	c.Settle(aWhile)
}

func (c chat) text(channel string) (all string) {
	c.Settle(aWhile)
	for _, m := range c.Discord.Messages(channel) {
		all += m.Content + "\n"
	}
	return all
}

func (c chat) lastDirect() discordtest.Message {
	c.Settle(aWhile)
	all := c.Discord.Messages(discordtest.Direct(aliceAccount))
	return all[len(all)-1]
}

func (c chat) holds(text string, wanted ...string) {
	c.T.Helper()
	for _, words := range wanted {
		if strings.Count(text, words) != 1 {
			c.T.Fatalf("%q should be once in:\n%s", words, text)
		}
	}
}

func (c chat) command(account, name, reply string, option ...any) {
	c.T.Helper()
	text, err := c.Discord.Command(account, name, option...)
	c.Check(err)
	c.holds(text, reply)
}

func (c chat) click(account, button, reply string) {
	c.T.Helper()
	text, err := c.Discord.Click(account, button)
	c.Check(err)
	c.holds(text, reply)
}

func TestDiscordApprovesByButtonAfterARestart(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		alice.Keep("passport", "X4471902", 3, "")
		c.setUp(alice, botAccess, "", "bob")
		principal := alice.Principal()
		linked := make(chan error, 1)
		go func() {
			_, err := client.LinkDiscord.Call(
				c.T.Context(),
				principal,
				client.LinkRequest{Code: "ABCDE-FGHIJ", Wait: 60},
			)
			linked <- err
		}()
		c.Settle(time.Second)
		c.command(strangerAccount, "link", "wrong", "ABCDE-FGHIK")
		c.command(aliceAccount, "link", "is linked", "abcde fghij")
		c.Check(<-linked)
		c.command(strangerAccount, "link", "used", "ABCDE-FGHIJ")

		bob.Ask(alice, "passport")
		ticket := c.lastDirect()
		c.holds(ticket.Content, `asks for "passport"`, "to fill in a form")
		alice.Stop()
		alice.Start()
		c.Settle(time.Second)
		c.click(strangerAccount, ticket.Buttons[0], "Nothing was done")
		Equal(c.World, "what bob has", bob.Given(), nil)
		c.click(aliceAccount, ticket.Buttons[0], "Approved")
		c.click(aliceAccount, ticket.Buttons[1], "closed")
		ticket = c.lastDirect()
		c.holds(ticket.Content, "Approved")
		Equal(c.World, "the buttons left", ticket.Buttons, nil)
		Equal(c.World, "what bob has", bob.Given(), []string{"X4471902"})
		c.holds(c.text(discordtest.Channel), "answered a request", "in confidence", "delivered")
		c.holds(fmt.Sprint(alice.Entries()), "under the principal's delegation")
		for range 2 { // what a replaced key has signed stays good
			Do(alice, client.Rotate, client.None{})
			alice.Stop()
			alice.Start()
			c.Settle(time.Minute)
			bob.Ask(alice, "passport")
			c.click(aliceAccount, c.lastDirect().Buttons[0], "Approved")
		}
		Do(alice, client.Verify, client.None{})
		_, findings := alice.Bundle()
		Equal(c.World, "checks that failed", findings.Failed(), nil)
		Equal(c.World, "acts under the delegation", findings.Delegated, 3)

		bob.Ask(alice, "passport")
		ticket = c.lastDirect()
		alice.Stop()
		time.Sleep(protocol.TicketLife)
		alice.Start()
		c.Settle(time.Second)
		c.click(aliceAccount, ticket.Buttons[0], "expired")
	})
}

func TestDiscordCannotApproveWhatItHasNotSeen(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		alice.Set(bob, "free-text=review")
		c.setUp(alice, botAccess, aliceAccount, "bob")
		held := alice.Write(bob, "held words")
		ticket := c.lastDirect()
		c.holds(ticket.Content, "use the console")
		Equal(c.World, "the buttons", len(ticket.Buttons), 1)
		c.holds(ticket.Buttons[0], "deny:"+held.ID.String())
		c.click(aliceAccount, "approve:"+held.ID.String(), "has to be read")
		c.click(aliceAccount, ticket.Buttons[0], "Denied")
		Equal(c.World, "Discord has the text", bytes.Contains(c.Discord.Heard(), []byte("held words")), false)
		_, err := client.MirrorFeed.Call(c.T.Context(), alice.Principal(), client.FeedRequest{})
		c.Fails(err, protocol.Refused, "only the daemon itself")
	})
}

func TestDiscordAcknowledgesAnEmergency(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		alice.Keep("allergy", "penicillin", 4, "", "medical")
		c.setUp(alice, botAccess, aliceAccount, "bob")
		Do(bob, client.Claim, alice.Emergency("medical"))
		c.click(aliceAccount, c.lastDirect().Buttons[0], "Thank you")
		c.holds(c.text(discordtest.Channel), "emergency information")
		Equal(c.World, "bob knows that alice has read it", reports(bob)[0].PeerAcknowledged, true)
		Equal(c.World, "Discord has the reason", bytes.Contains(c.Discord.Heard(), []byte("accident")), false)
	})
}

func TestDiscordStopsWhateverTheMirrorIsDoing(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		c.setUp(alice, botAccess, aliceAccount, "bob")
		c.setUp(bob, hookAccess, bobAccount, "alice")
		c.Discord.Fail(slices.Repeat([]discordtest.Fault{{Status: http.StatusServiceUnavailable}}, 1000)...)
		alice.Deliver(bob, "stuck")
		c.Settle(aWhile)
		for _, step := range []struct {
			setting, account, command, reply string
			state                            safetystop.State
		}{
			{"", strangerAccount, "halt", "Nothing was done", safetystop.Running},
			{"", aliceAccount, "halt", "is halted", safetystop.Halted},
			{"", bobAccount, "resume", "Nothing was done", safetystop.Halted},
			{"", aliceAccount, "status", "**halted**", safetystop.Halted},
			{"", aliceAccount, "resume", "running again", safetystop.Running},
			{"", aliceAccount, "pause", "15 min", safetystop.Paused},
			{"", bobAccount, "halt", "is halted", safetystop.Halted},
			{"", aliceAccount, "resume", "running again", safetystop.Running},
			{"stop=none", bobAccount, "pause", "do not let you", safetystop.Running},
			{"stop=pause", bobAccount, "halt", "may only pause", safetystop.Paused},
		} {
			if step.setting != "" {
				alice.Set(bob, step.setting)
			}
			c.command(step.account, step.command, step.reply)
			Equal(c.World, "after "+step.command, alice.Status().State, step.state)
		}
		Do(alice, client.Verify, client.None{})
	})
}

func TestDiscordMissesNothingThroughFaults(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		c.setUp(alice, botAccess, aliceAccount, "bob")
		c.Discord.Fail(
			discordtest.Fault{Status: 429},
			discordtest.Fault{Status: 500},
			discordtest.Fault{Status: 502, Taken: true},
			discordtest.Fault{Status: 429},
		)
		c.Discord.Drop(discordtest.Silent)
		var texts []string
		for i := range 30 {
			texts = append(texts, fmt.Sprintf("note %d.", i))
			alice.Deliver(bob, texts[i])
		}
		c.Settle(10 * time.Second)
		Equal(
			c.World,
			"it says that it is disconnected",
			slices.Contains(alice.Status().Discord.Problems, client.DiscordNoGateway),
			true,
		)
		c.Settle(2 * time.Minute)
		c.command(aliceAccount, "status", "running")

		c.Discord.Fail(discordtest.Fault{Status: 503}, discordtest.Fault{Status: 503})
		alice.Deliver(bob, "before the restart")
		c.Settle(time.Second)
		alice.Stop()
		alice.Start()
		c.holds(c.text(discordtest.Channel), append(texts, "before the restart")...)
		Equal(c.World, "the problems", len(alice.Status().Discord.Problems), 0)
	})
}

func TestDiscordNamesAProblemAndMakesNoStorm(t *testing.T) {
	for problem, access := range map[client.DiscordProblem]client.DiscordAccess{
		client.DiscordBadToken:  {Mode: client.DiscordBot, Secret: "revoked", Channel: discordtest.Channel, Endpoint: standIn},
		client.DiscordNoChannel: {Mode: client.DiscordBot, Secret: discordtest.Token, Channel: "101", Endpoint: standIn},
		client.DiscordNoWebhook: {Mode: client.DiscordWebhook, Secret: standIn + "/api/webhooks/200/revoked", Endpoint: standIn},
	} {
		t.Run(string(problem), func(t *testing.T) {
			runChat(t, func(c chat) {
				alice, bob := c.Couple()
				c.setUp(alice, access, "", "bob")
				alice.Deliver(bob, "kept for later")
				c.Settle(time.Hour)
				Equal(c.World, "the problems", alice.Status().Discord.Problems, []client.DiscordProblem{problem})
				if n := c.Discord.Requests(); n > 20 ||
					strings.Contains(alice.Logs()+string(alice.Copy()), access.Secret) {
					t.Errorf("it made %d requests in an hour, or gave away its secret", n)
				}
				c.setUp(alice, hookAccess, "", "bob")
				c.holds(c.text(discordtest.Channel), "kept for later")
			})
		})
	}
}

func TestDiscordShowsEachTierAsFarAsItMay(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		carol := c.Add("carol")
		c.Pair(alice, "spouse", carol, "spouse")
		alice.Keep("salary", "hush 81250", 2, "finance")
		c.setUp(alice, hookAccess, "", "bob")
		send := func(from, to *Node, text string, o client.SendOptions) protocol.MessageID {
			defer c.Settle(time.Second)
			return Do(from, client.Send, client.SendRequest{Peer: to.Name, Text: text, SendOptions: o}).ID
		}
		alice.Deliver(carol, "hush")
		private := send(alice, bob, "hush", client.SendOptions{Private: true})
		send(
			alice,
			bob,
			"hush",
			client.SendOptions{ReplyTo: send(bob, alice, "hush", client.SendOptions{ReplyTo: private})},
		)
		bob.Ask(alice, "hush")
		alice.Ask(bob, "hush")
		Equal(c.World, "the channel", c.text(discordtest.Channel), "")

		first := alice.Deliver(bob, "Dinner at seven?")
		send(alice, bob, "hush", client.SendOptions{Tier: 2, Topic: "finance", Summary: "The bills are paid."})
		alice.Deliver(bob, "It is hush 81250")
		AsPrincipal(alice, client.Send, client.SendRequest{Peer: "bob", Text: "hush"})
		bob.Deliver(alice, "hush")
		c.holds(
			c.text(discordtest.Channel),
			"*delivered*\n> “Dinner at seven?”",
			"about finance",
			"The bills are paid.",
			"(bob) wrote to",
		)
		for _, item := range bob.Inbox() {
			bob.Ack(item.ID)
		}
		c.holds(c.text(discordtest.Channel), "*read*\n> “Dinner at seven?”")
		Equal(c.World, "its state", alice.State(first), protocol.Read)
		Equal(c.World, "Discord has heard too much", bytes.Contains(c.Discord.Heard(), []byte("hush")), false)

		c.setUp(bob, hookAccess, "", "alice")
		bob.Deliver(alice, "Seven is good.")
		Equal(c.World, "the lines about bob", strings.Count(c.text(discordtest.Channel), "(bob) wrote to"), 2)
	})
}

func TestDiscordCollapsesABurstAndRemindsOnce(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		alice.Unbudgeted()
		c.setUp(alice, hookAccess, "", "bob")
		c.setUp(bob, hookAccess, bobAccount, "alice")
		bob.Stop()
		Do(alice, client.SendBatch, client.BatchRequest{Peer: "bob", Texts: slices.Repeat([]string{"again"}, 1200)})
		c.Settle(9 * time.Minute)
		c.holds(c.text(discordtest.Channel), "\n", "1,200 messages", "on its way")
		c.Settle(2 * time.Minute)
		alice.Send(bob, "one more")
		c.Settle(15 * time.Minute)
		c.holds(c.text(discordtest.Channel), "<@"+bobAccount+">")
		Equal(c.World, "who is pinged", c.Discord.Messages(discordtest.Channel)[1].Pings, []string{bobAccount})
	})
}

func TestDiscordForgetsAnAccountThatWasReplacedOrTurnedOff(t *testing.T) {
	runChat(t, func(c chat) {
		alice, _ := c.Couple()
		c.setUp(alice, botAccess, strangerAccount)
		Do(alice, client.LinkDiscord, client.LinkRequest{Account: aliceAccount})
		c.Settle(aWhile)
		c.command(aliceAccount, "pause", "5 min", 5)
		c.command(strangerAccount, "resume", "Nothing was done")
		c.command(aliceAccount, "halt", "halted")
		c.command(aliceAccount, "pause", "already halted")

		Do(alice, client.RemoveDiscord, client.None{})
		c.Settle(aWhile)
		requests := c.Discord.Requests()
		c.Settle(time.Hour)
		Equal(c.World, "the requests since it was turned off", c.Discord.Requests(), requests)
		c.setUp(alice, botAccess, "")
		c.command(aliceAccount, "halt", "Nothing was done")
	})
}

func TestDiscordApprovesOnlyAQuestionThatItShowsWhole(t *testing.T) {
	runChat(t, func(c chat) {
		alice, _ := c.Couple()
		alice.Keep("salary", "hush 81250", 2, "finance")
		c.setUp(alice, botAccess, aliceAccount)
		for action, buttons := range map[string]int{
			"book a table":                                       2,
			"tell the bank that it is hush 81250":                1,
			strings.Repeat("tidy up, ", 80) + "and sell the car": 1,
		} {
			Do(alice, client.Consult, client.ConsultRequest{Action: action})
			ticket := c.lastDirect()
			Equal(c.World, "the buttons under "+ticket.Content, len(ticket.Buttons), buttons)
			c.click(aliceAccount, ticket.Buttons[buttons-1], "Denied")
		}
		c.Settle(aWhile)
		Equal(c.World, "Discord has the value", bytes.Contains(c.Discord.Heard(), []byte("81250")), false)
	})
}

func TestDiscordShowsAPeerOnlyFromWhenItWasNamed(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		c.setUp(alice, hookAccess, "")
		alice.Deliver(bob, "hush")
		Do(alice, client.BindDiscord, client.BindRequest{Peers: []string{"bob"}})
		alice.Deliver(bob, "in the open")
		c.holds(c.text(discordtest.Channel), "wrote to", "in the open")
	})
}

func TestARollbackRevivesNoDiscordAccount(t *testing.T) {
	runChat(t, func(c chat) {
		alice, bob := c.Couple()
		c.setUp(alice, botAccess, aliceAccount)
		earlier := alice.Copy()
		Do(alice, client.RemoveDiscord, client.None{})
		alice.Deliver(bob, "forgotten")
		c.Settle(time.Hour)
		alice.PutBack(earlier)
		c.Settle(time.Minute)
		c.command(aliceAccount, "resume", "Nothing was done")
		Equal(c.World, "alice", alice.Status().State, safetystop.Halted)
	})
}
