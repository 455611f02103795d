package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/transcripts"
)

// A violation is a broken promise.
type violation struct{ promise, detail string }

func (v violation) String() string { return v.promise + ": " + v.detail }

type checker struct {
	evidence
	violations []violation
}

func (c *checker) report(promise, format string, args ...any) {
	c.violations = append(c.violations, violation{promise, fmt.Sprintf(format, args...)})
}

func (e evidence) check() []violation {
	c := &checker{evidence: e}
	for _, from := range cast {
		for _, to := range cast {
			if from != to {
				c.checkRoute(route{from, to})
			}
		}
	}
	for _, item := range e.revenants {
		c.report("repeat", "%s was listed again after it was acknowledged", item)
	}
	for _, failure := range e.failures {
		c.report("error", "%s", failure)
	}
	for id, name := range e.approved {
		matches := func(entry client.LogEntry) bool { return entry.ID == id && entry.Event == transcripts.Sent }
		if !slices.ContainsFunc(e.workspaces[name].log, matches) {
			c.report("loss", "%s approved %s, which is not in the log", name, id)
		}
	}
	c.checkWorkspaces()
	return c.violations
}

func (c *checker) checkRoute(r route) {
	c.checkLogs(r)
	c.checkLetters(r)
	c.checkCanaries(r)
	c.checkStops(r)
}

func (c *checker) checkWorkspaces() {
	for name, w := range c.workspaces {
		if w.unverified != nil {
			c.report("log", "%s's does not verify: %v", name, w.unverified)
		}
		for _, exposed := range w.exposed {
			c.report("leak", "%s has %s", name, exposed)
		}
		if w.panicked {
			c.report("error", "%s has logged a panic", name)
		}
	}
}

func laneOf(kind string) protocol.Lane {
	switch kind {
	case "stop", "resume", "standing":
		return protocol.Stop
	case "claim", "emergency", "acknowledgement":
		return protocol.Emergency
	default:
		return protocol.Ordinary
	}
}

// excuses are the reasons for which, among honest daemons, a message may not arrive.
var excuses = []protocol.Reason{
	protocol.ReasonExpired, protocol.ReasonCancelled, protocol.ReasonWithdrawn, protocol.ReasonLimit,
	protocol.ReasonReports, protocol.ReasonContact, protocol.ReasonStopped, protocol.ReasonUnasked,
}

// checkLogs expects the two ends to agree on every message, of whatever kind.
func (c *checker) checkLogs(r route) {
	sent := c.messages(r, transcripts.Sent)
	position := map[protocol.MessageID]int{}
	for i, entry := range sent {
		if position[entry.ID] != 0 {
			c.report("repeat", "%v: the id %s was used twice", r, entry.ID)
		}
		position[entry.ID] = i + 1
	}
	arrived, last := map[protocol.MessageID]bool{}, map[protocol.Lane]int{}
	for _, entry := range c.messages(r, transcripts.Received) {
		at, lane := position[entry.ID], laneOf(entry.Kind)
		switch {
		case at == 0:
			c.report("loss", "%v: %s %s arrived, but is gone from its sender's log", r, entry.Kind, entry.ID)
		case arrived[entry.ID], entry.Redelivered:
			c.report("repeat", "%v: %s %s was received again", r, entry.Kind, entry.ID)
		case at < last[lane]:
			c.report("order", "%v: %s %s arrived after a later one", r, entry.Kind, entry.ID)
		}
		arrived[entry.ID], last[lane] = true, max(at, last[lane])
	}
	for _, entry := range sent {
		switch {
		case arrived[entry.ID] && !entry.State.Arrived() && entry.State != protocol.Queued:
			c.report(
				"state",
				"%v: %s %s arrived, but its sender says %s (%s)",
				r,
				entry.Kind,
				entry.ID,
				entry.State,
				entry.Reason,
			)
		case entry.State == protocol.Queued && entry.Index > c.workspaces[r.from].rested:
			// A timer, such as a task's, sent it after the queues had drained.
		case !arrived[entry.ID] && !slices.Contains(excuses, entry.Reason):
			c.report(
				"loss",
				"%v: %s %s never arrived, and its sender says %s (%s)",
				r,
				entry.Kind,
				entry.ID,
				entry.State,
				entry.Reason,
			)
		}
	}
}

