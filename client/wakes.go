package client

import "agentd/protocol"

// The operations that wake the agent.
var (
	AwaitDue = op[DueRequest, Due]("wake.due", Agent,
		"Wait until there is reason to wake the agent.",
		readOnly, whileStopped)
	GetWakes = op[None, Wakes]("wake.list", Agent,
		"List the ways in which the daemon wakes the agent, and its quiet hours.",
		readOnly, whileStopped)
	SetWake = op[Wake, Wakes]("wake.set", Principal,
		"Have the daemon call a webhook, or run a command, when there is something unread.")
	RemoveWake = op[NameRequest, Wakes]("wake.remove", Principal,
		"Remove a wake.")
	SetQuiet = op[QuietRequest, Wakes]("wake.quiet", Principal,
		"Set the hours in which only an emergency wakes the agent.")
)

// DueRequest is the input of [AwaitDue].
type DueRequest struct {
	// Wait is how long to wait for an unread item that is newer than After.
	After uint64  `json:"after,omitzero"`
	Wait  Seconds `json:"wait,omitzero"`
	// UntilStopped waits for a stop instead.
	UntilStopped bool `json:"until_stopped,omitzero"`
}

// Due counts the unread items. It is zero while the agent must not be woken.
type Due struct {
	Unread  int    `json:"unread"`
	Newest  uint64 `json:"newest"`
	Stopped bool   `json:"stopped"`
}

// A Wake is a webhook or a command.
type Wake struct {
	Name string `json:"name"`
	URL  string `json:"url,omitzero"`
	// Token is the webhook's bearer token. It is never shown again.
	Token string `json:"token,omitzero"`
	// Command runs in Dir with no shell, and with {text} replaced in its arguments.
	Command []string `json:"command,omitempty"`
	Dir     string   `json:"dir,omitzero"`
	// Path is the command's PATH, on which a script finds its interpreter.
	Path string `json:"path,omitzero"`
}

// Wakes is how and when the agent is woken.
type Wakes struct {
	Wakes []Wake         `json:"wakes"`
	Quiet protocol.Daily `json:"quiet"`
}

// QuietRequest is the input of [SetQuiet].
type QuietRequest struct {
	Quiet protocol.Daily `json:"quiet"`
}
