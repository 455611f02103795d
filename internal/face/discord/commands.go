package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/protocol"
	"agentd/safetystop"
)

var commands = []discordgo.ApplicationCommand{
	{Name: "status", Description: "See how your agent is doing"},
	{Name: "halt", Description: "Stop this agent until its person resumes it"},
	{Name: "pause", Description: "Stop this agent for a while", Options: []*discordgo.ApplicationCommandOption{{
		Name: "minutes", Description: "How long; 15 if left out", Type: discordgo.ApplicationCommandOptionInteger,
		MinValue: new(1.0), MaxValue: safetystop.MaxPeerPause.Minutes(),
	}}},
	{Name: "resume", Description: "Let your agent carry on"},
	{Name: "link", Description: "Show that this account is yours", Options: []*discordgo.ApplicationCommandOption{
		{
			Name:        "code",
			Description: "The code that agentd gave you",
			Type:        discordgo.ApplicationCommandOptionString,
			Required:    true,
		},
	}},
}

// register makes the commands global, since only those work in direct messages.
func (s *site) register(ctx context.Context) error {
	application, err := s.application(ctx)
	if err != nil {
		return err
	}
	return (&caller{site: s}).do(
		ctx,
		http.MethodPut,
		discordgo.EndpointApplicationGlobalCommands(application.ID),
		commands,
		nil,
	)
}

// option returns the command's one option, or the zero T.
func option[T any](data discordgo.ApplicationCommandInteractionData) (value T) {
	if len(data.Options) > 0 && data.Options[0] != nil {
		value, _ = data.Options[0].Value.(T)
	}
	return value
}

func (f *face) command(
	ctx context.Context,
	account string,
	who client.Who,
	data discordgo.ApplicationCommandInteractionData,
) (string, error) {
	switch {
	case data.Name == "link":
		_, err := client.MirrorClaim.Call(
			ctx,
			f.daemon,
			client.LinkRequest{Account: account, Code: option[string](data)},
		)
		return "This account is linked. Whatever needs your decision comes to you by direct message, and `/halt` stops your agent at any time.", err
	case data.Name == "halt":
		return f.stop(ctx, who, safetystop.Halted, 0)
	case data.Name == "pause":
		length := cmp.Or(client.Seconds(60*option[float64](data)).Duration(), safetystop.DefaultPause)
		return f.stop(ctx, who, safetystop.Paused, length)
	case data.Name == "resume" && who.Principal:
		return f.resume(ctx)
	case data.Name == "status" && who.Principal:
		return f.status(ctx)
	default:
		return notYours, nil
	}
}

func (f *face) stop(ctx context.Context, who client.Who, state safetystop.State, length time.Duration) (string, error) {
	if !who.Peer.IsZero() {
		return f.stopFor(ctx, client.StopForRequest{Peer: who.Peer, State: state, For: client.In(length)})
	}
	if !who.Principal {
		return "Nothing was done: this account belongs neither to this agent's person nor to anyone it is paired with.", nil
	}
	r := client.StopRequest{Note: "Its principal asked through Discord."}
	if state == safetystop.Halted {
		_, err := client.Halt.Call(ctx, f.daemon, r)
		return "🛑 Your agent is halted. It stays so until you use `/resume`.", err
	}
	_, err := client.Pause.Call(ctx, f.daemon, client.PauseRequest{StopRequest: r, For: client.In(length)})
	if s, _ := client.GetStatus.Call(ctx, f.daemon, client.None{}); s.State == safetystop.Halted {
		return "🛑 Your agent is already halted, and stays so until you use `/resume`.", nil
	}
	return fmt.Sprintf("⏸️ Your agent is paused for %.0f min. `/resume` ends that sooner.", length.Minutes()), err
}

func (f *face) stopFor(ctx context.Context, r client.StopForRequest) (string, error) {
	granted, err := client.StopFor.Call(ctx, f.daemon, r)
	switch granted.State {
	case safetystop.Halted:
		return "🛑 Their agent is halted. Only they can resume it.", err
	case safetystop.Paused:
		text := "⏸️ Their agent is paused, and that ends " + moment(granted.Until) + "."
		if r.State == safetystop.Halted {
			text += " You may only pause it, so they have been asked about a halt."
		}
		return text, err
	default:
		return "Nothing was done: they do not let you stop their agent. They have been told that you asked.", err
	}
}

// resume acts on the stops and the queue as the command found them, so a stop that overtakes it holds.
func (f *face) resume(ctx context.Context) (string, error) {
	shown, err := client.ShowResume.Call(ctx, f.daemon, client.None{})
	if err != nil || len(shown.Stops) == 0 {
		return "Your agent was not stopped.", err
	}
	resumed, err := client.Resume.Decide(ctx, f.daemon, shown.Version, client.ResumeRequest{})
	switch {
	case protocol.CodeOf(err) == protocol.Stale:
		return "Nothing was done: what stops your agent, or what waits to leave, changed just now. " +
			"Look with `/status`, and use `/resume` again.", nil
	case resumed.State != safetystop.Running:
		return "Your agent was stopped again just now. Use `/resume` once more to end that too.", err
	case resumed.Leaving > 0:
		leaving := numeral.Grouped(resumed.Leaving)
		return "▶️ Your agent is running again. Messages that were waiting, and now leave: " + leaving + ".", err
	default:
		return "▶️ Your agent is running again.", err
	}
}

// status gives only counts. A stop's note and an alert's text are not for Discord.
func (f *face) status(ctx context.Context) (string, error) {
	s, err := client.GetStatus.Call(ctx, f.daemon, client.None{})
	text := fmt.Sprintf("%s is **%s**.", whose(client.Party{Principal: s.Principal, Agent: s.Agent}), s.State)
	if s.State == safetystop.Paused {
		text += " That ends " + moment(s.Until) + "."
	}
	text += fmt.Sprintf(
		"\nWaiting for your decision: %d\nMessages that it has yet to read: %s\nMessages on their way: %s\nPeers online: %d of %d",
		s.Tickets,
		numeral.Grouped(s.Unread),
		numeral.Grouped(s.Undelivered),
		s.Online,
		s.Peers,
	)
	for _, problem := range s.Discord.Problems {
		text += "\n⚠️ Trouble: " + problem.Explain() + "." + nextSentences[problem.Next().Step]
	}
	return text, err
}
