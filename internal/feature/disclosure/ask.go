package disclosure

import (
	"context"
	"strings"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/vault"
	"agentd/protocol"
)

func (f *feature) ask(ctx context.Context, caller *api.Caller, r client.AskRequest) (client.Answer, error) {
	r.Name = strings.TrimSpace(r.Name)
	if r.Name != "" && strings.TrimSpace(r.Purpose) == "" {
		return client.Answer{}, protocol.Invalid.Errorf("give a purpose: the other principal may have to decide on it")
	}
	draft, err := f.requests.Draft(protocol.Message{Tier: protocol.TierOpen}, request{r.Name, r.Purpose})
	if err != nil {
		return client.Answer{}, err
	}
	draft.Author = caller.Principal()
	outcome, err := store.Write(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		peer, err := f.peers.Find(tx, r.Peer)
		if err != nil {
			return outbound.Outcome{}, err
		}
		return f.outbound.Submit(tx, outbound.To(peer), draft), nil
	})
	if err != nil {
		return client.Answer{}, err
	}
	reply, err := outbound.AwaitReply[answer](ctx, f.db, f.outbound, outcome, r.Wait)
	if !reply.Replied {
		return client.Answer{Sent: reply.Request}, err
	}
	a := client.Answer{
		Sent: client.Sent{ID: outcome.ID, State: reply.Body.State, Detail: explanations[reply.Body.State]},
	}
	if fact := reply.Body.Fact; fact != nil {
		a.Untrusted, a.Value, a.Tier, a.Source, a.Observed = true, fact.Value, reply.Tier, fact.Source, fact.Observed
	} else if a.State == client.Listed {
		a.Untrusted, a.Available = true, append([]client.Askable{}, reply.Body.Available...)
	}
	return a, err
}

func (f *feature) admitAnswer(tx *store.Tx, d courier.Delivery, a answer) protocol.Reason {
	switch {
	case !f.requests.Awaited(tx, d):
		return protocol.ReasonUnasked
	case a.Fact != nil && a.Fact.Private(d.Message) && !vault.CanBorrow(tx, d.Peer.ID()):
		return protocol.ReasonLimit // what the screen cannot guard, the agent must not have
	default:
		return ""
	}
}

func (f *feature) takeAnswer(tx *store.Tx, d courier.Delivery, a answer) error {
	final := a.State != client.Pending
	f.outbound.NoteReply(tx, d, final)
	if final {
		inbox.Add(tx, d.Item)
	}
	if a.Fact != nil {
		f.vault.Borrow(tx, d.Peer.ID(), a.Fact.Name, d.Message.Tier, a.Fact.Value)
		f.outbound.NoteGranted(tx, d.Peer.ID(), *a.Fact)
	}
	return nil
}

func admitShare(tx *store.Tx, d courier.Delivery, g outbound.Given) protocol.Reason {
	if g.Private(d.Message) && !vault.CanBorrow(tx, d.Peer.ID()) {
		return protocol.ReasonLimit
	}
	return ""
}

func (f *feature) takeShare(tx *store.Tx, d courier.Delivery, g outbound.Given) error {
	inbox.Add(tx, d.Item)
	f.outbound.NoteGranted(tx, d.Peer.ID(), g)
	f.vault.Borrow(tx, d.Peer.ID(), g.Name, d.Message.Tier, g.Value)
	return nil
}
