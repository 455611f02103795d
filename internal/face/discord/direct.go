package discord

import (
	"context"
	"fmt"
	"strings"

	"github.com/bwmarrin/discordgo"

	"agentd/client"
	"agentd/protocol"
)

// A button's id is one of these, then the ticket's id and its version, each after a colon.
const approve, deny = "approve", "deny"

var endings = map[string]string{
	"approved": "✅ **Approved.**",
	"denied":   "🚫 **Denied.**",
	"expired":  "⌛ **Expired**, with nothing sent.",
	"void":     "↩️ **Withdrawn**, because what it was about has changed.",
}

// direct sends the principal their tickets and alerts until ctx ends.
func (f *face) direct(ctx context.Context) {
	c := &caller{site: f.site, pace: pace}
	var account, channel string
	for ; ctx.Err() == nil; c.rest(ctx) {
		d := call(ctx, f, client.PartDirect, client.MirrorDirect, longPoll)
		if len(d.Tickets)+len(d.Alerts) == 0 {
			continue
		}
		if d.Account != account {
			account = d.Account
			f.persist(ctx, client.PartDirect, func() (err error) {
				channel, err = f.site.directChannel(ctx, account)
				return err
			})
		}
		if len(d.Alerts) > 0 {
			f.send(ctx, c, client.PartDirect, channel, alerts(d.Alerts).once(d.Next))
			call(ctx, f, client.PartDirect, client.MirrorTold, client.Told{Next: d.Next})
		}
		if len(d.Tickets) > 0 { // one a turn, since the others may be closed meanwhile
			f.notify(ctx, c, channel, d.Tickets[0])
		}
	}
}

func (f *face) notify(ctx context.Context, c *caller, channel string, n client.Notice) {
	told := client.Told{Ticket: n.ID}
	if n.Ending == "" {
		told.Post = f.send(ctx, c, client.PartDirect, channel, openTicket(n).once(n.ID, n.Version))
	} else {
		f.amend(ctx, c, client.PartDirect, channel, n.Post, closedTicket(n))
	}
	call(ctx, f, client.PartDirect, client.MirrorTold, told)
}

// nextSentences has the steps that someone in Discord can take, each to follow another sentence.
var nextSentences = map[protocol.Step]string{
	protocol.Resume:       " The resume command ends it.",
	protocol.RefillBudget: " You can read its log, and refill the budget, in the console.",
	protocol.RedoDiscord:  " Then set Discord up again, at your computer.",
	protocol.ReadTicket:   " You can read it in the console.",
}

func alerts(all []client.DirectAlert) message {
	lines := make([]string, len(all))
	for i, alert := range all {
		lines[i] = "⚠️ " + inert(alert.Text, maxSummary) + nextSentences[alert.Next.Step]
	}
	return newMessage(strings.Join(lines, "\n"))
}

func about(n client.Notice) string {
	if n.Purpose == "" {
		return inert(n.Summary, maxSummary)
	}
	return inert(n.Summary, maxSummary) + " The reason given, which nobody has checked:\n" + quote(n.Purpose)
}

func openTicket(n client.Notice) message {
	button := func(verb, label string, style discordgo.ButtonStyle) discordgo.MessageComponent {
		return discordgo.Button{Label: label, Style: style, CustomID: fmt.Sprintf("%s:%s:%s", verb, n.ID, n.Version)}
	}
	m, buttons := newMessage("🔔 "+about(n)), []discordgo.MessageComponent{button(deny, "Deny", discordgo.DangerButton)}
	switch {
	case n.Report:
		m.Content = "🚨 " + about(n) + "\nThis has already happened. Please talk to the other person."
		buttons[0] = button(approve, "I have read this", discordgo.PrimaryButton)
	case n.Approvable && whole(n.Summary, maxSummary): // nobody approves what they could not read to its end
		buttons = append([]discordgo.MessageComponent{button(approve, "Approve", discordgo.SuccessButton)}, buttons...)
	default:
		m.Content += fmt.Sprintf(
			"\nDiscord does not show all that it says. To read it and approve, use the console or `agentd tickets show %.8s`.",
			n.ID,
		)
	}
	if n.Warning != "" {
		m.Content += "\n⚠️ " + inert(n.Warning, maxWarning)
	}
	if n.Expires != 0 {
		m.Content += "\nIt expires " + moment(n.Expires) + "."
	}
	m.Components = append(m.Components, discordgo.ActionsRow{Components: buttons})
	return m
}

func closedTicket(n client.Notice) message {
	if n.Report {
		return newMessage("✅ **Read.** " + about(n))
	}
	return newMessage(endings[n.Ending] + " " + about(n))
}
