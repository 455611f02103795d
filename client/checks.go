package client

// CheckFiles is the part of `agentd doctor` that only the daemon's OS user can do.
var CheckFiles = op[None, []Check]("files.check", Agent,
	"Check the workspace's settings, permissions, keys and free space.",
	readOnly, whileStopped)

// A CheckState is how a check came out.
type CheckState string

// The states. Only [CheckWrong] is a failure.
const (
	CheckOK      CheckState = "ok"
	CheckAdvice  CheckState = "advice"
	CheckWrong   CheckState = "wrong"
	CheckSkipped CheckState = "skipped"
)

// A Check is the outcome of one.
type Check struct {
	Name   string     `json:"name"`
	State  CheckState `json:"state"`
	Detail string     `json:"detail"`
	Remedy string     `json:"remedy,omitzero"`
}
