package console

import (
	"net/url"
	"strings"

	"agentd/client"
	"agentd/protocol"
)

// A link is a next step that can be taken on one of the console's pages.
type link struct{ Label, Page string }

// links has no entry for a step that takes a terminal.
var links = map[protocol.Step]link{
	protocol.Resume:            {"See why, and resume", "resume"},
	protocol.RefillBudget:      {"See the budget", "safety"},
	protocol.VerifyLog:         {"Open the log", "log"},
	protocol.PairWithSomeone:   {"Pair with someone", "peers"},
	protocol.SeePeers:          {"See your peers", "peers"},
	protocol.SeeFacts:          {"See your facts", "vault"},
	protocol.GiveTopic:         {"See your facts", "vault"},
	protocol.GrantFact:         {"Open the fact", "fact?name="},
	protocol.GrantToPeer:       {"Grant them a single fact", "vault"},
	protocol.ChangePeer:        {"Open the peer's settings", "peer?id="},
	protocol.NameContact:       {"Choose an emergency contact", "peers"},
	protocol.SeeTickets:        {"See the open tickets", "tickets"},
	protocol.SeeCalendars:      {"See your calendars", "calendar"},
	protocol.AddCalendar:       {"Add a calendar", "calendar"},
	protocol.ReadTicket:        {"Open the ticket", "ticket?id="},
	protocol.AcknowledgeTicket: {"Open the ticket", "ticket?id="},
}

// atTerminal has the steps that close a gap in the agent's protection, all of which take a terminal.
var atTerminal = map[protocol.Step]string{
	protocol.RunDoctor: "In a terminal, run “agentd doctor”.",
	protocol.Isolate:   "In a terminal, run “agentd isolate”.",
}

// advice says what to do about a gap.
func advice(gap client.Gap) string {
	return gap.Advice(func(h protocol.Hint) string { return atTerminal[h.Step] })
}

// nextLink returns the link for err's next step, or nil if it has none.
func nextLink(err error) *link { return linkFor(protocol.HintOf(err)) }

func linkFor(h protocol.Hint) *link {
	l, ok := links[h.Step]
	if !ok {
		return nil
	}
	if strings.HasSuffix(l.Page, "=") {
		l.Page += url.QueryEscape(h.Subject)
	}
	return &l
}
