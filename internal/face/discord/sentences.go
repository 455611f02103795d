package discord

import (
	"fmt"
	"time"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
)

// The most of each thing that is shown. Together they fit in one message.
const (
	maxContent = 2000
	maxText    = 1000
	maxSummary = 500
	maxWarning = 200
	maxName    = 70
)

// late is the age past which a line says when it happened.
const late = 2 * time.Minute

// A wording is how an action reads once, and in a burst. It takes who, whom and how many.
type wording struct{ one, many string }

var wordings = map[client.Action]wording{
	client.Wrote:    {"💬 %[1]s wrote to %[2]s", "💬 %[1]s sent %[2]s %[3]s messages"},
	client.Shared:   {"📎 %[1]s shared a detail with %[2]s", "📎 %[1]s shared %[3]s details with %[2]s"},
	client.Answered: {"📎 %[1]s answered a request from %[2]s", "📎 %[1]s answered %[3]s requests from %[2]s"},
	client.Tasked:   {"🛠️ %[1]s handed %[2]s a task", "🛠️ %[1]s handed %[2]s %[3]s tasks"},
	client.Planned: {
		"📅 %[1]s is working out a time with %[2]s",
		"📅 %[1]s sent %[2]s %[3]s notes about finding a time",
	},
	client.Alarmed: {
		"🚨 %[1]s sent %[2]s emergency information",
		"🚨 %[1]s sent %[2]s emergency information %[3]s times",
	},
	client.AskedStop: {"✋ %[1]s asked %[2]s to stop", "✋ %[1]s asked %[2]s to stop %[3]s times"},
	client.WasHalted: {"🛑 %[1]s was halted", "🛑 %[1]s was halted %[3]s times"},
	client.WasPaused: {"⏸️ %[1]s was paused", "⏸️ %[1]s was paused %[3]s times"},
	client.StopEnded: {"▶️ A stop on %[1]s has ended", "▶️ %[3]s stops on %[1]s have ended"},
}

var states = map[protocol.State]string{
	protocol.Queued:    "on its way",
	protocol.Delivered: "delivered",
	protocol.Read:      "read",
	protocol.Cancelled: "not delivered",
}

// whose names the agent too, since a person may have several.
func whose(p client.Party) string {
	return fmt.Sprintf("**%s's agent** (%s)", inert(p.Principal, maxName), inert(p.Agent, maxName))
}

// sentence puts l in words. With dated, it says when that happened.
func sentence(l client.Line, dated bool) string {
	format, state := wordings[l.Action].one, states[l.State]
	if l.Count > 1 {
		format = wordings[l.Action].many
	}
	text := fmt.Sprintf(format, whose(l.From), whose(l.To), numeral.Grouped(l.Count))
	if l.Topic != "" {
		text += " about " + inert(l.Topic, maxName)
	}
	if l.Tier >= protocol.TierAuthorized {
		text += ", in confidence"
	}
	if dated {
		text += " " + moment(l.Time)
	}
	if state != "" && l.Count > 1 {
		text += " · the last is *" + state + "*"
	} else if state != "" {
		text += " · *" + state + "*"
	}
	switch {
	case l.Text == "":
		return text
	case l.Tier == protocol.TierFamily:
		return text + "\n> In short: " + inert(l.Text, maxText)
	default:
		return text + "\n" + quote(l.Text)
	}
}

func quote(text string) string { return "> “" + inert(text, maxText) + "”" }

// moment is shown by Discord in the reader's own time, as "5 minutes ago" or "in 3 days".
func moment(t protocol.Time) string { return fmt.Sprintf("<t:%d:R>", t.Local().Unix()) }

func reminder(r client.Reminder) message {
	m := newMessage(
		fmt.Sprintf(
			"⏰ %s has had something waiting for ten minutes for %s, which is offline. It arrives once that computer is on and connected.",
			whose(r.From),
			whose(r.To),
		),
	)
	if r.Account != "" {
		m.Content, m.Mentions.Users = "<@"+r.Account+"> "+m.Content, []string{r.Account}
	}
	return m
}
