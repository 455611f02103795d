package daemon_test

import (
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/daemontest"
	"agentd/internal/task"
)

func TestATaskThatNoLocalWorkerTakesIsEscalated(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice", 0, 1, 2, 3)
		Do(alice, client.NewTask, client.TaskRequest{Text: "Find a plumber.", To: []string{"researcher"}, Timeout: 60})
		w.Settle(6 * time.Hour)
		Equal(w, "its state", Do(alice, client.Tasks, client.TasksRequest{})[0].State, task.Escalated)
	})
}
