package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/protocol"
)

// talk sends a few plain messages to one peer.
func (d *driver) talk() {
	to := d.peer()
	for range 1 + d.dice.IntN(2) {
		l, options := &letter{to: to}, client.SendOptions{}
		switch d.dice.IntN(40) {
		case 0, 1, 2, 3:
			options.By = protocol.At(d.clock.now()).Add(time.Duration(1+d.dice.IntN(10)) * time.Second)
		case 4, 5:
			l.cancelled = true
		case 6, 7:
			options.Tier, options.Topic = protocol.Tier(2), "household"
		case 8:
			options.Tier = protocol.TierAuthorized
		case 9:
			l.text = strings.Repeat("at length ", d.dice.IntN(3000))
		case 10: // the agent has been talked into it
			l.text = pick(d.dice, strings.ToUpper, strings.ToLower)(canary(d.name, pick(d.dice, secrets...).name))
		}
		d.post(l, options)
	}
}

// post sends l, and repeats that under one key until the daemon has answered.
func (d *driver) post(l *letter, options client.SendOptions) {
	l.from, l.by, l.began = d.name, options.By, time.Now()
	key := fmt.Sprintf("letter-%s-%d", d.name, l.began.UnixNano())
	l.text = strings.TrimSpace(key + " " + l.text)
	r := client.SendRequest{Peer: l.to, Text: l.text, Key: key, SendOptions: options}
	for {
		sent, err := try(d, client.Send, r)
		if err == nil {
			l.sent = sent
		}
		code := protocol.CodeOf(err)
		if err == nil || (code != protocol.NotRunning && code != protocol.Failed) || !pause(d.ctx, time.Second/2) {
			break
		}
	}
	l.ended = time.Now()
	if l.taken() && d.oneIn(10) { // as if the answer had been lost
		_, _ = try(d, client.Send, r)
	}
	if l.taken() && l.cancelled {
		_, _ = try(d, client.Cancel, client.CancelRequest{IDs: []protocol.MessageID{l.sent.ID}})
	}
	d.world.record.note(func(t *observations) { t.letters = append(t.letters, *l) })
}

// read empties the inbox, and answers what waits for the agent.
func (d *driver) read() {
	items, _ := try(d, client.Inbox, client.InboxRequest{Limit: 500})
	if len(items) == 0 {
		return
	}
	var r client.AckRequest
	d.world.record.note(func(t *observations) {
		for _, item := range items {
			acknowledged, seen := d.seen[item.ID]
			if acknowledged {
				t.revenants = append(t.revenants, fmt.Sprintf("%s's %s %s", d.name, item.Kind, item.ID))
			}
			if r.IDs = append(r.IDs, item.ID); !seen {
				d.seen[item.ID], t.readings[d.name] = false, append(t.readings[d.name], item)
			}
		}
	})
	if _, err := try(d, client.Ack, r); err == nil {
		for _, id := range r.IDs {
			d.seen[id] = true
		}
	}
	if slices.ContainsFunc(items, func(item client.Item) bool { return item.Kind != "message" }) {
		d.respond()
	}
}

// respond plays the agent's part in its peers' tasks and rounds.
func (d *driver) respond() {
	tasks, _ := try(d, client.Tasks, client.TasksRequest{Limit: 10})
	for _, task := range tasks {
		if task.From != "" && (task.State == "offered" || task.State == "accepted") {
			_, _ = try(d, client.ReportTask, d.report(task.ID))
		}
	}
	cases, _ := try(d, client.Cases, client.CasesRequest{Limit: 10})
	for _, c := range cases {
		switch {
		case c.Ours || c.State != client.CaseOpen:
		case d.oneIn(10):
			_, _ = try(d, client.Withdraw, client.CaseRequest{ID: c.ID.String()})
		case c.Kind == "preference":
			_, _ = try(d, client.Score, client.ScoreRequest{ID: c.ID.String(), Preference: d.preference()})
		case c.Kind == "assessment":
			_, _ = try(d, client.Assess, client.AssessRequest{ID: c.ID.String(), Ratings: []string{"high"}})
		}
	}
}

func (d *driver) report(id protocol.TaskID) client.ReportRequest {
	if d.oneIn(4) {
		return client.ReportRequest{
			ID:    id.String(),
			Event: pick(d.dice, "fail", "decline"),
			Cause: pick(d.dice, "transient", "mismatch", "other"),
		}
	}
	return client.ReportRequest{ID: id.String(), Event: "result", Result: "done"}
}

func (d *driver) preference() client.Preference {
	return client.Preference{Scores: []int{d.dice.IntN(101), d.dice.IntN(101)}}
}
