package main

import (
	"context"
	"fmt"
	"time"

	"agentd/client"
)

// coordinate uses one feature other than plain messages.
func (d *driver) coordinate() {
	peer, fact := d.peer(), pick(d.dice, secrets...).name
	switch d.dice.IntN(32) {
	case 0, 1, 2, 3:
		_, _ = try(
			d,
			client.Ask,
			client.AskRequest{Peer: peer, Name: pick(d.dice, fact, fact, fact, "missing", ""), Purpose: "for a form"},
		)
	case 4, 5, 6:
		_, _ = try(d, client.Share, client.ShareRequest{Peer: peer, Name: fact})
	case 7:
		d.emergency(peer)
	case 8:
		d.brake(peer)
	case 9:
		_, _ = try(d, client.Nudge, client.NudgeRequest{Peer: peer, Word: "check-in"})
	case 10:
		r := client.SetFactRequest{Name: "bin-day", Value: fmt.Sprint("day ", d.dice.IntN(3)), Tier: 1}
		_, _ = tryAs(d, d.principal, client.SetFact, r)
		_, _ = try(d, client.OpenConflict, client.ConflictRequest{Peer: peer, Kind: "information", Name: r.Name})
	case 11:
		_, _ = try(d, client.OpenConflict, client.ConflictRequest{
			Peer:       peer,
			Kind:       "preference",
			Question:   "Where to?",
			Options:    []string{"sea", "hills"},
			Preference: d.preference(),
		})
	case 12:
		_, _ = try(
			d,
			client.Schedule,
			client.ScheduleRequest{Peers: []string{peer}, For: client.In(time.Hour), Title: "Lunch"},
		)
	case 13:
		_, _ = try(
			d,
			client.Assess,
			client.AssessRequest{Peers: []string{peer}, Tools: []string{"shell"}, Ratings: []string{"low"}},
		)
	case 14:
		task, err := try(d, client.NewTask, client.TaskRequest{Text: "Book a table.", To: []string{peer}, Tier: 1})
		if err == nil && d.oneIn(3) {
			_, _ = try(d, client.CancelTask, client.CaseRequest{ID: task.ID.String()})
		}
	case 15:
		d.employ()
	case 16:
		_, _ = try(d, client.RenewLink, client.PeerRequest{Peer: peer})
	case 17:
		_, _ = try(d, client.Consult, client.ConsultRequest{Action: "Move the dentist.", Wanted: true})
	case 18:
		_, _ = try(
			d,
			client.SetBudget,
			client.BudgetRequest{Mode: pick(d.dice, "default", "default", "shadow", "off", "strict")},
		)
	case 19:
		if d.oneIn(4) {
			_, _ = try(
				d,
				client.OpenConflict,
				client.ConflictRequest{Peer: peer, Kind: pick(d.dice, "boundary", "relationship")},
			)
		}
	}
}

func (d *driver) emergency(peer string) {
	r := client.EmergencyRequest{
		Peer:      peer,
		Condition: pick(d.dice, "medical", "medical", "child-safety"),
		Reason:    "a fall",
	}
	expect := func(releasing route) {
		if r.Condition == "medical" {
			d.world.record.note(func(t *observations) { t.emergencies[releasing]++ })
		}
	}
	if d.oneIn(2) {
		expect(route{peer, d.name})
		_, _ = try(d, client.Claim, r)
	} else {
		expect(route{d.name, peer})
		_, _ = try(d, client.Declare, r)
	}
}

func (d *driver) brake(peer string) {
	r := client.StopRequest{Peer: pick(d.dice, "", peer)}
	switch d.dice.IntN(4) {
	case 0:
		_, _ = try(d, client.Halt, r)
	case 1:
		_, _ = try(d, client.Pause, client.PauseRequest{StopRequest: r, For: pick[client.Seconds](d.dice, 2, 600)})
	}
}

// employ has a local worker do one task.
func (d *driver) employ() {
	granted, err := try(d, client.Grant, client.GrantRequest{From: "researcher"})
	if err != nil {
		return
	}
	worker := &seat{Redialer: client.NewRedialer(d.home), enter: func(ctx context.Context, conn *client.Conn) error {
		_, err := client.Assume.Call(ctx, conn, client.TokenRequest{Token: granted.Token})
		return err
	}}
	defer worker.Close()
	_, _ = try(
		d,
		client.NewTask,
		client.TaskRequest{Text: "Find a plumber.", To: []string{granted.ID.String()}, Tier: 1},
	)
	tasks, _ := tryAs(d, worker, client.ClaimTask, client.ClaimRequest{})
	for _, task := range tasks {
		_, _ = tryAs(d, worker, client.ReportWork, d.report(task.ID))
	}
	_, _ = try(d, client.Revoke, client.CaseRequest{ID: granted.ID.String()})
}
