package client

import (
	"strings"

	"agentd/protocol"
)

// A Runtime is what its settings say of one program that runs agents.
type Runtime struct {
	Name  string `json:"name"` // as `agentd connect` takes it
	Title string `json:"title"`
	// Installed is set if its program is on PATH, or it has a directory of settings.
	Installed bool `json:"installed"`
	// Connected is set if it has this workspace's tools, or a hook of its own for this workspace.
	Connected bool `json:"connected"`
	// Gated is set if it really runs this workspace's hook before each tool.
	Gated bool `json:"gated"`
	// Locked is set if that hook is where only an administrator can switch it off.
	Locked bool `json:"locked"`
	// Sandboxed is set if its sandbox hides this workspace from the agent.
	Sandboxed bool `json:"sandboxed"`
	// Faults are why it is not gated or sandboxed although it is connected, or why its settings cannot be read.
	Faults []Gap `json:"faults,omitempty"`
	// Holes are the ways round the hook or the sandbox that remain when all is set up right.
	Holes []Gap `json:"holes,omitempty"`
}

// A Gap is one way in which an agent is not held, in whole sentences.
type Gap struct {
	Detail string `json:"detail"`
	// Remedy and Next say what to do about it. Either may be empty.
	Remedy string        `json:"remedy,omitzero"`
	Next   protocol.Hint `json:"next,omitzero"`
}

// Advice returns the remedy, and then the next step as word puts it.
func (g Gap) Advice(word func(protocol.Hint) string) string {
	return strings.TrimSpace(g.Remedy + " " + word(g.Next))
}
