package delegation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/rule/task"
	"agentd/internal/state/inbox"
	"agentd/internal/state/tally"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/transcripts"
)

func (f *feature) delegate(ctx context.Context, caller *api.Caller, r client.TaskRequest) (client.Task, error) {
	t := stored{
		ID:    protocol.TaskID(uuid.New()),
		Brief: brief{r.Text, string(r.Input), string(r.Schema)},
		Tier:  cmp.Or(r.Tier, protocol.TierOpen),
	}
	deadline := cmp.Or(r.By, now().Add(task.DefaultLife))
	_, err := task.ParseSchema(t.Brief.Schema)
	if err = cmp.Or(err, t.Brief.Validate()); err != nil {
		return client.Task{}, err
	}
	if t.Tier < protocol.TierOpen || t.Tier > protocol.TierFamily || deadline <= now() {
		return client.Task{}, protocol.Invalid.Errorf(
			"a task is Tier 1 or 2, and its deadline lies ahead; give a Tier 3 fact with share",
		)
	}
	if r.Timeout != 0 && r.Timeout.Duration() < time.Second { // or its timer would spin while it is held
		return client.Task{}, protocol.Invalid.Errorf("a task's timeout is at least a second")
	}
	outcome, err := store.Write(f.db, func(tx *store.Tx) (_ outbound.Outcome, err error) {
		if tickets.Count(tx, ticketKind) >= protocol.MaxAgentTickets {
			return outbound.Outcome{}, protocol.Refused.Errorf(
				"%d escalated tasks wait for the principal, so no more can be made",
				protocol.MaxAgentTickets,
			)
		}
		workers, err := f.route(tx, r)
		if err == nil {
			t.Topic, err = f.peers.Preferences(tx).Topic(t.Tier, r.Topic)
		}
		if err == nil && r.Quote != "" {
			t.Quoted, err = f.quote(tx, r.Quote, t.ID, workers)
		}
		if err != nil {
			return outbound.Outcome{}, err
		}
		t.Task = task.New(workers, cmp.Or(r.Timeout.Duration(), task.DefaultTimeout), deadline, now())
		outcome := f.offer(tx, &t, true)
		if !outcome.Refused() {
			f.commit(tx, stored{}, t)
		}
		return outcome, nil
	})
	if err = cmp.Or(err, outcome.Err()); err != nil {
		return client.Task{}, err
	}
	list, err := f.listTasks(ctx, caller, client.TasksRequest{ID: t.ID.String(), Wait: r.Wait})
	if err != nil {
		return client.Task{}, err
	}
	return list[0], nil
}

// quote returns the brief of a peer's task, for a task of ours to carry as a quotation.
func (f *feature) quote(tx *store.Tx, prefix string, id protocol.TaskID, workers []string) (brief, error) {
	theirs, err := f.find(tx, prefix)
	if err == nil &&
		(theirs.From.IsZero() || slices.ContainsFunc(workers, func(w string) bool { return strings.HasPrefix(w, peerPrefix) })) {
		err = protocol.Invalid.Errorf("only a peer's task can be quoted, and only to a local worker")
	}
	if theirs.Tier >= protocol.TierAuthorized {
		f.forget(tx, now().Add(protocol.SecretLife), id[:])
	}
	return theirs.Brief, err
}

// offer sends t's offer, if its worker is a peer.
func (f *feature) offer(tx *store.Tx, t *stored, byAgent bool) outbound.Outcome {
	id, isPeer := peerOf(t.Worker())
	t.Message = (protocol.MessageID{})
	if !isPeer {
		return outbound.Outcome{}
	}
	peer, paired := f.peers.Get(tx, id)
	draft, err := f.offers.Draft(protocol.Message{Tier: t.Tier, Topic: t.Topic}, offer{
		t.ID, t.Attempt, t.Deadline, t.Brief,
	})
	if err != nil || !paired {
		return outbound.Outcome{Reason: protocol.ReasonWithdrawn}
	}
	draft.Automatic = !byAgent
	outcome := f.outbound.Submit(tx, outbound.To(peer), draft)
	t.Message = outcome.ID
	if !outcome.Refused() {
		t.Offers = append(t.Offers, outcome.ID)
	}
	return outcome
}

// take applies a report to a task of ours.
func (f *feature) take(tx *store.Tx, t stored, r task.Report) (_ stored, counted bool) {
	next, counted := t.Take(r, func(result string) error {
		fits, err := task.ParseSchema(t.Brief.Schema)
		if err != nil {
			return err
		}
		return fits(result)
	}, now())
	return f.advance(tx, t, next), counted
}

