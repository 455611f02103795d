package stops

import (
	"context"
	"slices"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/safetystop"
)

func (f *feature) resume(
	ctx context.Context, caller *api.Caller, shown client.Version, r client.ResumeRequest,
) (client.Resumed, error) {
	if caller.Principal() == nil && (r.Peer != "" || r.Drop) {
		return client.Resumed{}, protocol.Refused.Errorf(
			"resuming another agent, or dropping what is queued, takes the passphrase",
		)
	}
	if r.Peer != "" && shown != "" {
		return client.Resumed{}, protocol.Invalid.Errorf("a version is of this agent's own stops, and not of a peer's")
	}
	if r.Peer != "" {
		return f.resumePeer(ctx, caller.Principal(), r)
	}
	held, err := f.heldBack()
	if err != nil {
		return client.Resumed{}, err
	}
	if err := f.versions.Check(shown, "what stops the agent, or what waits to leave,", held.state()); err != nil {
		return client.Resumed{}, err
	}
	if r.Drop && slices.ContainsFunc(r.Stops, held.lacks) {
		return client.Resumed{}, protocol.Stale.Errorf("that stop has been ended or replaced, so nothing was dropped")
	}
	if r.Stops == nil {
		r.Stops = append([]protocol.MessageID{}, held.stops.IDs()...)
	}
	result := client.Resumed{Peer: f.self.AgentName}
	if r.Drop {
		if result.Dropped, err = f.outbound.Withdraw(held.waiting, protocol.ReasonCancelled); err != nil {
			return result, err
		}
	}
	err = f.db.UpdateUrgent(func(tx *store.Tx) error {
		f.journal.Record(tx, journal.Act{
			By:      caller.Authority(),
			Kind:    "resume",
			Summary: "Resumed the agent.",
			Detail:  resumption{r.Stops},
		})
		f.brake.Resume(tx, r.Stops)
		for _, peer := range f.peers.List(tx) {
			result.Leaving += f.courier.Undelivered(tx, peer.ID(), protocol.Ordinary, protocol.Emergency)
		}
		return nil
	})
	if result.State = f.brake.Standing().State; result.State != safetystop.Running {
		result.Leaving = 0
	}
	return result, err
}

// resumePeer resumes another agent of our principal, by naming those of its stops that we know of. If it
// answers in time with others that are older than this call, a second message names those.
func (f *feature) resumePeer(
	ctx context.Context,
	by *identity.Principal,
	r client.ResumeRequest,
) (client.Resumed, error) {
	began := time.Now()
	peer, err := store.Read(f.db, func(tx *store.Tx) (peer peers.Peer, err error) {
		if peer, err = f.peers.Find(tx, r.Peer); err == nil && r.Stops == nil {
			r.Stops, _ = f.known.Get(tx, peer.Card.Agent[:])
		}
		return peer, err
	})
	switch {
	case err != nil:
		return client.Resumed{}, err
	case !f.isOurs(peer):
		return client.Resumed{}, protocol.Refused.Errorf("only %s can resume %s", peer.Card.PrincipalName, peer.Name)
	case r.Drop:
		return client.Resumed{}, protocol.Invalid.Errorf(
			"what %s has queued can be dropped only on its own machine",
			peer.Name,
		)
	}
	s, err := f.sendResumption(ctx, by, peer, r.Stops, r.Wait)
	var older []protocol.MessageID
	for _, h := range s.Holding {
		if h.Millis > time.Since(began).Milliseconds() {
			older = append(older, h.ID)
		}
	}
	if err == nil && older != nil {
		s, err = f.sendResumption(ctx, by, peer, older, r.Wait)
	}
	return client.Resumed{Peer: peer.Name, State: s.State}, err
}

func (f *feature) sendResumption(
	ctx context.Context,
	by *identity.Principal,
	peer peers.Peer,
	ids []protocol.MessageID,
	wait client.Seconds,
) (standing, error) {
	draft, err := f.resumptions.Draft(protocol.Message{Tier: protocol.TierOpen}, resumption{ids})
	if err != nil {
		return standing{}, err
	}
	draft.Author = by
	outcome, err := store.Write(f.db, func(tx *store.Tx) (outbound.Outcome, error) {
		peer, err := f.peers.Find(tx, peer.ID().String())
		if err != nil {
			return outbound.Outcome{}, err
		}
		f.known.Delete(tx, peer.Card.Agent[:])
		return f.outbound.Submit(tx, outbound.To(peer), draft), nil
	})
	if err != nil {
		return standing{}, err
	}
	reply, err := outbound.AwaitReply[standing](ctx, f.db, f.outbound, outcome, wait)
	if err == nil && reply.Request.State == protocol.Rejected {
		err = protocol.Refused.Errorf("%s was not resumed, because %s", peer.Name, reply.Request.Detail)
	}
	return reply.Body, err
}

func (f *feature) admitResumption(_ *store.Tx, d courier.Delivery, _ resumption) protocol.Reason {
	if !f.isOurs(d.Peer) || d.Message.Signature == nil {
		return protocol.ReasonPrincipal
	}
	return ""
}

func (f *feature) takeResumption(tx *store.Tx, d courier.Delivery, r resumption) error {
	_, rest := f.brake.Resume(tx, r.Stops)
	f.acknowledge(tx, d, rest.At(protocol.At(time.Now())).State, rest)
	return nil
}
