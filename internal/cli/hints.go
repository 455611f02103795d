package cli

import (
	"fmt"
	"strings"

	"agentd/client"
	"agentd/internal/edge/child"
	"agentd/protocol"
)

// commands has each step as a clause with its command. %s stands for the subject.
var commands = map[protocol.Step]string{
	protocol.MakeWorkspace:     "make one with `agentd init`, or name another with --home",
	protocol.StartDaemon:       "start it with `agentd run`",
	protocol.StartIsolated:     "start it with `agentd isolate`",
	protocol.AskItsUser:        "have its own user start it",
	protocol.EndDaemon:         "end it with `agentd shutdown`",
	protocol.StartHub:          "start it with `agentd hub run`, or name its directory with --home",
	protocol.JoinHub:           "join that first, with `agentd hub join`",
	protocol.SeeStatus:         "see `agentd status`",
	protocol.VerifyLog:         "run `agentd audit verify`",
	protocol.RecoverPassphrase: "if it is lost, set a new one with `agentd passphrase --recover`",
	protocol.ExportPrincipal:   "make one with `agentd principal export`",
	protocol.Resume:            "only the principal can end it, with `agentd resume`",
	protocol.RefillBudget:      "read `agentd log`; `agentd budget reset` refills it now",
	protocol.UseHook:           "use the `agentd gate` hook, or WSL",
	protocol.PairWithSomeone:   "pair with `agentd invite` and `agentd join`",
	protocol.AwaitPairing:      "they do so with `agentd pair`",
	protocol.SeePeers:          "see `agentd peers`",
	protocol.SeeRegistry:       "`agentd registry` shows them to both of you",
	protocol.SeeFacts:          "`agentd vault list` shows them",
	protocol.SeeTickets:        "`agentd tickets` lists the open ones",
	protocol.SeeCases:          "`agentd conflict list` shows them",
	protocol.SeeTasks:          "`agentd task list` shows them",
	protocol.SeeMandates:       "`agentd mandate list` shows them",
	protocol.SeeCalendars:      "`agentd calendar list` shows them",
	protocol.SeeWakes:          "`agentd wake` lists them",
	protocol.AddCalendar:       "they can run `agentd calendar add`",
	protocol.SetUpDiscord:      "begin with `agentd discord setup`",
	protocol.LinkDiscord:       "get another with `agentd discord link`",
	protocol.RedoDiscord:       "set Discord up again with `agentd discord setup`",
	protocol.TestDiscord:       "then check with `agentd discord test`",
	protocol.RunDoctor:         "run `agentd doctor`",
	protocol.Isolate:           "run `agentd isolate`",
	protocol.ReadTicket:        "read it with `agentd tickets show %.8s`",
	protocol.AcknowledgeTicket: "say that you have read it with `agentd approve %.8s`",
	protocol.GiveTopic:         "give it one with `agentd vault tier %s 2 --topic TOPIC`",
	protocol.GrantFact:         "the principal can grant one peer one Tier 2 fact, with `agentd vault grant %s PEER`",
	protocol.GrantToPeer:       "to give it one Tier 2 fact as things stand, use `agentd vault grant NAME %s`",
	protocol.ChangePeer:        "the principal can change that with `agentd peer set %s KEY=VALUE`",
	protocol.NameContact:       "name a contact with `agentd peer set PEER emergency=CONDITION`",
	protocol.LowerFacts:        "for that, approve it with --lower-to %s",
	protocol.ForgetValues:      "if that is no real secret, first run `agentd vault forget %s`",
}

// clause puts h in words, or returns "" if there is no hint.
func clause(h protocol.Hint) string {
	if h.Subject == "" {
		return commands[h.Step]
	}
	return fmt.Sprintf(commands[h.Step], child.ShellLine(h.Subject))
}

// sentence is [clause] for a line of its own.
func sentence(h protocol.Hint) string {
	text := clause(h)
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// describeGap says what a gap is, and what to do about it.
func describeGap(gap client.Gap) string {
	return strings.TrimSpace(gap.Detail + " " + gap.Advice(sentence))
}

// explain returns err's text, and then its next step.
func explain(err error) string {
	text, next := err.Error(), protocol.HintOf(err)
	switch {
	case clause(next) == "":
		return text
	case strings.Contains(text, "\n"): // what follows the cause is a sentence of ours
		return text + "\n" + sentence(next)
	case strings.HasSuffix(text, "."):
		return text + " " + sentence(next)
	default:
		return text + "; " + clause(next)
	}
}
