package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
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

var errGaveUp = errors.New("nothing was pasted, so nothing was changed")

// A discordGuide finds a way into Discord that works, and greets the channel through it.
type discordGuide struct {
	guide
	discordOptions
	self client.Party
}

// setUpDiscord connects a channel, on a connection that is the principal's. It
// talks on standard error, and leaves the account and the result to its caller.
func setUpDiscord(ctx context.Context, conn *client.Conn, o discordOptions) (d client.Discord, err error) {
	status, err := client.GetStatus.Call(ctx, conn, client.None{})
	if err != nil {
		return d, err
	}
	g := discordGuide{newGuide(), o, client.Party{Principal: status.Principal, Agent: status.Agent}}
	defer g.close()
	r := client.DiscordRequest{BindRequest: client.BindRequest{Peers: o.peers}}
	if r.DiscordAccess, err = g.access(ctx); err != nil {
		return d, err
	}
	say("There is a greeting in the channel.")
	if r.Peers == nil && g.terminal != nil {
		if r.Peers, err = g.choosePeers(ctx, conn); err != nil {
			return d, err
		}
	}
	return client.SetDiscord.Call(ctx, conn, r)
}

func unlinked(d client.Discord) bool { return d.Mode == client.DiscordBot && d.Account == "" }

func linkDiscord(ctx context.Context, conn *client.Conn, o linkOptions) (client.Discord, error) {
	d, err := client.GetDiscord.Call(ctx, conn, client.None{})
	if err != nil {
		return d, err
	}
	r := client.LinkRequest{Account: o.account, Wait: cmp.Or(o.wait, client.In(10*time.Minute))}
	if o.account == "" && d.Mode == client.DiscordBot {
		code := rand.Text()
		r.Code = code[:5] + "-" + code[5:10]
		say(
			"\nTo show which account is yours, type /link in Discord, choose your bot's command, and give it this code:\n\n    %s\n\n"+
				"Whoever gives it can approve for you, so show it to nobody.\nWaiting. To leave this for later, press Ctrl-C.",
			r.Code,
		)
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

func (g discordGuide) access(ctx context.Context) (access client.DiscordAccess, err error) {
	bot := g.tokenFile != "" || g.channel != ""
	if !bot && g.webhookFile == "" {
		choice, err := g.choose(
			"What would you like to do in Discord?",
			"--webhook-file or --token-file",
			"Only watch what the agents do (a webhook; about a minute)",
			"Watch, approve and stop (a bot; about five minutes)",
		)
		bot = choice == 1
		if err != nil {
			return access, err
		}
	}
	if bot {
		return g.bot(ctx)
	}
	access = client.DiscordAccess{Mode: client.DiscordWebhook, Endpoint: g.endpoint}
	err = insistOnSecret(
		secretSource{"the webhook's address", "--webhook-file", g.webhookFile},
		webhookSteps,
		func(address string) error {
			access.Secret = address
			return g.greet(ctx, access)
		},
	)
	return access, err
}

func (g discordGuide) bot(ctx context.Context) (client.DiscordAccess, error) {
	access := client.DiscordAccess{Mode: client.DiscordBot, Channel: g.channel, Endpoint: g.endpoint}
	var link string
	err := insistOnSecret(
		secretSource{"the bot's token", "--token-file", g.tokenFile},
		botSteps,
		func(token string) (err error) {
			access.Secret = token
			link, err = discord.InviteLink(ctx, access)
			return discord.Cause(err)
		},
	)
	if err != nil {
		return access, err
	}
	say("\nThis link adds the bot to your server, if it is not there yet:\n\n    %s\n", inert(link))
	if access.Channel != "" {
		return access, g.greet(ctx, access)
	}
	for question := "Press Enter once the bot is in your server."; ; question = "Let the bot view that channel and write there, or choose another. Press Enter to go on." {
		if access.Channel, err = g.chooseChannel(ctx, access, question); err != nil {
			return access, err
		}
		if err = g.greet(ctx, access); err == nil {
			return access, nil
		}
		object(err)
	}
}

// insistOnSecret asks again until try accepts a secret that is pasted, since nobody can see a slip in it.
func insistOnSecret(source secretSource, prompt string, try func(string) error) error {
	for ; ; prompt = "Paste it again, or press Enter to give up: " {
		secret, err := source.read(prompt)
		if secret = strings.TrimSpace(secret); err != nil || secret == "" {
			return cmp.Or(err, errGaveUp)
		}
		if err = try(secret); err == nil || source.file != "" {
			return err
		}
		object(err)
	}
}

// greet comes before anything is stored, since what does not work must not replace what may.
func (g discordGuide) greet(ctx context.Context, access client.DiscordAccess) error {
	if err := discord.Check(access); err != nil {
		return err
	}
	if err := discord.Greet(ctx, access, nil, g.self, ""); err != nil {
		return fmt.Errorf("no greeting could be posted, so nothing was changed: %w", discord.Cause(err))
	}
	return nil
}

func (g guide) chooseChannel(ctx context.Context, access client.DiscordAccess, question string) (string, error) {
	for ; ; question = "The bot is in no server yet. Open the link, and then press Enter." {
		if _, err := g.ask(question, "--channel"); err != nil {
			return "", err
		}
		channels, err := discord.Channels(ctx, access)
		if err != nil {
			return "", discord.Cause(err)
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

func (g guide) choosePeers(ctx context.Context, conn *client.Conn) (chosen []string, err error) {
	peers, err := client.Peers.Call(ctx, conn, client.None{})
	if len(peers) > 0 {
		say("\nEveryone in the channel will see what your agent says openly to the peers that you choose.")
	}
	for _, peer := range peers {
		question := inert(fmt.Sprintf("Show %s's agent (%s)?", peer.Principal, peer.Name))
		if yes, err := g.confirm(question, false); err != nil {
			return nil, err
		} else if yes {
			chosen = append(chosen, peer.AgentID.String())
		}
	}
	return chosen, err
}
