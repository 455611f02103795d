package discord

import (
	"context"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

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
		text = "Nothing was done: " + inert(err.Error(), maxText) + "." + nextSentences[protocol.HintOf(err).Step]
	}
	reply := newMessage(text)
	reply.Flags |= discordgo.MessageFlagsEphemeral
	err = (&caller{site: f.site}).do(
		ctx,
		http.MethodPost,
		discordgo.EndpointInteractionResponse(i.ID, i.Token),
		struct {
			Type discordgo.InteractionResponseType `json:"type"`
			Data message                           `json:"data"`
		}{discordgo.InteractionResponseChannelMessageWithSource, reply},
		nil,
	)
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
			return f.click(ctx, i, data.CustomID)
		}
	}
	return notYours, nil
}

// click leaves the ticket's own message to be edited as it is after any decision.
func (f *face) click(ctx context.Context, i *discordgo.Interaction, button string) (string, error) {
	verb, about, _ := strings.Cut(button, ":")
	ticket, version, _ := strings.Cut(about, ":")
	text, err := f.decide(ctx, verb, ticket, client.Version(version))
	if protocol.CodeOf(err) != protocol.Stale {
		return text, err
	}
	// The daemon posts a ticket again once it has no message for it.
	var told client.Told
	if err := told.Ticket.UnmarshalText([]byte(ticket)); err != nil {
		return "", err
	}
	if _, err := client.MirrorTold.Call(ctx, f.daemon, told); err != nil {
		return "", err
	}
	if i.Message != nil {
		outdated := newMessage("↩️ **This has changed.** A later message has it as it stands.")
		if err := (&caller{site: f.site}).edit(ctx, i.ChannelID, i.Message.ID, outdated); err != nil {
			f.log.Warn("cannot take the buttons off an outdated ticket in Discord", "error", err)
		}
	}
	return "Nothing was done, because this has changed since it was posted. I am sending it to you again.", nil
}

func (f *face) decide(ctx context.Context, verb, ticket string, shown client.Version) (string, error) {
	switch verb {
	case approve:
		r := client.ApproveRequest{ID: ticket, Wait: client.In(time.Second)} // Discord waits three for the answer
		decided, err := client.Approve.Decide(ctx, f.daemon, shown, r)
		switch {
		case decided.Kind == client.EmergencyTicket:
			return "Thank you. The other person is told that you have read it.", err
		case decided.Message.State == protocol.Held, decided.Unsent():
			return "Approved, but it was not sent, because something has changed since. The console says what.", err
		default:
			return strings.TrimSpace("Approved. " + inert(decided.Warning, maxWarning)), err
		}
	case deny:
		_, err := client.Deny.Decide(ctx, f.daemon, shown, client.TicketRequest{ID: ticket})
		return "Denied.", err
	default:
		return "Nothing was done: that button is not one of mine.", nil
	}
}
