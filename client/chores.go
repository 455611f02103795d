package client

import "agentd/protocol"

// The operations of the companion. It runs as the person, and does for a daemon
// under another OS user what that user cannot or must not do.
var (
	TakeChore = op[None, Chore]("chore.take", Agent,
		"Wait for something that the daemon needs to have done as the person.",
		whileStopped)
	WatchChore = op[ChoreResult, None]("chore.watch", Agent,
		"Wait until the daemon no longer needs the chore with that id.",
		readOnly, whileStopped)
	FinishChore = op[ChoreResult, None]("chore.finish", Agent,
		"Say what came of a chore.",
		whileStopped)
)

// A Chore is one thing to do as the person. One of its parts is set.
type Chore struct {
	ID  uint64   `json:"id"`
	Run *Program `json:"run,omitzero"`
	// Copy is a daily backup to put in its folder.
	Copy *BackupCopy `json:"copy,omitzero"`
	// Inspect asks what the runtimes' settings say now.
	Inspect bool `json:"inspect,omitzero"`
}

// A Program is a command to run once, with no shell.
type Program struct {
	Command []string `json:"command"`
	Dir     string   `json:"dir,omitzero"`
	// Env is added to the environment.
	Env   []string `json:"env,omitempty"`
	Input string   `json:"input,omitzero"`
	// MaxOutput, if set, is how many bytes it may print, and they are its result.
	MaxOutput int `json:"max_output,omitzero"`
}

// A BackupCopy names a backup to read with [ReadBackup], and where it goes.
type BackupCopy struct {
	Backup uint64      `json:"backup"`
	Agent  protocol.ID `json:"agent_id"`
	Folder string      `json:"folder"`
}

// A ChoreResult is what came of a [Chore].
type ChoreResult struct {
	ID         uint64     `json:"id"`
	Output     string     `json:"output,omitzero"`
	Inspection Inspection `json:"inspection,omitzero"`
	Failure    string     `json:"failure,omitzero"`
}
