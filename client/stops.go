package client

import (
	"agentd/protocol"
	"agentd/safetystop"
)

// The operations of the safety stop.
var (
	Halt = op[StopRequest, []Stopped](
		"halt",
		Agent,
		"Stop this agent, a peer or all of them, until each one's own principal resumes it. Use it when something is going wrong.",
		tool("halt"),
		whileStopped,
		workersToo,
		delegable,
	)
	Pause = op[PauseRequest, []Stopped]("pause", Agent,
		"Stop this agent, a peer or all of them for a while.",
		tool("pause"), whileStopped, workersToo, delegable)
	ShowResume = op[None, Resumable]("resume.show", Agent,
		"Show the stops that a resume would clear, and count the messages that would then leave.",
		readOnly, whileStopped, delegable)
	Resume = op[ResumeRequest, Resumed]("resume", Principal,
		"Clear the stops of this agent, or of another agent of the same principal.",
		delegable, shownBy(ShowResume.Name))
	Gate = op[GateRequest, safetystop.Standing]("gate", Agent,
		"Say how the agent stands, for what enforces that on its tools.",
		whileStopped, workersToo)
	GetBudget = op[None, Budget]("budget", Agent,
		"Show the trust budget.",
		readOnly, whileStopped)
	SetBudget = op[BudgetRequest, Budget]("budget.set", Principal,
		"Refill the trust budget, and change its mode if one is named.",
		shownBy(GetBudget.Name))
)

// StopRequest is the input of [Halt].
type StopRequest struct {
	Peer string `json:"peer,omitzero" jsonschema:"the peer to stop; this agent if left out"`
	All  bool   `json:"all,omitzero" jsonschema:"stop this agent and every peer"`
	Why  string `json:"why,omitzero" jsonschema:"requested, runaway, unsafe, privacy or mistake"`
	Note string `json:"reason,omitzero" jsonschema:"for our own principal; it never leaves this machine"`
	// Wait is how long to wait for acknowledgements. The stop is repeated until they come.
	Wait Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for acknowledgements" default:"5" mcp:"rare"`
}

// PauseRequest is the input of [Pause].
type PauseRequest struct {
	StopRequest
	For Seconds `json:"for,omitzero" jsonschema:"seconds; 900 if left out"`
}

// Stopped is what came of a stop for one agent.
type Stopped struct {
	Peer string `json:"peer"`
	// Acknowledged is set once the stop is on that agent's disk.
	Acknowledged bool `json:"acknowledged"`
	// State is how this agent now stands, or what the stop did to a peer, whose
	// principal may have limited it. It is empty until the peer has answered.
	State safetystop.State `json:"state,omitzero"`
	// Gated is set if it stops the agent's tools, and not only its messages.
	Gated  bool   `json:"gated"`
	Detail string `json:"detail,omitzero"`
}

// A Stop is one halt or pause that holds this agent.
type Stop struct {
	safetystop.Stop
	Summary string `json:"summary"`
}

// Resumable is the output of [ShowResume].
type Resumable struct {
	Stops []Stop `json:"stops"`
	// Waiting counts the messages that would leave. [Outbox] has their texts.
	Waiting int `json:"waiting"`
	// Closing counts those of them that leave even after a drop, as [Queued.Closing] says.
	Closing int     `json:"closing"`
	Version Version `json:"version"`
}

// Droppable counts the messages that [ResumeRequest.Drop] would withdraw.
func (r Resumable) Droppable() int { return r.Waiting - r.Closing }

// ResumeRequest is the input of [Resume].
type ResumeRequest struct {
	Peer string `json:"peer,omitzero"`
	// Stops are those that the principal has seen. If it is left out, all are cleared.
	Stops []protocol.MessageID `json:"stops,omitzero"`
	// Drop withdraws what is queued, before it can leave.
	Drop bool    `json:"drop,omitzero"`
	Wait Seconds `json:"wait,omitzero"`
}

// Resumed is how an agent stands after [Resume].
type Resumed struct {
	Peer string `json:"peer"`
	// State is empty if the peer has yet to answer.
	State safetystop.State `json:"state,omitzero"`
	// Leaving counts the queued messages that are free to go, and Dropped those withdrawn.
	Leaving int `json:"leaving"`
	Dropped int `json:"dropped"`
}

// GateRequest is the input of [Gate].
type GateRequest struct {
	// Wait is how long to wait for the state to be other than Known.
	Known safetystop.State `json:"known,omitzero"`
	Wait  Seconds          `json:"wait,omitzero"`
}

// Budget is the trust budget.
type Budget struct {
	Mode    safetystop.Mode `json:"mode"`
	Credits int             `json:"credits"`
	Size    int             `json:"size"`
	// Refused counts the sends refused since it ran out, or in shadow mode those that would have been.
	Refused int `json:"refused"`
	// Version is given only by [GetBudget], to the principal.
	Version Version `json:"version,omitzero" mcp:"-"`
}

// BudgetOf converts b.
func BudgetOf(b safetystop.Budget) Budget {
	return Budget{Mode: b.Mode, Credits: b.Credits(), Size: b.Mode.Size(), Refused: b.Refused}
}

// BudgetRequest is the input of [SetBudget].
type BudgetRequest struct {
	Mode string `json:"mode,omitzero"`
}
