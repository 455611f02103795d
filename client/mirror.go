package client

import (
	"agentd/protocol"
	"agentd/safetystop"
)

// The operations of the face that speaks to Discord. All that they return is fit to post.
var (
	MirrorFeed = op[FeedRequest, Feed]("mirror.feed", Delegate,
		"Wait for what the channel has yet to be told.", delegable, readOnly)
	MirrorPosted = op[Posted, None]("mirror.posted", Delegate,
		"Record that the channel has been told.", delegable)
	MirrorDirect = op[FeedRequest, Direct]("mirror.direct", Delegate,
		"Wait for what the principal has yet to be told.", delegable, readOnly)
	MirrorTold = op[Told, None]("mirror.told", Delegate,
		"Record that the principal has been told.", delegable)
	MirrorWho = op[AccountRequest, Who]("mirror.who", Delegate,
		"Say whose a Discord account is.", delegable, readOnly)
	MirrorClaim = op[LinkRequest, None]("mirror.claim", Delegate,
		"Link the account that gives the code for which the principal is waiting.", delegable)
	MirrorHealth = op[Health, None]("mirror.health", Delegate,
		"Report how one part of the face is doing.", delegable)
	StopFor = op[StopForRequest, safetystop.Standing]("stop.for", Delegate,
		"Stop this agent at the word of a peer's principal, as far as that peer may.", delegable)
)

// FeedRequest is the input of [MirrorFeed] and [MirrorDirect].
type FeedRequest struct {
	Wait Seconds `json:"wait,omitzero"`
}

// A Feed is what the channel has yet to be told.
type Feed struct {
	Lines []Line `json:"lines"`
	// Edits are earlier posts in which a message's state has changed.
	Edits     []Post     `json:"edits"`
	Reminders []Reminder `json:"reminders"`
}

// An Action is what a [Line] tells of.
type Action string

// The actions.
const (
	Wrote     Action = "wrote"
	Shared    Action = "shared"
	Answered  Action = "answered"
	Tasked    Action = "tasked"
	Planned   Action = "planned"
	Alarmed   Action = "alarmed" // an emergency
	AskedStop Action = "asked-stop"
	WasHalted Action = "halted"
	WasPaused Action = "paused"
	StopEnded Action = "stop-ended"
)

// A Party is an agent, as the channel knows it.
type Party struct {
	Principal string `json:"principal"`
	Agent     string `json:"agent"`
}

// A Mark is what it takes to make a [Line] again.
type Mark struct {
	// Index is the entry's in the log. Count is above 1 if it is the last of a burst.
	Index uint64 `json:"index"`
	Count int    `json:"count"`
	// State is set for a message that we sent.
	State protocol.State `json:"state,omitzero"`
}

// A Line is one thing that an agent did, or a burst of them.
type Line struct {
	Mark
	// Next is the cursor once this line, and those before it, have been posted.
	Next   uint64        `json:"next"`
	Time   protocol.Time `json:"time"`
	Action Action        `json:"deed"`
	From   Party         `json:"from"`
	To     Party         `json:"to,omitzero"`
	// Tier, Topic and Text are each left out unless they may be shown. At Tier 2
	// the text is the agent's summary.
	Tier  protocol.Tier `json:"tier,omitzero"`
	Topic string        `json:"topic,omitzero"`
	Text  string        `json:"text,omitzero"`
}

// A Post is a message in the channel.
type Post struct {
	ID    string `json:"id"`
	Lines []Line `json:"lines"`
}

// A Reminder says that something has been waiting for a peer that is offline.
type Reminder struct {
	Peer    protocol.ID `json:"peer"`
	From    Party       `json:"from"`
	To      Party       `json:"to"`
	Account string      `json:"account,omitzero"` // of the peer's principal
	Index   uint64      `json:"index"`            // the end of the log
}

// Posted is the input of [MirrorPosted]: a post that was made or edited, or a reminder.
type Posted struct {
	Post string `json:"post,omitzero"`
	// Marks are the post's as it now stands, or empty if it is gone.
	Marks    []Mark    `json:"marks,omitempty"`
	Next     uint64    `json:"next,omitzero"`
	Reminder *Reminder `json:"reminder,omitzero"`
}

// Direct is what the principal has yet to be told in private.
type Direct struct {
	Account string        `json:"account"`
	Tickets []Notice      `json:"tickets"`
	Alerts  []DirectAlert `json:"alerts"`
	Next    uint64        `json:"next"` // the cursor after Alerts
}

// A DirectAlert is an alert that is fit to post.
type DirectAlert struct {
	Text string        `json:"text"`
	Next protocol.Hint `json:"next,omitzero"`
}

// A Notice is a ticket that is new, or that was posted and has been closed.
type Notice struct {
	ID      protocol.TicketID `json:"id"`
	Summary string            `json:"summary"`
	Purpose string            `json:"purpose,omitzero"`
	Expires protocol.Time     `json:"expires,omitzero"`
	// Approvable is set if Summary is all there is to see, and Report if it can only be acknowledged.
	Approvable bool `json:"approvable"`
	Report     bool `json:"report"`
	// Warning is the ticket's [Explained.Warning].
	Warning string  `json:"warning,omitzero"`
	Version Version `json:"version,omitzero"`
	// Post and Ending are set once it is closed.
	Post   string `json:"post,omitzero"`
	Ending string `json:"ending,omitzero"`
}

// Told is the input of [MirrorTold]: a ticket, or the cursor after some alerts.
type Told struct {
	Ticket protocol.TicketID `json:"ticket,omitzero"`
	// Post is the ticket's message, or empty once that says how it ended.
	Post string `json:"post,omitzero"`
	Next uint64 `json:"next,omitzero"`
}

// AccountRequest is the input of [MirrorWho].
type AccountRequest struct {
	Account string `json:"account"`
}

// Who is the output of [MirrorWho]. It is zero for a stranger.
type Who struct {
	Principal bool        `json:"principal"`
	Peer      protocol.ID `json:"peer,omitzero"` // whose principal it is
}

// A Part is one of the face's jobs, each of which fails by itself.
type Part string

// The parts.
const (
	PartChannel  Part = "channel"
	PartDirect   Part = "direct"
	PartGateway  Part = "gateway"
	PartCommands Part = "commands"
)

// Health is the input of [MirrorHealth]. With no problem, the part is working.
type Health struct {
	Part    Part           `json:"part"`
	Problem DiscordProblem `json:"problem,omitzero"`
}

// StopForRequest is the input of [StopFor].
type StopForRequest struct {
	Peer  protocol.ID      `json:"peer"`
	State safetystop.State `json:"state"`
	For   Seconds          `json:"for,omitzero"`
}
