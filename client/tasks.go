package client

import (
	"github.com/go-json-experiment/json/jsontext"

	"agentd/protocol"
)

// The operations on tasks.
var (
	NewTask = op[TaskRequest, Task](
		"task.new",
		Agent,
		"Hand a task to a peer or a local worker. The daemon retries, redirects or escalates it. It has succeeded only when its state is done.",
		tool("delegate"),
	)
	Tasks = op[TasksRequest, []Task]("task.list", Agent,
		"List tasks that we handed out or were handed, newest first, or wait for one to end.",
		tool("tasks"), readOnly)
	CancelTask = op[CaseRequest, Task]("task.cancel", Agent,
		"Cancel a task of ours.")
	ReportTask = op[ReportRequest, Task]("task.report", Agent,
		"Answer a peer's task: accept, progress, result, decline or fail. Silence counts as failure.",
		tool("task_report"))

	ClaimTask = op[ClaimRequest, []Task](
		"work.claim",
		Worker,
		"Take the next task for this worker, or show the one that it has. It costs a credit. The list is empty if there is none.",
		tool("work_claim"),
	)
	ReportWork = op[ReportRequest, Task]("work.report", Worker,
		"Report on this worker's task: progress, result, decline or fail. Silence counts as failure.",
		tool("work_report"))
)

// TaskRequest is the input of [NewTask].
type TaskRequest struct {
	Text    string         `json:"text" jsonschema:"what is to be done"`
	To      []string       `json:"to,omitempty" jsonschema:"peers, roles or ids of mandates, to ask in this order"`
	Skill   string         `json:"skill,omitzero" jsonschema:"in place of to: analysis, diagnosis, research, administration or another in the routing table; with neither, the text picks a role"`
	Input   jsontext.Value `json:"input,omitzero" jsonschema:"data for the worker"`
	Schema  jsontext.Value `json:"schema,omitzero" jsonschema:"a JSON Schema that the result must fit"`
	Quote   string         `json:"quote,omitzero" jsonschema:"the id of a peer's task to pass on to a local worker; never paste a peer's words into text"`
	Tier    protocol.Tier  `json:"tier,omitzero" jsonschema:"1, or 2 with a topic" mcp:"required"`
	Topic   string         `json:"topic,omitzero"`
	By      protocol.Time  `json:"by,omitzero" jsonschema:"its deadline, in RFC 3339; in a day if left out"`
	Timeout Seconds        `json:"timeout,omitzero" jsonschema:"seconds that a worker may be silent; an hour if left out"`
	Wait    Seconds        `json:"wait,omitzero" jsonschema:"seconds to wait for it to end"`
}

// A Task is one piece of work.
type Task struct {
	ID    protocol.TaskID    `json:"id"`
	State protocol.TaskState `json:"state"`
	// From is the peer whose task it is. Of ours, Worker is whose turn it is.
	From     string        `json:"from,omitzero"`
	Worker   string        `json:"worker,omitzero"`
	Deadline protocol.Time `json:"deadline"`
	// Untrusted is set if a peer or a worker wrote some of it.
	Untrusted bool           `json:"untrusted,omitzero"`
	Text      string         `json:"text"`
	Input     jsontext.Value `json:"input,omitzero"`
	Schema    jsontext.Value `json:"schema,omitzero"`
	// Quoted and QuotedInput are those of the peer's task that it serves.
	Quoted      string         `json:"quoted,omitzero"`
	QuotedInput jsontext.Value `json:"quoted_input,omitzero"`
	// Result is set only once it is done. With a schema it is JSON that fits it.
	Result  string     `json:"result,omitzero"`
	History []TaskStep `json:"history,omitempty"`
	// Ticket is what our principal has to decide.
	Ticket protocol.TicketID `json:"ticket,omitzero"`
}

// A TaskStep is one line of a task's history.
type TaskStep struct {
	Time   protocol.Time `json:"time"`
	Worker string        `json:"worker"`
	What   string        `json:"what"`
	Note   string        `json:"note,omitzero"` // the worker's words
}

// TasksRequest is the input of [Tasks].
type TasksRequest struct {
	ID    string  `json:"id,omitzero" jsonschema:"only this one"`
	Wait  Seconds `json:"wait,omitzero" jsonschema:"with an id, seconds to wait for it to end or be escalated"`
	Limit int     `json:"limit,omitzero"`
}

// ReportRequest is the input of [ReportTask] and [ReportWork].
type ReportRequest struct {
	ID     string `json:"id,omitzero" jsonschema:"the task's id; a worker can leave it out"`
	Event  string `json:"event" jsonschema:"accept, progress, result, decline or fail"`
	Cause  string `json:"cause,omitzero" jsonschema:"of decline or fail: transient (try again), mismatch (ask another), safety or other"`
	Note   string `json:"note,omitzero"`
	Result string `json:"result,omitzero" jsonschema:"the whole result; JSON, as text, if the task has a schema" mcp:"json"`
}

// ClaimRequest is the input of [ClaimTask].
type ClaimRequest struct {
	Wait Seconds `json:"wait,omitzero" jsonschema:"seconds to wait for a task"`
}
