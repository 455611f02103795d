package courier

import (
	"slices"
	"time"

	"agentd/internal/rule/backoff"
	"agentd/protocol"
)

// windowBytes bounds what is on its way to a peer, on one lane.
const windowBytes = 4 << 20

// retransmit is the wait for a receipt. A new path cuts it short.
var retransmit = backoff.Schedule{First: time.Second, Longest: 30 * time.Second}

// A window tracks what a sender has in flight. It is go-back-N: when a receipt is overdue, everything
// after the last confirmed position is sent again.
type window struct {
	numbered  uint64 // the last message on disk
	confirmed uint64 // the last that the peer has
	sent      uint64 // the last that has left
	troubled  uint64 // the last that was voided or rejected since we started
	flights   []flight

	// retryAt is when to go back, or zero if nothing awaits a receipt.
	retryAt  time.Time
	attempts int
	// blocked is set while there is no path, and stall while the peer takes
	// nothing. Then one run at a time is enough to find out if that has changed.
	blocked bool
	stall   protocol.Reason
	// wentBack is set once the window has been sent again. One loss draws several receipts, and only the
	// first should cause that.
	wentBack bool

	// stale is set while what is queued is older than this run of the daemon, and the peer has yet to be heard.
	stale bool
	// doubted is set while the queue is being reviewed.
	doubted bool
	// carries is the largest frame that the path takes, once it has refused one.
	carries int

	due protocol.Time // no deadline is earlier; zero if there is none

	// These say that we owe the peer a receipt for its messages: a plain one, one that says that our agent
	// has read, or a greeting.
	report, read, greet bool
	// full is set while the peer is waiting for room in our inbox.
	full bool
}

// A flight is one run that has not been confirmed.
type flight struct {
	through uint64
	bytes   int
}

// open reports whether another run may leave.
func (w *window) open() bool {
	bytes := 0
	for _, f := range w.flights {
		bytes += f.bytes
	}
	return w.sent < w.numbered && !w.blocked && bytes < windowBytes && (w.stall == "" || bytes == 0)
}

// launch records that the run after w.sent is leaving.
func (w *window) launch(f flight, schedule backoff.Schedule, now time.Time) {
	w.sent, w.flights = f.through, append(w.flights, f)
	if w.retryAt.IsZero() {
		w.retryAt = now.Add(schedule.Delay(w.attempts))
	}
}

// block stops sending until the next retry.
func (w *window) block(now time.Time) {
	w.blocked, w.retryAt = true, now.Add(retransmit.Delay(w.attempts))
}

// goBack has everything unconfirmed sent again.
func (w *window) goBack() {
	w.sent, w.flights, w.retryAt, w.blocked, w.wentBack = w.confirmed, nil, time.Time{}, false, true
}

// restart is goBack when there is reason to hope.
func (w *window) restart() {
	w.goBack()
	w.attempts, w.stall, w.wentBack, w.carries = 0, "", false, 0
}

// tick rewinds the window if a receipt is overdue, and reports whether the peer gave no answer at all.
func (w *window) tick(now time.Time) (silence bool) {
	if w.retryAt.IsZero() || now.Before(w.retryAt) {
		return false
	}
	silence = !w.blocked && w.stall == ""
	w.attempts++
	w.goBack()
	return silence
}

// confirm takes in a receipt that reaches through.
func (w *window) confirm(through uint64, r protocol.Receipt, now time.Time) {
	w.stale = false
	if r.Witnessed != nil && w.blocked {
		w.goBack()
	}
	if through > w.confirmed {
		w.confirmed, w.sent = through, max(w.sent, through)
		w.flights = slices.DeleteFunc(w.flights, func(f flight) bool { return f.through <= through })
		w.attempts, w.stall, w.wentBack, w.blocked, w.retryAt = 0, "", false, false, time.Time{}
		if w.sent > w.confirmed {
			w.retryAt = now.Add(retransmit.First)
		}
	}
	switch {
	case r.Greeting:
		w.restart()
		w.report = true
	case r.Stall == protocol.ReasonGap && !w.wentBack:
		w.goBack()
	case r.Stall != "" && r.Stall != protocol.ReasonGap && w.confirmed < w.numbered:
		w.stall = r.Stall
	}
}

// runBytes returns the size at which a run ends.
func (w *window) runBytes() int {
	// The usual size of a run. A longer one saves next to nothing on signatures, and keeps the receiver
	// waiting.
	const usual = 128 << 10
	if w.carries == 0 {
		return usual
	}
	return min(usual, w.carries/2) // which leaves room for base64 and the headers
}
