package client

import (
	"time"

	"agentd/nudge"
	"agentd/protocol"
)

// The operations by which agents coordinate.
var (
	Nudge = op[NudgeRequest, Nudged](
		"nudge",
		Agent,
		"Suggest one kind thing that a peer's principal could do for ours. It leaves after some hours, and there is never an answer.",
		tool("nudge"),
	)
	NudgeWords = op[None, []nudge.Word]("nudge.words", Agent,
		"List the words of a nudge.",
		readOnly, whileStopped)

	OpenConflict = op[ConflictRequest, Case](
		"conflict.open",
		Agent,
		"Settle a difference with a peer: two values of a fact, a choice among options, a boundary, or something that is for the humans.",
		tool("conflict"),
	)
	Score = op[ScoreRequest, Case](
		"conflict.score",
		Agent,
		"Give our principal's scores for the options of a peer's preference conflict. The peer sees them only once both have committed.",
		tool("conflict_score"),
	)
	Withdraw = op[CaseRequest, Case]("conflict.withdraw", Agent,
		"Decline, or withdraw from, an open conflict or round.",
		tool("conflict_withdraw"))
	Cases = op[CasesRequest, []Case](
		"conflict.list",
		Agent,
		"List conflicts, proposed times and assessments with their states and outcomes, newest first, or wait for one to move on.",
		tool("cases"),
		readOnly,
	)

	Schedule = op[ScheduleRequest, Scheduled](
		"schedule",
		Agent,
		"Find a time that suits our principal and some peers' from their calendars, and propose the first. Each principal then confirms it.",
		tool("schedule"),
	)
	Busy = op[BusyRequest, []Span]("calendar.busy", Agent,
		"List when our principal is busy.",
		tool("busy"), readOnly)
	GetCalendars = op[None, Calendars]("calendar.list", Agent,
		"List the calendars, and the hours in which the principal may be booked.",
		readOnly, whileStopped)
	AddCalendar = op[CalendarRequest, Calendar]("calendar.add", Principal,
		"Add a calendar, or replace the one of that name.")
	RemoveCalendar = op[NameRequest, Calendars]("calendar.remove", Principal,
		"Remove a calendar.",
		shownBy(GetCalendars.Name))
	SetHours = op[HoursRequest, Calendars]("calendar.hours", Principal,
		"Set the hours in which the principal may be booked.",
		shownBy(GetCalendars.Name))
)

// NudgeRequest is the input of [Nudge].
type NudgeRequest struct {
	Peer string `json:"peer"`
	Word string `json:"word" jsonschema:"check-in, plan-time, offer-help, say-thanks, encourage, celebrate, listen, give-space, let-rest, share-meal, go-outside or small-surprise"`
}

// Nudged is all that a sender ever learns of a nudge.
type Nudged struct {
	State  protocol.State `json:"state"`
	Leaves protocol.Time  `json:"leaves"`
}

// ConflictRequest is the input of [OpenConflict].
type ConflictRequest struct {
	Peer     string   `json:"peer"`
	Kind     string   `json:"kind" jsonschema:"information, preference, boundary or relationship; the last two take nothing else"`
	Name     string   `json:"name,omitzero" jsonschema:"for information: the fact on which the two vaults differ"`
	Question string   `json:"question,omitzero" jsonschema:"for preference: what is to be chosen"`
	Options  []string `json:"options,omitempty" jsonschema:"for preference: 2 to 20 options"`
	Preference
	Wait Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for the peer" default:"5"`
}

// A Preference is one side's scores.
type Preference struct {
	Scores   []int `json:"scores,omitempty" jsonschema:"for each option, in order, from 0 to 100, or -1 for a veto"`
	WalkAway int   `json:"walk_away,omitzero" jsonschema:"the score of having no agreement; nothing below it is chosen"`
}

// ScoreRequest is the input of [Score].
type ScoreRequest struct {
	ID string `json:"id"`
	Preference
	Wait Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for the outcome" default:"5"`
}

// CaseRequest names a case by at least four characters of its id.
type CaseRequest struct {
	ID string `json:"id"`
}

// CasesRequest is the input of [Cases].
type CasesRequest struct {
	ID    string  `json:"id,omitzero" jsonschema:"only this one"`
	Wait  Seconds `json:"wait,omitzero" jsonschema:"with an id, seconds to wait for it to end"`
	Limit int     `json:"limit,omitzero"`
}

// A CaseState is how far a case has come.
type CaseState string

