package discord

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"agentd/client"
)

// A message is the body of every post, edit and reply. The library's own types
// lack the nonce, and would let the list of mentions be forgotten.
type message struct {
	Content      string                           `json:"content"`
	Mentions     discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Flags        discordgo.MessageFlags           `json:"flags"`
	Components   []discordgo.MessageComponent     `json:"components"`
	Nonce        string                           `json:"nonce,omitempty"`
	EnforceNonce bool                             `json:"enforce_nonce,omitempty"`
}

// newMessage returns one that pings nobody, previews nothing and has no buttons.
func newMessage(content string) message {
	return message{
		Content: content, Flags: discordgo.MessageFlagsSuppressEmbeds, Components: []discordgo.MessageComponent{},
		Mentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
	}
}

// once has Discord drop a repeat of m, as after an answer that was lost.
// Subject is whatever sets it apart from another with the same words.
func (m message) once(subject ...any) message {
	sum := sha256.Sum256(fmt.Appendln([]byte(m.Content), subject...))
	m.Nonce, m.EnforceNonce = hex.EncodeToString(sum[:12]), true
	return m
}

// An object is anything in Discord, of which only the id and name matter here.
type object struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// post returns the id of the new message.
func (c *caller) post(ctx context.Context, channel string, m message) (string, error) {
	address := discordgo.EndpointChannelMessages(channel)
	if c.Mode == client.DiscordWebhook { // which has no nonce, and says nothing of a failure unless asked to wait
		address, m.Nonce, m.EnforceNonce = c.webhook+"?wait=true", "", false
	}
	var posted object
	err := c.do(ctx, http.MethodPost, address, m, &posted)
	return posted.ID, err
}

func (c *caller) edit(ctx context.Context, channel, id string, m message) error {
	address := discordgo.EndpointChannelMessage(channel, id)
	if c.Mode == client.DiscordWebhook {
		address = c.webhook + "/messages/" + id
	}
	return c.do(ctx, http.MethodPatch, address, m, nil)
}

// directChannel returns the channel of the bot's direct messages with account.
func (s *site) directChannel(ctx context.Context, account string) (string, error) {
	var channel object
	err := (&caller{site: s}).do(ctx, http.MethodPost, discordgo.EndpointUserChannels("@me"), struct {
		Recipient string `json:"recipient_id"`
	}{account}, &channel)
	return channel.ID, err
}
