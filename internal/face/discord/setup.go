package discord

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"agentd/client"
)

// permissions are all that the bot asks of a server.
const permissions = discordgo.PermissionViewChannel | discordgo.PermissionSendMessages

func (s *site) application(ctx context.Context) (application object, err error) {
	err = (&caller{site: s}).do(ctx, http.MethodGet, discordgo.EndpointOAuth2Application("@me"), nil, &application)
	return application, err
}

// InviteLink checks a bot's token, and returns the link that adds the bot to a server.
func InviteLink(ctx context.Context, access client.DiscordAccess) (string, error) {
	s, err := newSite(access, nil)
	if err != nil {
		return "", err
	}
	defer s.close()
	application, err := s.application(ctx)
	const link = "%s/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d"
	return fmt.Sprintf(link, s.endpoint, application.ID, permissions), err
}

// A Channel is a text channel in one of a bot's servers.
type Channel struct{ ID, Name, Server string }

// Channels lists those that a bot might post in.
func Channels(ctx context.Context, access client.DiscordAccess) (list []Channel, err error) {
	s, err := newSite(access, nil)
	if err != nil {
		return nil, err
	}
	defer s.close()
	c := &caller{site: s}
	var servers []object
	if err := c.do(ctx, http.MethodGet, discordgo.EndpointUserGuilds("@me"), nil, &servers); err != nil {
		return nil, err
	}
	for _, server := range servers {
		var channels []struct {
			object
			Type discordgo.ChannelType `json:"type"`
		}
		if err := c.do(ctx, http.MethodGet, discordgo.EndpointGuildChannels(server.ID), nil, &channels); err != nil {
			return nil, err
		}
		for _, channel := range channels {
			if channel.Type == discordgo.ChannelTypeGuildText {
				list = append(list, Channel{channel.ID, channel.Name, server.Name})
			}
		}
	}
	return list, nil
}

// Greet posts to the channel and, if it has a bot and an account, to that account. It tries once.
func Greet(ctx context.Context, access client.DiscordAccess, dial Dial, self client.Party, account string) error {
	s, err := newSite(access, dial)
	if err != nil {
		return err
	}
	defer s.close()
	_, err = (&caller{site: s}).post(ctx, s.Channel, newMessage("👋 This channel shows what "+whose(self)+" is doing."))
	if err != nil || s.Mode != client.DiscordBot || account == "" {
		return err
	}
	channel, err := s.directChannel(ctx, account)
	if err == nil {
		_, err = (&caller{site: s}).post(
			ctx,
			channel,
			newMessage("👋 This is where "+whose(self)+" asks for your decisions."),
		)
	}
	return err
}

// Cause returns err without its advice, which is for a Discord that has been set up already.
func Cause(err error) error {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		return err
	}
	return errors.New(f.problem.Cause())
}
