package protocol

// A TaskState is how far a task has come.
type TaskState string

// The states of a task.
const (
	TaskOffered   TaskState = "offered"
	TaskAccepted  TaskState = "accepted"
	TaskWaiting   TaskState = "waiting"   // to be tried again
	TaskEscalated TaskState = "escalated" // to the principal
	TaskDone      TaskState = "done"
	TaskFailed    TaskState = "failed"
	TaskCancelled TaskState = "cancelled"
)

// Final reports whether nothing more will happen.
func (s TaskState) Final() bool { return s == TaskDone || s == TaskFailed || s == TaskCancelled }

// Live reports whether a worker has the task, or has been offered it.
func (s TaskState) Live() bool { return s == TaskOffered || s == TaskAccepted }
