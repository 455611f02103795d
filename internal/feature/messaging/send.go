package messaging

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/api"
	"agentd/internal/courier"
	"agentd/internal/outbound"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/protocol"
)

// keys maps a peer and an idempotency key to the id of the message sent with it.
var keys = store.Table{Name: "keys"}

func (f *feature) send(ctx context.Context, _ *api.Caller, r client.SendRequest) (client.Sent, error) {
	refs, refused, err := f.submit(client.BatchRequest{Peer: r.Peer, Texts: []string{r.Text}, Keys: []string{r.Key}, SendOptions: r.SendOptions})
	switch {
	case err != nil || len(refs) == 0:
		return refused, err
	case r.Wait <= 0 && r.Key == "":
		return client.Sent{ID: refs[0].ID, State: protocol.Queued}, nil
	}
	statuses, err := f.wait(ctx, refs, r.Wait)
	if err != nil {
		return client.Sent{}, err
	}
	return sent(refs[0].ID, statuses[0]), nil
}

func (f *feature) sendBatch(ctx context.Context, _ *api.Caller, r client.BatchRequest) (client.Batch, error) {
	refs, refused, err := f.submit(r)
	batch := client.Batch{IDs: make([]protocol.MessageID, len(refs)), Refused: refused}
	for i, ref := range refs {
		batch.IDs[i] = ref.ID
	}
	if err == nil && r.Wait > 0 {
		batch.Undelivered, err = f.undelivered(ctx, refs, r.Wait)
	}
	return batch, err
}

// submit takes r's texts to the gate in order, up to the first that it refuses.
func (f *feature) submit(r client.BatchRequest) (refs []courier.Ref, refused client.Sent, err error) {
	drafts, err := f.draft(r)
	if err != nil {
		return nil, refused, err
	}
	err = f.db.Update(func(tx *store.Tx) error {
		peer, err := f.peers.Find(tx, r.Peer)
		if err != nil {
			return err
		}
		if err := f.checkReply(tx, peer, r.ReplyTo); err != nil {
			return err
		}
		for i, draft := range drafts {
			var key string
			if len(r.Keys) > 0 {
				key = r.Keys[i]
			}
			outcome := f.submitOnce(tx, peer, key, draft)
			if outcome.Refusal != "" {
				refused = sent(protocol.MessageID{}, courier.Status{State: protocol.Rejected, Reason: outcome.Refusal})
				break
			}
			refs = append(refs, outcome.Ref)
		}
		return nil
	})
	return refs, refused, err
}

func (f *feature) submitOnce(tx *store.Tx, peer policy.Peer, key string, draft outbound.Draft) outbound.Outcome {
	if key == "" {
		return f.gate.Submit(tx, peer, draft)
	}
	row := slices.Concat(peer.Card.Agent[:], []byte(key))
	if first := tx.Get(keys, row); first != nil {
		ref, _ := f.courier.Locate(tx, protocol.MessageID(first))
		return outbound.Outcome{Ref: ref}
	}
	outcome := f.gate.Submit(tx, peer, draft)
	if outcome.Refusal == "" {
		tx.Put(keys, row, outcome.Ref.ID[:])
	}
	return outcome
}

// draft checks all of r, so that a mistake anywhere in it sends nothing.
func (f *feature) draft(r client.BatchRequest) ([]outbound.Draft, error) {
	if err := cmp.Or(checkCount(len(r.Texts)), checkKeys(r), checkDeadline(r.By)); err != nil {
		return nil, err
	}
	message := protocol.Message{Tier: cmp.Or(r.Tier, protocol.TierOpen), Topic: r.Topic, By: r.By, ReplyTo: r.ReplyTo, Private: r.Private}
	drafts := make([]outbound.Draft, len(r.Texts))
	for i, text := range r.Texts {
		var err error
		if drafts[i], err = f.sender.Draft(message, body{text}); err != nil && len(drafts) > 1 {
			return nil, fmt.Errorf("text %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return drafts, nil
}

func checkKeys(r client.BatchRequest) error {
	if len(r.Keys) > 0 && len(r.Keys) != len(r.Texts) {
		return protocol.Invalid.Errorf("there are %d keys for %d texts", len(r.Keys), len(r.Texts))
	}
	for _, key := range r.Keys {
		if len(key) > protocol.MaxKey {
			return protocol.Invalid.Errorf("a key is limited to %d bytes", protocol.MaxKey)
		}
	}
	return nil
}

func checkDeadline(by protocol.Time) error {
	if by != 0 && by <= protocol.At(time.Now()) {
		return protocol.Invalid.Errorf("the deadline %s has passed already", by.Local().Format(time.DateTime))
	}
	return nil
}

func (f *feature) checkReply(tx *store.Tx, peer policy.Peer, id protocol.MessageID) error {
	if id.IsZero() {
		return nil
	}
	if item, ok := f.courier.Received(tx, id); ok && item.Peer == peer.ID() {
		return nil
	}
	if ref, ok := f.courier.Locate(tx, id); ok && ref.Peer() == peer.ID() {
		return nil
	}
	return protocol.Invalid.Errorf("there is no message %s to or from %s to reply to", id, peer.Name)
}

func (f *feature) await(ctx context.Context, _ *api.Caller, r client.AwaitRequest) ([]client.Sent, error) {
	var refs []courier.Ref
	err := f.db.View(func(tx *store.Tx) (err error) {
		refs, err = f.locate(tx, r.IDs)
		return err
	})
	if err != nil {
		return nil, err
	}
	return f.undelivered(ctx, refs, r.Wait)
}

func (f *feature) locate(tx *store.Tx, ids []protocol.MessageID) ([]courier.Ref, error) {
	if err := checkCount(len(ids)); err != nil {
		return nil, err
	}
	refs := make([]courier.Ref, len(ids))
	for i, id := range ids {
		var ok bool
		if refs[i], ok = f.courier.Locate(tx, id); !ok {
			return nil, protocol.Invalid.Errorf("this agent has sent no message %s", id)
		}
	}
	return refs, nil
}

func (f *feature) wait(ctx context.Context, refs []courier.Ref, wait client.Seconds) ([]courier.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.Duration())
	defer cancel()
	return f.courier.Await(ctx, refs)
}

func (f *feature) undelivered(ctx context.Context, refs []courier.Ref, wait client.Seconds) (list []client.Sent, err error) {
	statuses, err := f.wait(ctx, refs, wait)
	for i, status := range statuses {
		if !status.State.Arrived() {
			list = append(list, sent(refs[i].ID, status))
		}
	}
	return list, err
}