// advance stores a task's new state and does what follows from it: withdrawing offers, recalling the last
// worker, offering it to the next, or escalating.
func (f *feature) advance(tx *store.Tx, before stored, next task.Task) stored {
	t := before
	t.Task = next
	over := before.State.Live() && (!t.State.Live() || t.Attempt != before.Attempt)
	// While a task goes on its offers stay in the outbox, where they can be seen and cancelled.
	givenUp := t.State != before.State && (t.State == task.Cancelled || t.State == task.Failed)
	if over || givenUp {
		f.save(tx, &t) // so that an offer's ending finds its attempt over
		if givenUp {
			f.outbound.WithdrawNow(tx, protocol.ReasonCancelled, t.Offers...)
		}
		withdrawn, _ := f.load(tx, t.ID)
		t.Unsent = withdrawn.Unsent
	}
	if over {
		f.recall(tx, before, t)
	}
	var refusal protocol.Reason
	if t.State == task.Offered && t.Attempt != before.Attempt {
		if outcome := f.offer(tx, &t, false); outcome.Refused() {
			refusal = outcome.Reason
		}
	}
	if t.State == task.Escalated && before.State != task.Escalated {
		t.Ticket = f.tickets.Open(tx, tickets.Ticket{
			Kind:    ticketKind,
			Tags:    []string{ticketKind},
			Digest:  f.tickets.Digest(tx, ticketKind, t.ID, t.Attempt),
			Expires: now().Add(protocol.TicketLife),
			Summary: fmt.Sprintf("A task that your agent gave to %s has not been done.", f.name(tx, t.Worker())),
		}, t.ID).ID
	}
	t = f.commit(tx, before, t)
	if refusal != "" {
		t, _ = f.take(tx, t, task.Report{
			Attempt: t.Attempt,
			Event:   task.Decline,
			Cause:   task.Mismatch,
			Note:    "It was not sent, because " + refusal.Explain() + ".",
		})
	}
	return t
}

// recall ends an attempt: it goes on the worker's record, and a peer is told to stop.
func (f *feature) recall(tx *store.Tx, before, t stored) {
	who := f.accountable(tx, before.Worker())
	if t.State == task.Done {
		tally.Kept.Note(tx, who)
		return
	} else if !t.State.Final() { // it was not we who ended it
		tally.Failed.Note(tx, who)
	}
	id, _ := peerOf(before.Worker())
	sent, found := f.outbound.WithdrawHeld(tx, before.Message)
	if !found { // a local worker gets no message
		return
	}
	if sent.Reason != "" || slices.Contains(t.Unsent, before.Attempt) { // the peer never had the offer
		return
	}
	if peer, paired := f.peers.Get(tx, id); paired {
		f.cancellations.Post(tx, peer, cancellation{t.ID, before.Attempt}, false)
	}
}

// commit stores t, with its place in a queue, its timer and its line in the log.
func (f *feature) commit(tx *store.Tx, before, t stored) stored {
	f.save(tx, &t)
	place := func(t stored) []byte { return append(queuePrefix(t.Worker()), store.Number(t.Number)...) }
	if before.State == task.Offered {
		tx.Delete(queues, place(before))
	}
	peer, isPeer := peerOf(t.Worker())
	if t.State == task.Offered && !isPeer {
		tx.Put(queues, place(t), t.ID[:])
	}
	if t.State == task.Offered && t.Attempt != before.Attempt && t.Tries == 1 { // a retry is the same delegation
		tally.Delegated.Note(tx, f.accountable(tx, t.Worker()))
	}
	// A later timer is set when the earlier fires, unless the task was escalated by then.
	if t.Due < before.Due || before.Due <= now() || before.State == task.Escalated {
		f.wake(tx, t)
	}
	if t.State != before.State || t.Attempt != before.Attempt {
		entry := transcripts.Entry{
			Event:   transcripts.Task,
			Peer:    peer,
			Message: t.about(),
			Reason:  protocol.Reason(t.State),
		}
		f.journal.Note(tx, entry, "Task %.8s is %s (%s, attempt %d).", t.ID, t.State, f.name(tx, t.Worker()), t.Attempt)
	}
	if t.State != before.State && (t.State.Final() || t.State == task.Escalated) {
		inbox.Tell(tx, f.notice(tx, t))
	}
	return t
}

func (f *feature) wake(tx *store.Tx, t stored) {
	if t.State.Live() || t.State == task.Waiting {
		f.tick(tx, t.Due, t.ID[:])
	}
}

// onTick moves a task on when its timer fires. A worker is not blamed for an offer that we kept from it,
// by a ticket, a stop or quiet hours.
func (f *feature) onTick(tx *store.Tx, id []byte) error {
	t, ok := f.load(tx, protocol.TaskID(id))
	switch sent, found := f.outbound.Locate(tx, t.Message); {
	case !ok:
	case now() < t.Due:
		f.wake(tx, t)
	case t.State.Live() && now() < t.Deadline && (found && sent.Held() || f.brake.Standing().State != safetystop.Running || f.hushed(tx, t)):
		f.advance(tx, t, t.Heard(now()))
	default:
		f.advance(tx, t, t.Tick(now()))
	}
	return nil
}

// hushed reports whether quiet hours keep a local worker from claiming t.
func (f *feature) hushed(tx *store.Tx, t stored) bool {
	_, isPeer := peerOf(t.Worker())
	return t.State == task.Offered && !isPeer && f.peers.Preferences(tx).Quiet.Holds(time.Now())
}

func (f *feature) cancel(_ context.Context, _ *api.Caller, r client.CaseRequest) (client.Task, error) {
	return store.Write(f.db, func(tx *store.Tx) (client.Task, error) {
		t, err := f.find(tx, r.ID)
		if err != nil || !t.From.IsZero() || t.State.Final() || t.State == task.Escalated {
			return client.Task{}, cmp.Or(
				err,
				protocol.Refused.Errorf("it is %s, or a peer's, and so not the agent's to cancel", t.State),
			)
		}
		t = f.advance(tx, t, t.End(task.Cancelled, "cancelled", now()))
		inbox.Forget(tx, t.about())
		return f.show(tx, t), nil
	})
}
