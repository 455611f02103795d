package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
)

func (a *app) discord() *cobra.Command {
	return family(
		"discord",
		"Watch your agent, approve and stop it from Discord",
		a.discordSetup(),
		a.discordLink(),
		a.discordPeers(),
		&cobra.Command{
			Use:     "test",
			Short:   "Post a greeting, and try again whatever had failed",
			Example: examples("discord test"),
			Args:    cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(ctx, a, client.TestDiscord, client.None{}, func(d client.Discord) {
					if d.Mode == client.DiscordBot && d.Account != "" {
						a.out.line(
							"Discord works: look for a greeting in the channel, and another in your direct messages.",
						)
					} else {
						a.out.line("Discord works: look for a greeting in the channel.")
					}
				})
			}),
		},
		&cobra.Command{
			Use:     "status",
			Short:   "Show how Discord is set up, and what is wrong",
			Example: examples("discord status"),
			Args:    cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(ctx, a, client.GetDiscord, client.None{}, a.printDiscord)
			}),
		},
		&cobra.Command{
			Use:     "off",
			Short:   "Stop using Discord, and forget its token and your account",
			Example: examples("discord off"),
			Args:    cobra.NoArgs,
			RunE: a.do(func(ctx context.Context, _ []string) error {
				return show(ctx, a, client.RemoveDiscord, client.None{}, a.printDiscord)
			}),
		},
	)
}

func (a *app) discordSetup() *cobra.Command {
	var o discordOptions
	command := &cobra.Command{
		Use:   "setup",
		Short: "Connect a channel, through a webhook or a bot",
		Long: "Connect a channel. A webhook only shows what the agents do. A bot also brings you tickets and alerts,\n" +
			"and takes /status, /halt, /pause and /resume. On a terminal this asks for whatever the flags leave out.",
		Example: examples(
			"discord setup",
			"discord setup --webhook-file address --peer bob",
			"discord setup --token-file token --channel 1234567890 --peer bob",
		),
		Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			conn, err := a.dialAs(ctx, client.Principal)
			if err != nil {
				return err
			}
			d, err := setUpDiscord(ctx, conn, o)
			if err == nil && (unlinked(d) || o.link.account != "") {
				d, err = linkDiscord(ctx, conn, o.link)
			}
			if err != nil {
				return err
			}
			return a.out.result(d, func() { a.printDiscord(d) })
		}),
	}
	flags := command.Flags()
	flags.StringVar(&o.webhookFile, "webhook-file", "", "the `file` with the webhook's address")
	flags.StringVar(&o.tokenFile, "token-file", "", "the `file` with the bot's token")
	flags.StringVar(&o.channel, "channel", "", "the `id` of the bot's channel")
	flags.StringArrayVar(&o.peers, "peer", nil, "a `peer` that appears in the channel; repeat it for more")
	flags.StringVar(&o.endpoint, "endpoint", "", "an `address` that stands in for https://discord.com")
	o.link.flags(command)
	command.MarkFlagsMutuallyExclusive("webhook-file", "token-file")
	command.MarkFlagsMutuallyExclusive("webhook-file", "channel")
	return command
}

func (a *app) discordLink() *cobra.Command {
	var o linkOptions
	command := &cobra.Command{
		Use:     "link",
		Short:   "Say which Discord account is yours",
		Example: examples("discord link", "discord link --account 1234567890"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			conn, err := a.dialAs(ctx, client.Principal)
			if err != nil {
				return err
			}
			d, err := linkDiscord(ctx, conn, o)
			if err != nil {
				return err
			}
			return a.out.result(d, func() { a.printDiscord(d) })
		}),
	}
	o.flags(command)
	return command
}

func (a *app) discordPeers() *cobra.Command {
	var none bool
	command := &cobra.Command{
		Use:     "peers PEER...",
		Short:   "Name all the peers that appear in the channel",
		Example: examples("discord peers bob carol", "discord peers --none"),
		Args: func(_ *cobra.Command, args []string) error {
			if none == (len(args) > 0) {
				return errors.New("name every peer that is to appear, or give --none")
			}
			return nil
		},
		ValidArgsFunction: a.completePeer(),
		RunE: a.do(func(ctx context.Context, args []string) error {
			return show(ctx, a, client.BindDiscord, client.BindRequest{Peers: args}, a.printDiscord)
		}),
	}
	command.Flags().BoolVar(&none, "none", false, "show no peer")
	return command
}

func (a *app) printDiscord(d client.Discord) {
	if d.Mode == client.DiscordOff {
		a.out.line("Discord is off. `agentd discord setup` turns it on.")
		return
	}
	rows := listed("Discord", describeDiscord(d))
	if d.Mode == client.DiscordBot {
		rows = append(rows, []string{"Channel", d.Channel})
	}
	rows = append(rows,
		[]string{"Peers shown", cmp.Or(strings.Join(d.Peers, ", "), "none; name them with `agentd discord peers`")},
		[]string{"Your account", cmp.Or(d.Account, "not linked; see `agentd discord link --help`")})
	if d.Endpoint != "" {
		rows = append(rows, []string{"Endpoint", d.Endpoint})
	}
	a.out.table(rows...)
}

// describeDiscord returns a line for the mode, and one for each problem.
func describeDiscord(d client.Discord) []string {
	lines := []string{"through a " + string(d.Mode)}
	if d.Listening {
		lines[0] += ", which is listening"
	}
	for _, problem := range d.Problems {
		lines = append(lines, "! "+explain(problem.Err()))
	}
	return lines
}
