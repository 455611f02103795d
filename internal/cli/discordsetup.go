package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/internal/face/discord"
)

// discordOptions are the answers that a script gives beforehand. With none, the setup asks for them all.
type discordOptions struct {
	webhookFile, tokenFile, channel, endpoint string
	peers                                     []string
	link                                      linkOptions
}

type linkOptions struct {
	account string
	wait    client.Seconds
}

func (o *linkOptions) flags(command *cobra.Command) {
	command.Flags().StringVar(&o.account, "account", "", "your Discord user `id`, in place of typing a code there")
	command.Flags().Var(durationFlag(&o.wait), "wait", "wait this long for the code to be typed (default 10m)")
}

// setUpDiscord is the whole of `discord setup`, on a connection that is the
// principal's. It talks on standard error, and leaves printing the result to its caller.
func (a *app) setUpDiscord(ctx context.Context, conn *client.Conn, o discordOptions) (d client.Discord, err error) {
	g := newGuide()
	defer g.close()
	r := client.DiscordRequest{BindRequest: client.BindRequest{Peers: o.peers}}
	if r.DiscordAccess, err = g.access(ctx, o); err != nil {
		return d, err
	}
	if r.Peers == nil && g.terminal != nil {
		if r.Peers, err = g.peers(ctx, conn); err != nil {
			return d, err
		}
	}
	status, err := client.GetStatus.Call(ctx, conn, client.None{})
	if err = cmp.Or(err, discord.Check(r.DiscordAccess)); err != nil {
		return d, err
	}
	// What does not work must not replace what may.
	if err := discord.Greet(ctx, r.DiscordAccess, nil, client.Party{Principal: status.Principal, Agent: status.Agent}, ""); err != nil {
		return d, fmt.Errorf("nothing was changed, because no greeting could be posted (%w)", err)
	}
	if d, err = client.SetDiscord.Call(ctx, conn, r); err != nil {
		return d, err
	}
	say("There is a greeting in the channel.")
	if o.link.account != "" || (d.Mode == client.DiscordBot && d.Account == "") {
		return linkDiscord(ctx, conn, o.link)
	}
	return d, nil
}

func linkDiscord(ctx context.Context, conn *client.Conn, o linkOptions) (client.Discord, error) {
	d, err := client.GetDiscord.Call(ctx, conn, client.None{})
	if err != nil {
		return d, err
	}
	r := client.LinkRequest{Account: o.account, Wait: cmp.Or(o.wait, client.In(10*time.Minute))}
	if o.account == "" && d.Mode == client.DiscordBot {
		code := rand.Text()
		r.Code = code[:5] + "-" + code[5:10]
		say("\nTo show which account is yours, type /link in Discord, choose your bot's command, and give it this code:\n\n    %s\n\n"+
			"Whoever gives it can approve for you, so show it to nobody. Waiting...", r.Code)
	}
	return client.LinkDiscord.Call(ctx, conn, r)
}

const (
	webhookSteps = `
In Discord, open the channel's settings, then Integrations, then Webhooks.
Press New Webhook, open it, and press Copy Webhook URL.
Paste it here (it stays hidden): `
	botSteps = `
Open https://discord.com/developers/applications and press New Application. Name it after your agent.
On its Bot page, press Reset Token and copy the token. Each agent needs a bot of its own.
Paste it here (it stays hidden): `
)

func (g guide) access(ctx context.Context, o discordOptions) (access client.DiscordAccess, err error) {
	bot := o.tokenFile != "" || o.channel != ""
	if !bot && o.webhookFile == "" {
		choice, err := g.choose("What would you like to do in Discord?", "--webhook-file or --token-file",
			"Only watch what the agents do (a webhook; about a minute)", "Watch, approve and stop (a bot; about five minutes)")
		if bot = choice == 1; err != nil {
			return access, err
		}
	}
	access = client.DiscordAccess{Mode: client.DiscordWebhook, Channel: o.channel, Endpoint: o.endpoint}
	source, steps := secretSource{"the webhook's address", "--webhook-file", o.webhookFile}, webhookSteps
	if bot {
		access.Mode, source, steps = client.DiscordBot, secretSource{"the bot's token", "--token-file", o.tokenFile}, botSteps
	}
	secret, err := source.read(steps)
	if access.Secret = strings.TrimSpace(secret); err != nil || !bot {
		return access, err
	}
	link, err := discord.InviteLink(ctx, access)
	if err != nil {
		return access, err
	}
	say("\nThis link adds the bot to your server, if it is not there yet:\n\n    %s\n", inert(link))
	if access.Channel == "" {
		access.Channel, err = g.channel(ctx, access)
	}
	return access, err
}

func (g guide) channel(ctx context.Context, access client.DiscordAccess) (string, error) {
	for question := "Press Enter once the bot is in your server."; ; question = "The bot is in no server yet. Open the link, and then press Enter." {
		if _, err := g.ask(question, "--channel"); err != nil {
			return "", err
		}
		channels, err := discord.Channels(ctx, access)
		if err != nil {
			return "", err
		}
		if len(channels) == 0 {
			continue
		}
		names := make([]string, len(channels))
		for i, c := range channels {
			names[i] = fmt.Sprintf("#%s in %s", c.Name, c.Server)
		}
		choice, err := g.choose("Which channel is to show what the agents do?", "--channel", names...)
		if err != nil {
			return "", err
		}
		return channels[choice].ID, nil
	}
}

func (g guide) peers(ctx context.Context, conn *client.Conn) (chosen []string, err error) {
	peers, err := client.Peers.Call(ctx, conn, client.None{})
	if len(peers) > 0 {
		say("\nEveryone in the channel will see what your agent says openly to the peers that you choose.")
	}
	for _, peer := range peers {
		answer, err := g.ask(inert(fmt.Sprintf("Show %s's agent (%s)? [y/N]", peer.Principal, peer.Name)), "--peer")
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(strings.ToLower(answer), "y") {
			chosen = append(chosen, peer.AgentID.String())
		}
	}
	return chosen, err
}
