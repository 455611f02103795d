package doctor

import (
	"slices"
	"strings"

	"agentd/client"
	"agentd/internal/edge/config"
	"agentd/safetystop"
)

func daemon(f Findings) Check {
	switch {
	case f.stuck():
		return wrong("The daemon does not answer: %v.", f.Daemon).mend("Read its log, and restart it.")
	case f.Status == nil:
		return down(f)
	case f.Status.State != safetystop.Running:
		return advice("It is running, and the agent is %s.", f.Status.State).
			mend("`agentd status` says why, and `agentd resume` ends that.")
	case f.Status.Version != config.Version():
		return advice("It runs another version than this program, which is %s.", config.Version()).
			mend("To upgrade it, end it and %s.", f.HowToStart)
	case f.Status.Console.Problem != "":
		return advice("It is running, without its console.").mend("`agentd status` says why.")
	default:
		return ok("It has been running since %s.", when(f.Status.Started))
	}
}

func down(f Findings) Check {
	start := sentence(f.HowToStart)
	if f.Marked.Exceeds(safetystop.Running) {
		return advice("It is not running, and the agent is %s.", f.Marked).
			mend("%s. Then `agentd status` says why, and `agentd resume` ends that.", start)
	}
	return advice("It is not running.").mend("%s.", start)
}

func transports(f Findings) Check {
	s := f.Status
	switch {
	case s.NATS.URL != "" && !s.NATS.Connected && s.NATS.Problem == "":
		return advice("It is still connecting to %s.", s.NATS.URL).mend("Check again in a moment.")
	case s.NATS.URL != "" && !s.NATS.Connected:
		return wrong("%s is not connected: %s.", s.NATS.URL, s.NATS.Problem).
			mend("See that the server is up and lets this agent in. For a hub, `agentd hub join` takes a new code.")
	case s.NATS.URL == "" && len(s.Addresses) == 0:
		return wrong("No peer can be reached.").
			mend("Run the daemon without --no-p2p, or join a hub with `agentd hub join`.")
	case s.Undelivered > 0 && s.Online < s.Peers && !s.NATS.Mailbox:
		return advice("Messages are waiting (%d), and %d of %d peers are online.", s.Undelivered, s.Online, s.Peers).
			mend("`agentd peers` says who is away. With a hub, the two of you need not be online together.")
	default:
		return ok("%d of %d peers are online.", s.Online, s.Peers)
	}
}

func discord(f Findings) Check {
	d := f.Status.Discord
	lasting := slices.IndexFunc(d.Problems, func(p client.DiscordProblem) bool { return p.Next().Step != "" })
	remedy := func(p client.DiscordProblem) string {
		return strings.TrimSpace(sentence(p.Explain()) + ". " + f.Word(p.Next()))
	}
	switch {
	case lasting >= 0:
		return wrong("It does not work (%s).", d.Problems[lasting]).mend("%s", remedy(d.Problems[lasting]))
	case len(d.Problems) > 0:
		return advice("It is held up (%s).", d.Problems[0]).mend("%s", remedy(d.Problems[0]))
	case d.Mode == client.DiscordOff:
		return Check{State: client.CheckSkipped, Detail: "It is not set up."}
	default:
		return ok("The %s has met no problem.", d.Mode)
	}
}

func sentence(text string) string {
	first := min(1, len(text))
	return strings.ToUpper(text[:first]) + text[first:]
}