// The states. All but the first two are final.
const (
	CaseOpen     CaseState = "open"
	CaseProposed CaseState = "proposed" // it waits for the principals
	CaseAgreed   CaseState = "agreed"
	CaseDone     CaseState = "done" // with nothing to confirm
	CaseDeclined CaseState = "declined"
	CaseVoid     CaseState = "void" // a side did not keep to the round
	CaseExpired  CaseState = "expired"
)

// Final reports whether nothing more will happen.
func (s CaseState) Final() bool { return s != CaseOpen && s != CaseProposed }

// A Case is one conflict or round.
type Case struct {
	ID       protocol.CaseID `json:"id"`
	Kind     string          `json:"kind"`
	Peers    []string        `json:"peers"`
	Ours     bool            `json:"ours"` // we opened it
	State    CaseState       `json:"state"`
	Opened   protocol.Time   `json:"opened"`
	Deadline protocol.Time   `json:"deadline"`
	// Status says who is awaited, or how it ended.
	Status string `json:"status"`
	// About and Result may hold a peer's words.
	Untrusted bool   `json:"untrusted,omitzero"`
	About     string `json:"about,omitzero"`
	Result    string `json:"result,omitzero"`
	// Ticket is what our principal has to decide, and Held what has yet to leave.
	Ticket protocol.TicketID  `json:"ticket,omitzero"`
	Held   protocol.MessageID `json:"held,omitzero"`
	// File is what it has come out as, and Document the same for who cannot read that.
	File     string `json:"file,omitzero"`
	Document string `json:"document,omitzero"`
}

// ScheduleRequest is the input of [Schedule].
type ScheduleRequest struct {
	Peers   []string      `json:"peers"`
	For     Seconds       `json:"for" jsonschema:"its length in seconds"`
	From    protocol.Time `json:"from,omitzero" jsonschema:"the earliest start, in RFC 3339; in an hour if left out"`
	Within  Seconds       `json:"within,omitzero" jsonschema:"seconds to search from then on; two weeks if left out"`
	Between string        `json:"between,omitzero" jsonschema:"only these hours of the day, like 18:00-22:00"`
	Title   string        `json:"title,omitzero" jsonschema:"what it is for; the peers see it"`
	Look    bool          `json:"look,omitzero" jsonschema:"only list the times, and propose none"`
	Wait    Seconds       `json:"wait,omitzero" jsonschema:"seconds to wait for the peers" default:"10"`
}

// Scheduled is the output of [Schedule].
type Scheduled struct {
	Case
	// Slots suit everyone who has a calendar. The first is the one proposed.
	Slots []Span `json:"slots"`
	// Unknown are those with no calendar, who may or may not be free.
	Unknown []string `json:"unknown"`
}

// A Span is a stretch of time, in UTC.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// BusyRequest is the input of [Busy].
type BusyRequest struct {
	From protocol.Time `json:"from" jsonschema:"in RFC 3339"`
	To   protocol.Time `json:"to" jsonschema:"in RFC 3339"`
}

// CalendarRequest is the input of [AddCalendar]: a feed's address, or a file
// that has been reduced to its times.
type CalendarRequest struct {
	Name     string         `json:"name"`
	URL      string         `json:"url,omitzero"`
	Times    protocol.Bytes `json:"times,omitzero"`
	Unclear  int            `json:"unclear,omitzero"`
	Problems []string       `json:"problems,omitempty"`
}

// A Calendar is one source of busy times.
type Calendar struct {
	Name   string `json:"name"`
	Feed   bool   `json:"feed"`
	Events int    `json:"events"`
	// Read is when the copy in use was made, and Failure why there is no newer one.
	Read    protocol.Time `json:"read"`
	Failure string        `json:"failure,omitzero"`
	// Unclear counts the events that could not be understood, and so count as
	// busy. Problems names them, for the principal alone.
	Unclear  int      `json:"unclear"`
	Problems []string `json:"problems,omitempty"`
	// Version is given only to the principal.
	Version Version `json:"version,omitzero" mcp:"-"`
}

// Calendars is all that says when the principal can be booked.
type Calendars struct {
	Calendars []Calendar `json:"calendars"`
	Hours     []string   `json:"hours"`
	// HoursRead says in words how each line of Hours is read.
	HoursRead []string `json:"hours_read"`
	// Version is that of the hours, and is given only to the principal.
	Version Version `json:"version,omitzero" mcp:"-"`
}

// HoursRequest is the input of [SetHours]: lines like "mon-fri 18:00-22:00".
type HoursRequest struct {
	Hours []string `json:"hours"`
}
