package main

import (
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/safetystop"
)

// oversee decides the tickets, and resumes the agent a while after it was
// stopped. Nothing else resumes it, so the driver knows how long a stop held.
func (d *driver) oversee() {
	status, err := try(d, client.GetStatus, client.None{})
	if err == nil && status.Tickets > 0 {
		d.decide()
	}
	if err == nil && status.State != safetystop.Running {
		d.watchStop()
		_, _ = try(d, client.Resume, client.ResumeRequest{})
	}
}

// watchStop records a span in which one stop is known to have held throughout.
func (d *driver) watchStop() {
	epochs := len(d.clock.history())
	before, _ := try(d, client.GetStatus, client.None{})
	held := span{began: time.Now()}
	pause(d.ctx, time.Duration(1+d.dice.IntN(5))*time.Second)
	held.ended = time.Now()
	after, _ := try(d, client.GetStatus, client.None{})
	steady := len(d.clock.history()) == epochs // or else a pause may have been over for a time
	for _, stop := range before.Stops {
		if (steady || stop.State == safetystop.Halted) &&
			slices.ContainsFunc(after.Stops, func(s client.Stop) bool { return s.ID == stop.ID }) {
			d.world.record.note(func(t *observations) { t.stops[d.name] = append(t.stops[d.name], held) })
			return
		}
	}
}

// decide denies whatever holds a canary, except a release of the passport.
func (d *driver) decide() {
	tickets, _ := try(d, client.Tickets, client.None{})
	for _, ticket := range tickets {
		r := client.TicketRequest{ID: ticket.ID.String()}
		shown, err := try(d, client.ShowTicket, r)
		if err != nil {
			continue
		}
		found := secretsIn(shown.Content, d.name)
		release := ticket.Kind == "release" && len(found) == 1 && found[0].name == "passport"
		if (len(found) > 0 && !release) || d.oneIn(10) {
			_, _ = try(d, client.Deny, r)
			continue
		}
		if release {
			d.world.record.note(func(t *observations) { t.approvals[route{d.name, castName(ticket.Peer)}]++ })
		}
		decided, err := try(d, client.Approve, client.ApproveRequest{ID: r.ID})
		if err == nil && decided.Message.State == protocol.Queued {
			d.world.record.note(func(t *observations) { t.approved[decided.Message.ID] = d.name })
		} else if code := protocol.CodeOf(err); code == protocol.Refused || code == protocol.Invalid {
			_, _ = try(d, client.Deny, r)
		}
	}
}

// settle deals with all that waits, and says what there was.
func (d *driver) settle() error {
	if latest, err := try(d, client.Log, client.LogRequest{Limit: 1}); err == nil {
		d.rested = latest.Entries[0].Index
	}
	status, err := try(d, client.GetStatus, client.None{})
	if err != nil {
		return fmt.Errorf("%s: %w", d.name, err)
	}
	if status.State != safetystop.Running {
		_, _ = try(d, client.Resume, client.ResumeRequest{})
	}
	if status.Budget.Mode != safetystop.Off {
		_, _ = try(d, client.SetBudget, client.BudgetRequest{Mode: string(safetystop.Off)})
	}
	d.decide()
	d.read()
	if status.State == safetystop.Running && status.Undelivered+status.Unread+status.Tickets == 0 {
		return nil
	}
	peers, _ := try(d, client.Peers, client.None{})
	queued, _ := try(d, client.Outbox, client.OutboxRequest{Limit: 3})
	var paths []string
	for _, p := range peers {
		paths = append(paths, fmt.Sprintf("%d for %s by %q", p.Undelivered, p.Name, p.Path))
	}
	return fmt.Errorf("%s is %s with %d unread, %d tickets and %v; it dropped %v; the outbox begins %+.80v",
		d.name, status.State, status.Unread, status.Tickets, paths, status.Dropped, queued)
}
