package outbound

import (
	"context"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

// An Outcome is the answer of [Outbound.Submit]. Refused and held are not errors, so that
// their log entries commit.
type Outcome struct {
	// ID is the message's, or its ticket's, or zero if it was refused outright.
	ID protocol.MessageID
	// Reason is why it is not queued. If it is, Ref points at it.
	Reason protocol.Reason
	Ref    courier.Ref
}

// Held reports whether the message waits for the principal.
func (o Outcome) Held() bool { return o.Reason == protocol.ReasonHeld }

// Refused reports whether the message will never leave.
func (o Outcome) Refused() bool { return o.Reason != "" && !o.Held() }

// Err returns the error for a refusal, or nil.
func (o Outcome) Err() error {
	switch {
	case o.Reason == protocol.ReasonStopped:
		return protocol.Stopped.Errorf("nothing was sent, because %s", o.Reason.Explain())
	case o.Refused():
		return protocol.Refused.Errorf("nothing was sent, because %s", o.Reason.Explain())
	default:
		return nil
	}
}

// Sent returns the message's state as it was submitted.
func (o Outcome) Sent() client.Sent {
	if o.Reason != "" {
		return Sent(o.ID, courier.Status{State: o.Reason.State(), Reason: o.Reason})
	}
	return client.Sent{ID: o.ID, State: protocol.Queued}
}

// Sent returns a message's status for a client.
func Sent(id protocol.MessageID, status courier.Status) client.Sent {
	s := client.Sent{ID: id, State: status.State, Reason: status.Reason}
	if s.Reason != "" {
		s.Detail = s.Reason.Explain()
	}
	return s
}

var endings = map[tickets.Ending]protocol.Reason{
	"":              protocol.ReasonHeld,
	tickets.Denied:  protocol.ReasonDenied,
	tickets.Expired: protocol.ReasonExpired,
	tickets.Void:    protocol.ReasonWithdrawn,
}

// Locate returns what has become of the message, or held message, with that id.
func (g *Outbound) Locate(tx *store.Tx, id protocol.MessageID) (Outcome, bool) {
	if ref, ok := g.courier.Locate(tx, id); ok {
		return Outcome{ID: id, Ref: ref}, true
	}
	t, ok := g.tickets.Get(tx, protocol.TicketID(id))
	if !t.Result.IsZero() {
		return g.Locate(tx, t.Result)
	}
	if !ok || !holdsDraft(t) {
		return Outcome{}, false
	}
	return Outcome{ID: id, Reason: endings[t.Ending]}, true
}

// Status returns the stored state of a message.
func (g *Outbound) Status(tx *store.Tx, o Outcome) client.Sent {
	if o.Reason != "" {
		return o.Sent()
	}
	return Sent(o.ID, g.courier.Status(tx, o.Ref))
}

// Await returns the state of each message once none is queued, or the wait is over.
func (g *Outbound) Await(ctx context.Context, wait client.Seconds, outcomes ...Outcome) ([]client.Sent, error) {
	refs := make([]courier.Ref, 0, len(outcomes))
	for _, o := range outcomes {
		if o.Reason == "" {
			refs = append(refs, o.Ref)
		}
	}
	waiting, cancel := context.WithTimeout(ctx, wait.Duration())
	defer cancel()
	statuses, err := g.courier.Await(waiting, refs)
	states := make([]client.Sent, len(outcomes))
	var ended []client.Matter
	for i, o := range outcomes {
		if states[i] = o.Sent(); o.Reason == "" && err == nil {
			states[i], statuses = Sent(o.ID, statuses[0]), statuses[1:]
		}
		if states[i].Reason != "" && !o.ID.IsZero() {
			ended = append(ended, client.Matter{ID: o.ID, State: string(states[i].State)})
		}
	}
	g.Answered(ctx, ended...)
	return states, err
}

// AwaitOne is [Outbound.Await] for one message.
func (g *Outbound) AwaitOne(ctx context.Context, wait client.Seconds, o Outcome) (client.Sent, error) {
	states, err := g.Await(ctx, wait, o)
	return states[0], err
}
