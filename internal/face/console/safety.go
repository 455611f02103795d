package console

import (
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/rule/numeral"
	"agentd/safetystop"
)

var (
	safetyPage = &page{name: "safety", title: "Safety", load: loadSafety}
	resumePage = &page{name: "resume", title: "Resume", section: "safety", still: true, load: loadResume}
)

var budgetOptions = []option{
	{
		string(safetystop.Default),
		"Default",
		"120 credits, refilled over a day. At zero, your agent's messages are refused.",
	},
	{
		string(safetystop.Strict),
		"Strict",
		"20 credits and no refill. At zero, your agent is halted until you resume it.",
	},
	{string(safetystop.Shadow), "Shadow", "Counts as usual, but only notes what it would have refused."},
	{string(safetystop.Off), "Off", "No limit. Nothing ends a runaway conversation by itself."},
}

// An alert links to its ticket while that is open.
type alert struct {
	client.Alert
	Open bool
}

type safetyData struct {
	Alerts []alert // newest first
	Modes  []option
	Budget client.Budget
	// Keys and Reach say how far the agent is held, and Gaps why that is no further.
	Keys, Reach string
	Gaps        []client.Gap
}

func loadSafety(v *visit) any {
	status, open := call(v, client.GetStatus, client.None{}), call(v, client.Tickets, client.None{})
	p := status.Protection
	d := safetyData{Modes: budgetOptions, Keys: p.Keys.Summary(), Reach: p.Reach(), Gaps: p.Gaps}
	d.Budget = call(v, client.GetBudget, client.None{})
	for _, r := range p.Connected() {
		d.Gaps = append(d.Gaps, r.Holes...)
	}
	for _, a := range slices.Backward(status.Alerts) {
		d.Alerts = append(
			d.Alerts,
			alert{a, slices.ContainsFunc(open, func(t client.Ticket) bool { return t.ID == a.Ticket })},
		)
	}
	return d
}

type resumeData struct {
	client.Resumable
	Outbox []client.Queued
}

// loadResume reads the version first, so that the texts are never older than it.
func loadResume(v *visit) any {
	return resumeData{call(v, client.ShowResume, client.None{}), call(v, client.Outbox, client.OutboxRequest{})}
}

func resume(v *visit) outcome {
	v.require(v.field("version") != "", "look at what would leave first")
	resumed := decide(v, client.Resume, client.ResumeRequest{Drop: v.field("drop") != ""})
	o := outcome{to: conversationsPage, Notice: "Your agent is running again."}
	if resumed.State != safetystop.Running {
		o = outcome{to: resumePage, Notice: "A newer stop still holds your agent. Look at it, and resume again."}
	}
	if resumed.Dropped > 0 {
		o.Notice += fmt.Sprintf(" You dropped %s.", numeral.Count(resumed.Dropped, "waiting message"))
	}
	return o
}

func pause(v *visit) outcome {
	length, err := time.ParseDuration(v.field("for"))
	v.require(err == nil && length > 0, "choose how long to pause")
	stopped := call(v, client.Pause, client.PauseRequest{For: client.In(length)})
	return outcome{to: safetyPage, Notice: reach(stopped)}
}

// reach says how much of our own agent a stop has stopped.
func reach(stopped []client.Stopped) string {
	if len(stopped) == 0 {
		return ""
	}
	s := stopped[0]
	text := fmt.Sprintf("Your agent is %s, and so are its tools.", s.State)
	if !s.Gated {
		text = fmt.Sprintf(
			"Your agent is %s, and cannot talk to other agents. Its other tools may still work, so close its program too if you are worried.",
			s.State,
		)
	}
	if s.Detail != "" {
		text += fmt.Sprintf(" Note that %s.", s.Detail)
	}
	return text
}

func setBudget(v *visit) outcome {
	decide(v, client.SetBudget, client.BudgetRequest{Mode: v.field("mode")})
	return outcome{to: safetyPage, Notice: "The budget is saved, and full again."}
}
