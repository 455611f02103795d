package discord

import (
	"context"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/bwmarrin/discordgo"

	"agentd/client"
	"agentd/protocol"
)

const notYours = "Nothing was done: only this agent's own person can do that."

// interact acts first and answers after, so a stop holds even if Discord takes no reply.
func (f *face) interact(ctx context.Context, i *discordgo.Interaction) {
	defer func() {
		if recover() != nil { // the library would let it end the daemon
			f.log.Error("a Discord handler panicked", "stack", string(debug.Stack()))
		}
	}()
	text, err := f.act(ctx, i)
	if err != nil {
		text = "Nothing was done: " + inert(err.Error(), maxText) + "."
	}
	reply := newMessage(text)
	reply.Flags |= discordgo.MessageFlagsEphemeral
	err = (&caller{site: f.site}).do(ctx, http.MethodPost, discordgo.EndpointInteractionResponse(i.ID, i.Token), struct {
		Type discordgo.InteractionResponseType `json:"type"`
		Data message                           `json:"data"`
	}{discordgo.InteractionResponseChannelMessageWithSource, reply}, nil)
	if err != nil {
		f.log.Warn("cannot answer in Discord", "error", err)
	}
}

// author returns the account behind i, which is in one place in a server and in another in private.
func author(i *discordgo.Interaction) string {
	switch {
	case i.Member != nil && i.Member.User != nil:
		return i.Member.User.ID
	case i.User != nil:
		return i.User.ID
	default:
		return ""
	}
}

func (f *face) act(ctx context.Context, i *discordgo.Interaction) (string, error) {
	who, err := client.MirrorWho.Call(ctx, f.daemon, client.AccountRequest{Account: author(i)})
	if err != nil {
		return "", err
	}
	switch data := i.Data.(type) {
	case discordgo.ApplicationCommandInteractionData:
		return f.command(ctx, author(i), who, data)
	case discordgo.MessageComponentInteractionData:
		if who.Principal {
			return f.click(ctx, data.CustomID)
		}
	}
	return notYours, nil
}

// click leaves the ticket's own message to be edited as it is after any decision.
func (f *face) click(ctx context.Context, button string) (string, error) {
	switch verb, ticket, _ := strings.Cut(button, ":"); verb {
	case approve:
		decided, err := client.Approve.Call(ctx, f.daemon, client.ApproveRequest{ID: ticket})
		switch {
		case decided.Kind == client.EmergencyTicket:
			return "Thank you. The other person is told that you have read it.", err
		case decided.Message.State == protocol.Held, decided.Message.State == protocol.Rejected:
			return "Approved, but it was not sent, because something has changed since. The console says what.", err
		default:
			return "Approved.", err
		}
	case deny:
		_, err := client.Deny.Call(ctx, f.daemon, client.TicketRequest{ID: ticket})
		return "Denied.", err
	default:
		return "Nothing was done: that button is not one of mine.", nil
	}
}
