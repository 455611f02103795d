package client

import (
	"slices"

	"agentd/protocol"
)

// An Inspection is what can be seen, as the person, of what holds their agent.
type Inspection struct {
	// Runtimes are those that are installed or connected.
	Runtimes []Runtime `json:"runtimes"`
	// Administrator is set if the person's programs get an administrator's rights with no password.
	Administrator bool `json:"administrator,omitzero"`
	// LeftBehind is the directory that an isolated workspace came from, if that still has a key or the store.
	LeftBehind string `json:"left_behind,omitzero"`
}

// A KeyState says what stands between the agent and the daemon's keys.
type KeyState string

// The states.
const (
	KeysIsolated  KeyState = "isolated"  // they belong to another OS user
	KeysSandboxed KeyState = "sandboxed" // the sandbox of every connected runtime hides them
	KeysReadable  KeyState = "readable"
)

// Protection is how far the agent is really held. [Protection.Judge] derives its
// first three fields from the rest.
type Protection struct {
	Keys KeyState `json:"keys"`
	// Gated is set if a stop reaches the agent's tools, and not only its messages.
	Gated bool `json:"gated"`
	// Gaps say why either of those falls short.
	Gaps []Gap `json:"gaps"`

	Inspection
	// Isolated is set if `agentd isolate` has moved the workspace, and Shared if
	// the daemon was given, by hand, a directory for an agent that is under another OS user.
	Isolated bool `json:"isolated,omitzero"`
	Shared   bool `json:"shared,omitzero"`
	// OldKeys is set while an isolated daemon has the keys that it had before the move.
	OldKeys bool `json:"old_keys,omitzero"`
	// Unseen says why there is no inspection, if there is none.
	Unseen string `json:"unseen,omitzero"`
	// Supervised is set while `agentd exec` runs an agent, and CheckedIn if that or
	// `agentd gate` has asked within the week.
	Supervised bool `json:"supervised,omitzero"`
	CheckedIn  bool `json:"checked_in,omitzero"`
}

// Connected returns the runtimes that are connected to this workspace.
func (i Inspection) Connected() []Runtime {
	return slices.DeleteFunc(slices.Clone(i.Runtimes), func(r Runtime) bool { return !r.Connected })
}

// Judge returns p with Keys, Gated and Gaps filled in. In doubt it says that the agent is not held.
func (p Protection) Judge() Protection {
	p.Gaps = nil
	if p.Unseen != "" {
		p.Gaps = append(p.Gaps, Gap{
			Detail: "Your runtimes' settings cannot be seen: " + p.Unseen + ".",
			Next:   protocol.Hint{Step: protocol.RunDoctor},
		})
	}
	p.Keys = p.judgeKeys()
	if p.Keys == KeysReadable {
		p.Gaps = append(p.Gaps, p.KeyGap())
	}
	p.Gated = p.Unseen == "" && p.hooksHold()
	for _, r := range p.Connected() {
		p.Gaps = append(p.Gaps, r.Faults...)
	}
	return p
}

func (p Protection) judgeKeys() KeyState {
	connected := p.Connected()
	switch {
	case p.OldKeys, p.LeftBehind != "", p.Isolated && p.Administrator:
		return KeysReadable
	case p.Isolated, p.Shared:
		return KeysIsolated
	case len(connected) > 0 && !slices.ContainsFunc(connected, func(r Runtime) bool { return !r.Sandboxed }):
		return KeysSandboxed
	default:
		return KeysReadable
	}
}

// KeyGap says why the keys are [KeysReadable].
func (p Protection) KeyGap() Gap {
	isolate := protocol.Hint{Step: protocol.Isolate}
	switch {
	case p.OldKeys:
		return Gap{
			Detail: "The daemon still has the keys that your agent could read before the move.",
			Remedy: "Isolating again replaces them.", Next: isolate,
		}
	case p.LeftBehind != "":
		return Gap{
			Detail: "The workspace from before the move is still in " + p.LeftBehind + ", where your agent can read it.",
			Remedy: "Isolating again removes it, or says why it cannot.",
			Next:   isolate,
		}
	case p.Isolated:
		return Gap{
			Detail: "Your programs can become an administrator with no password, so your agent can read the keys.",
			Remedy: "Have sudo ask for your password, and leave any group that gives root's rights, such as docker.",
		}
	default:
		return Gap{
			Detail: "The daemon runs as your own OS user, so an agent with a shell can read its keys.",
			Next:   isolate,
		}
	}
}

// hooksHold goes by the settings of the runtimes in which the agent may be. A
// check-in counts only where there is none, since it may be older than a change to them.
func (p Protection) hooksHold() bool {
	runtimes := p.Connected()
	switch {
	case len(runtimes) > 0:
	case p.Supervised:
		return true
	case len(p.Runtimes) == 0:
		return p.CheckedIn
	default:
		runtimes = p.Runtimes
	}
	return !slices.ContainsFunc(runtimes, func(r Runtime) bool { return !r.Gated })
}

// Summary says in one sentence whether the agent can read the keys.
func (k KeyState) Summary() string {
	switch k {
	case KeysIsolated:
		return "Your agent cannot read the keys: they belong to the daemon's own OS user."
	case KeysSandboxed:
		return "Your agent cannot read the keys: its runtime's sandbox hides them."
	default:
		return "Your agent can read the keys."
	}
}

// Reach says in one sentence how far a stop reaches.
func (p Protection) Reach() string {
	if p.Gated {
		return "A stop reaches your agent's tools."
	}
	return "A stop may reach only your agent's messages, not its tools."
}
