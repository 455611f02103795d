package delegation

import (
	"fmt"
	"slices"

	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/internal/state/inbox"
	"agentd/protocol"
)

const noticeSubject = "task"

// offerEnded ends a task whose offer was stopped on our side, so that no later attempt leaves
// in its place. One that the peer did not take goes to the next worker, or to the principal.
func (f *feature) offerEnded(tx *store.Tx, e outbound.Ending, _ protocol.Message, o offer) {
	if e.Stage == outbound.Refused { // whoever made the offer has yet to store the attempt, and deals with it
		return
	}
	t, ok := f.load(tx, o.Task)
	if !ok {
		return
	}
	if e.Stage == outbound.Arrived {
		t.Unsent = slices.DeleteFunc(t.Unsent, func(attempt int) bool { return attempt == o.Attempt })
		f.save(tx, &t)
		f.cancellations.Post(tx, e.Peer, cancellation{t.ID, o.Attempt}, false)
		return
	}
	t.Unsent = append(t.Unsent, o.Attempt)
	f.save(tx, &t)
	current := t.State.Live() && t.Attempt == o.Attempt
	retrying := (t.State.Live() || t.State == task.Waiting) && t.Worker() == peerPrefix+e.Peer.ID().String()
	switch {
	case e.Cancelled() && retrying:
		f.advance(tx, t, t.End(task.Cancelled, "its offer was cancelled", now()))
	case !current:
	case e.Stage == outbound.Rejected, e.Reason == protocol.ReasonTooLarge:
		note := "It did not arrive, because " + e.Reason.Explain() + "."
		f.take(tx, t, task.Report{Attempt: t.Attempt, Event: task.Decline, Cause: task.Mismatch, Note: note})
	default:
		t = f.advance(tx, t, t.End(task.Failed, "its offer was not allowed to leave", now()))
		if e.Denied() {
			f.tellDecision(tx, t, "Your principal denied its offer.")
		}
	}
}

// reportEnded keeps our copy of a peer's task in step with what the peer has heard.
func (f *feature) reportEnded(tx *store.Tx, e outbound.Ending, _ protocol.Message, r report) {
	outbound.TellAgent(tx, e)
	t, ok := f.load(tx, r.Task)
	if !ok || e.Stage == outbound.Refused || t.Attempt != r.Report.Attempt {
		return
	}
	said := afterReport[r.Report.Event]
	latest, _ := f.outbound.Locate(tx, t.Message)
	switch {
	case e.Stage == outbound.Arrived && t.State.Live():
		t.State = said
	case e.Stage == outbound.Arrived, t.State != said:
		return
	case e.Reason == protocol.ReasonUnasked: // the peer has given up on this attempt
		t.State = task.Cancelled
	case r.Report.Event == task.Accept && latest.ID == e.ID:
		t.State = task.Offered
	default:
		t.State = task.Accepted
	}
	f.save(tx, &t)
}

// closesOffer is the [outbound.Closing] of a cancellation, which a worker who has the offer must get.
func (f *feature) closesOffer(tx *store.Tx, c cancellation) (closes bool, offers []protocol.MessageID) {
	t, _ := f.tasks.Read(tx, c.Task[:]) // the worker of a damaged task must still stop
	for _, id := range t.Offers {
		if o, ok := f.offers.Sent(tx, id); ok && o.Attempt == c.Attempt {
			offers = append(offers, id)
		}
	}
	return !slices.Contains(t.Unsent, c.Attempt), offers
}

// notice says how a task of ours stands, with none of its worker's words.
func (f *feature) notice(tx *store.Tx, t stored) inbox.Notice {
	peer, _ := peerOf(t.Worker())
	text := fmt.Sprintf("Your task for %s is %s.", f.name(tx, t.Worker()), t.State)
	if last := t.History[len(t.History)-1].What; last != string(t.State) {
		text += " Its last step: " + last + "."
	}
	return inbox.Notice{Subject: noticeSubject, About: t.about(), State: string(t.State), Peer: peer, Text: text}
}

func (f *feature) tellDecision(tx *store.Tx, t stored, decision string) {
	n := f.notice(tx, t)
	n.ByPrincipal, n.Text = true, n.Text+" "+decision
	inbox.Tell(tx, n)
}

func (f *feature) quoteTask(tx *store.Tx, id protocol.MessageID) string {
	t, _ := f.tasks.Read(tx, id[:]) // a damaged task must not hide the notice
	if !t.From.IsZero() {           // a notice holds none of a peer's words
		return ""
	}
	return t.Brief.Text
}
