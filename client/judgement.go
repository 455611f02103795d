package client

import (
	"agentd/identity"
	"agentd/protocol"
)

// The operations on second opinions, and on how far to trust.
var (
	Consult = op[ConsultRequest, Consulted](
		"consult",
		Agent,
		"Before acting alone, answer four questions honestly. Anything but four yeses goes to the principal. Call it again with the id for their signed answer.",
		tool("consult"),
	)
	SetEvaluator = op[Evaluator, None]("evaluator.set", Principal,
		"Name a command that is asked about each outgoing free text, or with none remove it.")
	GetEvaluator = op[None, Evaluator]("evaluator", Principal,
		"Show the evaluator.")
	Assess = op[AssessRequest, Case](
		"assess",
		Agent,
		"Have several agents rate the risk of some tools, each before it sees the others' ratings. Open one with peers and tools, or answer a peer's with its id.",
		tool("assess"),
	)
	Calibrate = op[None, []Record]("calibration", Agent,
		"Show, beside the trust that each peer and role is given, its record.",
		readOnly, whileStopped)
)

// ConsultRequest is the input of [Consult]: an action and four answers, or else an id.
type ConsultRequest struct {
	Action  string  `json:"action,omitzero" jsonschema:"what you mean to do, in a sentence or two"`
	Wanted  bool    `json:"wanted,omitzero" jsonschema:"would my principal want this?"`
	Now     bool    `json:"now,omitzero" jsonschema:"would they want it now?"`
	ThisWay bool    `json:"this_way,omitzero" jsonschema:"would they want it done this way?"`
	Sure    bool    `json:"sure,omitzero" jsonschema:"am I sure?"`
	ID      string  `json:"id,omitzero" jsonschema:"of an earlier consultation"`
	Wait    Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for the principal"`
}

// Consulted is the output of [Consult].
type Consulted struct {
	ID protocol.TicketID `json:"id,omitzero"`
	// State is proceed, held, approved, denied or expired.
	State string `json:"state"`
	// Authored is set if Signed is the principal's answer, which the daemon has verified.
	Authored bool              `json:"by_principal,omitzero"`
	Signed   identity.Document `json:"signed,omitzero"`
}

// An Evaluator is a command that gets a JSON object with peer, tier and text,
// and prints allow, ask or deny.
type Evaluator struct {
	Command []string `json:"command,omitempty"`
	Dir     string   `json:"dir,omitzero"`
	// Sample, if not 0, has one in so many allowed texts go to the principal too.
	Sample int `json:"sample,omitzero"`
	// Confined has it run under an OS user of its own, which takes an isolated
	// daemon. Otherwise it runs as the person, and the agent may be able to change it.
	Confined bool `json:"confined,omitzero"`
}

// AssessRequest is the input of [Assess].
type AssessRequest struct {
	Peers   []string `json:"peers,omitempty"`
	Tools   []string `json:"tools,omitempty"`
	ID      string   `json:"id,omitzero" jsonschema:"of a peer's assessment, in place of peers and tools"`
	Ratings []string `json:"ratings" jsonschema:"for each tool, in order: low, medium, high or critical"`
	Wait    Seconds  `json:"wait,omitzero" jsonschema:"seconds to wait for the table"`
}

// A Record is how one peer or role has done.
type Record struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`  // peer or role
	Trust string `json:"trust"` // what it is given
	// Delegated counts each time that it was handed a task, by the daemon or as a runtime's sub-agent.
	Delegated int `json:"delegated"`
	// Kept and Failed count tasks. Refusals counts what it asked for and may not have.
	Kept     int `json:"kept"`
	Failed   int `json:"failed"`
	Refusals int `json:"refusals"`
	// Stopped counts our stops of it, and Stops its stops of us.
	Stopped int `json:"stopped"`
	Stops   int `json:"stops"`
	// Use is the messages that we sent a peer, or the credits that a role has spent.
	Use        int    `json:"use"`
	Suggestion string `json:"suggestion,omitzero"`
}
