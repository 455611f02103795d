package transcripts

import "agentd/protocol"

// The kinds of a [Stopped] or [Resumed] entry, and that of the act or the
// message by which a principal ends a stop.
const halted, paused, resume = "halted", "paused", "resume"

// stops checks what was sent against the stops that held at the time.
type stops struct {
	*Check
	// Both are keyed by who asked for the stop.
	halts  map[protocol.ID]bool
	pauses map[protocol.ID]protocol.Time
	// resuming is set from the principal's word until the stops that it ends are logged.
	resuming bool
}

func newStops(f *Findings) *stops {
	return &stops{
		Check: f.check(
			"stops",
			"The agent sent nothing ordinary while paused or halted, and began no emergency while halted.",
		),
		halts:  map[protocol.ID]bool{},
		pauses: map[protocol.ID]protocol.Time{},
	}
}

func (s *stops) add(index uint64, e *Entry, act string) {
	switch e.Event {
	case Stopped:
		s.begin(index, e)
	case Resumed:
		s.end(e)
	default:
		// A principal can also give their word through another agent of theirs.
		s.resuming = act == resume || (e.Event == Received && e.Kind == resume && e.Authored)
	}
	// What is not the agent's own is queued, and waits in the frozen lane.
	if e.Event != Sent || e.Lane == protocol.Stop || e.Automatic || e.Authored || e.Ticket != (protocol.TicketID{}) {
		return
	}
	s.Examined++
	if len(s.halts) > 0 {
		s.fail("entry %d: the agent sent a message to %s while halted", index, e.Peer.Short())
	} else if e.Lane == protocol.Ordinary && s.pausedAt(e.Time) {
		s.fail("entry %d: the agent sent a message to %s while paused", index, e.Peer.Short())
	}
}

func (s *stops) begin(index uint64, e *Entry) {
	switch {
	case len(s.halts)+len(s.pauses) == maxTracked:
		s.fail("entry %d: there are too many stops to follow", index)
	case e.Kind == paused:
		s.pauses[e.Peer] = max(s.pauses[e.Peer], e.Until)
	default:
		s.halts[e.Peer] = true
	}
}

// end records that a stop has ended, unless neither the principal nor the clock accounts for that.
func (s *stops) end(e *Entry) {
	if e.Kind == halted && s.resuming {
		delete(s.halts, e.Peer)
	} else if e.Kind == paused && (s.resuming || e.Time >= s.pauses[e.Peer]) {
		delete(s.pauses, e.Peer)
	}
}

// pausedAt reports whether a pause holds at a time, and forgets those that are over by then.
func (s *stops) pausedAt(now protocol.Time) bool {
	for by, until := range s.pauses {
		if now < until {
			return true
		}
		delete(s.pauses, by)
	}
	return false
}
