package messaging

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

// keys maps the digest of a peer and an idempotency key to the id of the message
// sent with it. The key itself is the agent's text, and may be a secret.
var keys = store.Table{Name: "keys"}

func (f *feature) send(ctx context.Context, caller *api.Caller, r client.SendRequest) (client.Sent, error) {
	outcomes, err := f.submit(caller, client.BatchRequest{
		Peer: r.Peer, Texts: []string{r.Text}, Keys: []string{r.Key}, SendOptions: r.SendOptions,
	})
	if err != nil {
		return client.Sent{}, err
	}
	if r.Wait <= 0 && r.Key == "" {
		return outcomes[0].Sent(), nil
	}
	return f.outbound.AwaitOne(ctx, r.Wait, outcomes[0])
}

func (f *feature) sendBatch(
	ctx context.Context,
	caller *api.Caller,
	r client.BatchRequest,
) (batch client.Batch, err error) {
	outcomes, err := f.submit(caller, r)
	if err != nil {
		return batch, err
	}
	if last := len(outcomes) - 1; last >= 0 && outcomes[last].Refused() {
		batch.Refused, outcomes = outcomes[last].Sent(), outcomes[:last]
	}
	batch.IDs = make([]protocol.MessageID, len(outcomes))
	for i, o := range outcomes {
		batch.IDs[i] = o.ID
		if o.Held() {
			batch.Held = append(batch.Held, o.ID)
		}
	}
	if r.Wait > 0 {
		batch.Undelivered, err = f.undelivered(ctx, outcomes, r.Wait)
	}
	return batch, err
}

// submit submits r's texts in order, and stops after the first that is refused.
func (f *feature) submit(caller *api.Caller, r client.BatchRequest) ([]outbound.Outcome, error) {
	drafts, err := f.draft(r)
	if err != nil {
		return nil, err
	}
	return store.Write(f.db, func(tx *store.Tx) ([]outbound.Outcome, error) {
		peer, err := f.peers.Find(tx, r.Peer)
		if err != nil {
			return nil, err
		}
		if err := f.checkReply(tx, peer, r.ReplyTo); err != nil {
			return nil, err
		}
		outcomes := make([]outbound.Outcome, 0, len(drafts))
		for i, draft := range drafts {
			var key string
			if len(r.Keys) > 0 {
				key = r.Keys[i]
			}
			draft.Author = caller.Principal()
			outcome, repeated := f.sentWith(tx, peer, key)
			if !repeated {
				if err := checkDeadline(r.By); err != nil {
					return nil, err
				}
				outcome = f.outbound.Submit(tx, outbound.To(peer), draft)
				f.remember(tx, peer, key, outcome)
			}
			outcomes = append(outcomes, outcome)
			if outcome.Refused() {
				break
			}
		}
		return outcomes, nil
	})
}

func keyRow(under protocol.Key, peer peers.Peer, key string) []byte {
	row := under.MAC([]byte("idempotency key"), peer.Card.Agent[:], []byte(key))
	return row[:]
}

// sentWith returns what has become of the message that was sent with key.
func (f *feature) sentWith(tx *store.Tx, peer peers.Peer, key string) (outbound.Outcome, bool) {
	if key == "" {
		return outbound.Outcome{}, false
	}
	stored := tx.Get(keys, keyRow(f.self.DigestKey, peer, key))
	for _, earlier := range f.self.EarlierDigestKeys {
		if stored == nil {
			stored = tx.Get(keys, keyRow(earlier, peer, key))
		}
	}
	var id protocol.MessageID
	copy(id[:], stored)
	return f.outbound.Locate(tx, id)
}

func (f *feature) remember(tx *store.Tx, peer peers.Peer, key string, o outbound.Outcome) {
	if key != "" && !o.Refused() {
		tx.Put(keys, keyRow(f.self.DigestKey, peer, key), o.ID[:])
	}
}

// draft makes a draft of each text in r before any is sent, so that a mistake anywhere in r sends nothing.
func (f *feature) draft(r client.BatchRequest) (drafts []outbound.Draft, err error) {
	message := protocol.Message{
		Tier:    cmp.Or(r.Tier, protocol.TierOpen),
		By:      r.By,
		ReplyTo: r.ReplyTo,
		Private: r.Private,
	}
	if err := cmp.Or(checkCount(len(r.Texts)), checkKeys(r), message.Tier.Validate()); err != nil {
		return nil, err
	}
	if message.Topic, err = f.topic(message.Tier, r.Topic); err != nil {
		return nil, err
	}
	if message.Tier != protocol.TierFamily || r.Private {
		r.Summary = "" // nothing would show it
	}
	drafts = make([]outbound.Draft, len(r.Texts))
	for i, text := range r.Texts {
		if drafts[i], err = f.sender.Draft(message, body{text, r.Summary}); err != nil && len(drafts) > 1 {
			return nil, fmt.Errorf("text %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return drafts, nil
}

// topic returns the topic with that name. At Tier 1 it is only a label, and can be anything.
func (f *feature) topic(tier protocol.Tier, name string) (string, error) {
	if tier == protocol.TierOpen || name == "" {
		return name, nil
	}
	return store.Read(f.db, func(tx *store.Tx) (string, error) { return f.peers.Preferences(tx).Topic(tier, name) })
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

func (f *feature) checkReply(tx *store.Tx, peer peers.Peer, id protocol.MessageID) error {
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
	outcomes, err := store.Read(f.db, func(tx *store.Tx) ([]outbound.Outcome, error) { return f.locate(tx, r.IDs) })
	if err != nil {
		return nil, err
	}
	return f.undelivered(ctx, outcomes, r.Wait)
}

func (f *feature) locate(tx *store.Tx, ids []protocol.MessageID) ([]outbound.Outcome, error) {
	if err := checkCount(len(ids)); err != nil {
		return nil, err
	}
	outcomes := make([]outbound.Outcome, len(ids))
	for i, id := range ids {
		var ok bool
		if outcomes[i], ok = f.outbound.Locate(tx, id); !ok {
			return nil, protocol.Invalid.Errorf("this agent has sent no message %s", id)
		}
	}
	return outcomes, nil
}

func (f *feature) undelivered(
	ctx context.Context,
	outcomes []outbound.Outcome,
	wait client.Seconds,
) ([]client.Sent, error) {
	states, err := f.outbound.Await(ctx, wait, outcomes...)
	return slices.DeleteFunc(states, func(s client.Sent) bool { return s.State.Arrived() }), err
}