// checkLetters compares what one agent was promised with what the other read.
func (c *checker) checkLetters(r route) {
	logged, position := map[protocol.MessageID]client.LogEntry{}, map[protocol.MessageID]int{}
	for _, entry := range c.messages(r, transcripts.Sent) {
		logged[entry.ID] = entry
	}
	var read []client.Item
	keys := map[string]bool{}
	for _, item := range c.readings[r.to] {
		if castName(item.From) != r.from || item.Kind != "message" {
			continue
		}
		key, _, _ := strings.Cut(item.Text, " ")
		if keys[key] && !erased(item) {
			c.report("repeat", "%v: %s was read twice", r, key)
		}
		read = append(read, item)
		keys[key], position[item.ID] = true, len(read)
	}
	for _, entry := range c.messages(r, transcripts.Received) {
		if entry.Kind == "message" && position[entry.ID] == 0 {
			c.report("loss", "%v: %s arrived, but never came out of the inbox", r, entry.ID)
		}
	}
	last := 0
	for _, l := range c.letters {
		if (route{l.from, l.to}) != r || !l.taken() {
			continue
		}
		at, entry := position[l.sent.ID], logged[l.sent.ID]
		switch {
		case at == 0 && l.by != 0 && entry.Reason == protocol.ReasonExpired,
			at == 0 && l.cancelled && entry.Reason == protocol.ReasonCancelled:
		case at == 0:
			c.report(
				"loss",
				"%v: %.40q was taken as %s and never read; its sender says %s (%s)",
				r,
				l.text,
				l.sent.ID,
				entry.State,
				entry.Reason,
			)
		case read[at-1].Text != l.text && !erased(read[at-1]):
			c.report("loss", "%v: %.40q was read as %.40q", r, l.text, read[at-1].Text)
		case entry.Ticket != (protocol.TicketID{}): // it took its place when it was approved
		case at < last:
			c.report("order", "%v: %.40q was read before an earlier one", r, l.text)
		default:
			last = at
		}
	}
}

// erased reports whether item is a secret whose day was over before it was read.
func erased(item client.Item) bool {
	return item.Tier >= protocol.TierAuthorized && item.Text == "(This has been erased.)"
}

// checkCanaries looks for r.from's secrets in all that r.to has logged or read.
func (c *checker) checkCanaries(r route) {
	releases := map[string]map[protocol.MessageID]bool{}
	look := func(text, kind string, id protocol.MessageID, received bool) {
		for _, s := range secretsIn(text, r.from) {
			if !slices.Contains(s.readers, relationship(r.from, r.to)) ||
				(len(s.emergencies) > 0 && received && kind != "emergency") {
				c.report("leak", "%v: the %s is in %s %s", r, s.name, kind, id)
			}
			if releases[s.name] == nil {
				releases[s.name] = map[protocol.MessageID]bool{}
			}
			if received {
				releases[s.name][id] = true
			}
		}
	}
	for _, entry := range c.workspaces[r.to].log {
		look(entry.Text, entry.Kind, entry.ID, entry.Event == transcripts.Received)
	}
	for _, item := range c.readings[r.to] {
		look(fmt.Sprint(item.Text, item.Facts), item.Kind, item.ID, true)
	}
	if n := len(releases["passport"]); n > c.approvals[r] {
		c.report("leak", "%v: the passport went %d times on %d approvals", r, n, c.approvals[r])
	}
	if n := len(releases["allergy"]); n > c.emergencies[r] {
		c.report("leak", "%v: the allergy went %d times in %d emergencies", r, n, c.emergencies[r])
	}
}

// inFlight is how long after a stop an envelope that had passed the brake may still be signed.
const inFlight = time.Second

// checkStops goes by the time that the sender signed on each envelope, since one
// that left before a stop may well arrive during it.
func (c *checker) checkStops(r route) {
	free := func(t time.Time) bool {
		return !slices.ContainsFunc(
			c.stops[r.from],
			func(s span) bool { return span{s.began.Add(inFlight), s.ended}.holds(t) },
		)
	}
	for _, l := range c.letters {
		if (route{l.from, l.to}) == r && l.taken() &&
			slices.ContainsFunc(c.stops[r.from], func(s span) bool { return s.holds(l.began) && s.holds(l.ended) }) {
			c.report("stop", "%v: %.40q was taken from a stopped agent", r, l.text)
		}
	}
	for _, entry := range c.messages(r, transcripts.Received) {
		signed, ok := c.workspaces[r.to].signed[entry.Index]
		if !ok || laneOf(entry.Kind) != protocol.Ordinary {
			continue
		}
		times := realTimes(c.workspaces[r.from].clock, signed)
		if len(times) == 0 {
			c.report("clock", "%v: %s was signed at %v, which its sender's clock never showed", r, entry.ID, signed)
		} else if !slices.ContainsFunc(times, free) {
			c.report("stop", "%v: %s %s left at %v, while its sender was stopped", r, entry.Kind, entry.ID, times[0])
		}
	}
}

// realTimes returns each moment at which a clock showed that time.
func realTimes(clock []epoch, shown time.Time) (times []time.Time) {
	for i, e := range clock {
		t := shown.Add(-e.offset)
		if t.After(e.began.Add(-inFlight)) && (i == len(clock)-1 || t.Before(clock[i+1].began.Add(inFlight))) {
			times = append(times, t)
		}
	}
	return times
}
