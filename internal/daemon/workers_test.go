package daemon_test

import (
	"testing"
	"time"

	"agentd/client"
	"agentd/internal/rule/task"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func TestATaskThatNoLocalWorkerTakesIsEscalated(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice", 0, 1, 2, 3)
		Do(alice, client.NewTask, client.TaskRequest{Text: "Find a plumber.", To: []string{"researcher"}, Timeout: 60})
		w.Settle(6 * time.Hour)
		Equal(w, "its state", Do(alice, client.Tasks, client.TasksRequest{})[0].State, task.Escalated)
	})
}

func TestATaskWithNoWorkerNamedFindsItsRole(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice", 0, 1, 2, 3)
		for text, want := range map[string]string{
			"Diagnose the slow Wi-Fi.": "investigator", "Review this lease.": "analyst",
			"Research heat pumps.": "researcher", "Renew the domain.": "admin",
		} {
			Equal(w, text, Do(alice, client.NewTask, client.TaskRequest{Text: text}).Worker, want)
		}
		byVerb := Do(alice, client.NewTask, client.TaskRequest{Text: "The lease.", Skill: "review"})
		Equal(w, "the worker for the skill review", byVerb.Worker, "analyst")
		_, err := Try(alice, client.NewTask, client.TaskRequest{Text: "The lease."})
		Equal(w, "a text with no cue", protocol.CodeOf(err), protocol.Invalid)
	})
}

func TestAGuessedSkillSendsNothingToAPeer(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice, bob := w.Add("alice", 0, 1, 2, 3), w.Add("bob", 0, 1, 2, 3)
		w.Pair(alice, "spouse", bob, "spouse")
		AsPrincipal(alice, client.SetRoute, client.RouteRequest{Skill: "administration", Workers: []string{"bob"}})
		request := client.TaskRequest{Text: "Renew the domain."}
		_, err := Try(alice, client.NewTask, request)
		Equal(w, "the guess", protocol.CodeOf(err), protocol.Invalid)
		request.Skill = "administration"
		Equal(w, "the worker for the skill", Do(alice, client.NewTask, request).Worker, "bob")
	})
}

func TestCalibrationCountsEachDelegation(t *testing.T) {
	Run(t, 0, func(w *World) {
		alice := w.Add("alice", 0, 1, 2, 3)
		// Nobody claims it, so it is tried three times with the investigator, and then with the analyst.
		Do(alice, client.NewTask, client.TaskRequest{Text: "Why is the disk full?", Timeout: 60})
		w.Settle(time.Hour)
		for range 2 { // as the user's hook and the machine's both do
			Do(alice, client.NoteDelegation, client.DelegationRequest{Role: "Analyst", Key: "one call"})
		}
		_, err := Try(alice, client.NoteDelegation, client.DelegationRequest{Role: "general-purpose"})
		Equal(w, "a sub-agent that is no role", protocol.CodeOf(err), protocol.Invalid)
		for _, r := range Do(alice, client.Calibrate, client.None{}) {
			Equal(w, r.Name, r.Delegated, map[string]int{"investigator": 1, "analyst": 2}[r.Name])
		}
	})
}
