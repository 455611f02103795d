package disclosure

import (
	"context"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/tally"
	"agentd/internal/state/vault"
	"agentd/protocol"
)

func admitRequest(tx *store.Tx, d courier.Delivery, _ request) protocol.Reason {
	if !tally.Answers.Take(tx, d.Peer.ID()) {
		return protocol.ReasonLimit
	}
	return ""
}

// takeRequest answers from the peer's view alone.
func (f *feature) takeRequest(tx *store.Tx, d courier.Delivery, r request) error {
	view := f.vault.For(tx, d.Peer.ID(), d.Terms)
	if r.Name == "" {
		f.answers.Reply(tx, d.Peer, d.Item.ID, answer{State: client.Listed, Available: askable(view)})
		return nil
	}
	fact, value, ok := view.Get(r.Name)
	if !ok {
		f.tellOwner(tx, d.Peer, r.Name)
		tally.Refusals.Note(tx, d.Peer.ID().String())
		defer f.declined(tx, d.Peer)
		f.answers.Reply(tx, d.Peer, d.Item.ID, answer{State: client.Declined})
		return nil
	}
	message, body := outbound.Give(fact, value)
	message.ReplyTo = d.Item.ID
	draft, err := f.answers.Draft(message, answer{State: client.Released, Fact: &body})
	if err != nil {
		return err
	}
	asked, err := journal.At(tx, d.Item.Index).Entry()
	tx.Fail(err)
	draft.Facts, draft.Automatic, draft.Request = []vault.Value{
		fact.Value(),
	}, true, &outbound.Request{
		Purpose: r.Purpose,
		Sealed:  asked.Sealed,
	}
	if outcome := f.outbound.Submit(tx, outbound.To(d.Peer), draft); outcome.Held() {
		f.answers.Reply(tx, d.Peer, d.Item.ID, answer{State: client.Pending})
	}
	return nil
}

// askable lists as much of view as one message can hold.
func askable(view vault.View) (list []client.Askable) {
	const framing = 40
	size := 0
	for _, fact := range view.List() {
		if size += 2*(len(fact.Name)+len(fact.Topic)) + framing; size > protocol.MaxText { // quotes are escaped
			break
		}
		tier, topic := fact.Presented()
		list = append(list, client.Askable{Name: fact.Name, Tier: tier, Topic: topic})
	}
	return list
}

// answerEnded leaves no request without a last word. It gives a refusal, a denial, an
// expiry and a change of tier one and the same face.
func (f *feature) answerEnded(tx *store.Tx, e outbound.Ending, m protocol.Message, a answer) {
	switch {
	case e.Stage == outbound.Arrived, e.Reason == protocol.ReasonUnasked: // the peer waits no longer
	case a.State == client.Released, a.State == client.Listed:
		f.answers.Reply(tx, e.Peer, m.ReplyTo, answer{State: client.Declined})
	}
}

// closesRequest is the [outbound.Closing] of an answer.
func closesRequest(_ *store.Tx, a answer) (bool, []protocol.MessageID) {
	return a.State == client.Declined, nil
}

// tellOwner is the one look behind the view, and nothing of it reaches the peer.
func (f *feature) tellOwner(tx *store.Tx, peer peers.Peer, name string) {
	if fact, ok := f.vault.Get(tx, name); ok {
		f.alerts.RaiseAbout(tx, peer.ID(), "asked", vault.Key(name),
			"%s asked for %s (%s), and was told that it is not available.",
			peer.Whose(), protocol.QuoteName(fact.Name), fact.Describe())
	}
}

func (f *feature) share(ctx context.Context, caller *api.Caller, r client.ShareRequest) (client.Sent, error) {
	var why string
	var next protocol.Hint
	outcome, err := store.Write(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		peer, err := f.peers.Find(tx, r.Peer)
		if err != nil {
			return outbound.Outcome{}, err
		}
		fact, value, ok := f.vault.For(tx, peer.ID(), f.peers.OwnTerms(peer)).Get(r.Name)
		if !ok {
			why, next = f.whyWithheld(tx, peer, r.Name)
			return f.outbound.Refuse(tx, peer, shareKind, 0, protocol.ReasonWithheld), nil
		}
		draft, err := f.shares.Draft(outbound.Give(fact, value))
		if err != nil {
			return outbound.Outcome{}, err
		}
		draft.Facts, draft.Author = []vault.Value{fact.Value()}, caller.Principal()
		return f.outbound.Submit(tx, outbound.To(peer), draft), nil
	})
	if why != "" {
		refused := outcome.Sent()
		refused.Detail, refused.Next = why, next
		return refused, err
	}
	if err != nil || r.Wait <= 0 {
		return outcome.Sent(), err
	}
	return f.outbound.AwaitOne(ctx, r.Wait, outcome)
}
