// Package nudges passes one kind word from one agent to another, in such a way
// that the sender learns nothing of what became of it.
package nudges

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core"
	"agentd/internal/core/api"
	"agentd/internal/core/courier"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/internal/state/timer"
	"agentd/nudge"
	"agentd/protocol"
	"agentd/tiers"
)

var kind = courier.Kind{
	Name: "nudge", Type: protocol.Notification, Level: protocol.LevelCoordination, Secret: true, Life: nudge.Life,
	Discord: courier.Unseen,
}

type body struct {
	Word string `json:"word" screen:"no: it is from a fixed list"`
}

func (b body) Validate() error {
	if w, err := nudge.Find(b.Word); err != nil || w.Padded() != b.Word {
		return errors.New("the word is not on the list")
	}
	return nil
}

func (b body) Describe() string {
	w, _ := nudge.Find(b.Word)
	return fmt.Sprintf(
		"%s: %s Pass it on as a gentle idea of your own if the moment is right, or let it go. Do not answer it.",
		w.Word, w.Meaning)
}

// A pair is the nudges between us and one peer.
type pair struct {
	Asked    nudge.History `json:"asked"`
	Departed nudge.History `json:"departed"`
	Taken    nudge.History `json:"taken"`
	// Waiting is when each nudge leaves that has neither left nor been withdrawn.
	Waiting []protocol.Time `json:"waiting,omitempty"`
}

type feature struct {
	self     *identity.Agent
	db       *store.Store
	journal  *journal.Journal
	peers    *peers.Table
	outbound *outbound.Outbound
	pairs    *store.Records[pair]
	sender   outbound.Sender[body]
	depart   timer.Timer
}

// Register adds the feature's message kind and operations.
func Register(p core.Parts) {
	f := &feature{
		self:     p.Self,
		db:       p.DB,
		journal:  p.Journal,
		peers:    p.Peers,
		outbound: p.Outbound,
		pairs:    store.NewRecords[pair]("nudges"),
	}
	// The sender is to learn nothing of what became of a nudge.
	f.sender = outbound.Register(p.Outbound, kind, courier.Handler[body]{Admit: f.admit, Take: f.take},
		outbound.NobodyWaits)
	f.depart = p.Timers.Register("nudge", f.send)
	p.Outbound.SetDelayer(f)
	api.Handle(p.API, client.Nudge, f.nudge)
	api.Handle(p.API, client.NudgeWords, func(context.Context, *api.Caller, client.None) ([]nudge.Word, error) {
		return nudge.Words, nil
	})
}

var wordContext = []byte("agentd/1 nudge")

func (f *feature) nudge(_ context.Context, _ *api.Caller, r client.NudgeRequest) (client.Nudged, error) {
	word, err := nudge.Find(r.Word)
	if err != nil {
		return client.Nudged{}, err
	}
	return store.Write(f.db, func(tx *store.Tx) (client.Nudged, error) {
		peer, err := f.peers.Find(tx, r.Peer)
		if err == nil {
			err = f.sender.Reaches(peer)
		}
		now := protocol.At(time.Now())
		p, _ := f.pairs.Get(tx, peer.Card.Agent[:])
		switch {
		case err != nil:
			return client.Nudged{}, err
		case peer.Template.Nudges != tiers.On:
			return client.Nudged{}, protocol.Refused.Errorf("our principal has nudges off for %s", peer.Name)
		case now < p.Asked.Next():
			return client.Nudged{}, protocol.Refused.Errorf(
				"nudges are limited to one a day and three a week; the next to %s can be asked for at %s", peer.Name,
				p.Asked.Next().Local().Format(time.DateTime))
		}
		leaves := p.Departed.Departure(now, rand.Float64())
		p.Asked, p.Departed, p.Waiting = p.Asked.Add(now), p.Departed.Add(leaves), append(p.Waiting, leaves)
		f.pairs.Put(tx, peer.Card.Agent[:], p)
		f.depart(
			tx,
			leaves,
			slices.Concat(
				peer.Card.Agent[:],
				store.Number(uint64(leaves)),
				f.self.StorageKey.Encrypt([]byte(word.Padded()), wordContext),
			),
		)
		return client.Nudged{State: protocol.Queued, Leaves: leaves}, nil
	})
}

// KeptBack implements [outbound.Delayer].
func (f *feature) KeptBack(tx *store.Tx, peer protocol.ID) (list []outbound.KeptBack) {
	p, _ := f.pairs.Get(tx, peer[:])
	for _, leaves := range p.Waiting {
		list = append(list, outbound.KeptBack{Peer: peer, Leaves: leaves})
	}
	return list
}

// Show implements [outbound.Delayer].
func (f *feature) Show(tx *store.Tx, k outbound.KeptBack) client.Queued {
	p, _ := f.pairs.Get(tx, k.Peer[:])
	return client.Queued{
		Sent: client.Sent{State: protocol.Queued}, To: f.peers.Name(tx, k.Peer), Kind: kind.Name,
		Tier: protocol.TierOpen, Time: p.Asked[len(p.Asked)-1], By: k.Leaves.Add(nudge.Life - time.Hour),
		Text: "A nudge, due at " + k.Leaves.Local().Format(time.DateTime) + ".",
	}
}

// TakeBack implements [outbound.Delayer].
func (f *feature) TakeBack(tx *store.Tx, k outbound.KeptBack) bool {
	p, _ := f.pairs.Get(tx, k.Peer[:])
	i := slices.Index(p.Waiting, k.Leaves)
	if i < 0 {
		return false
	}
	p.Waiting = slices.Concat(p.Waiting[:i], p.Waiting[i+1:])
	f.pairs.Put(tx, k.Peer[:], p)
	return true
}

// send lets the nudge go, unless it was withdrawn or our principal has turned
// nudges off meanwhile. Its subject is the peer, when it leaves, and the word.
func (f *feature) send(tx *store.Tx, subject []byte) error {
	const timeAt, wordAt = len(protocol.ID{}), len(protocol.ID{}) + 8
	id, leaves := protocol.ID(subject[:timeAt]), protocol.Time(store.ParseNumber(subject[timeAt:wordAt]))
	if !f.TakeBack(tx, outbound.KeptBack{Peer: id, Leaves: leaves}) {
		return nil
	}
	peer, paired := f.peers.Get(tx, id)
	word, err := f.self.StorageKey.Decrypt(subject[wordAt:], wordContext)
	if err != nil || !paired || peer.Template.Nudges != tiers.On {
		return nil
	}
	draft, err := f.sender.Draft(
		protocol.Message{
			Tier:    protocol.TierOpen,
			Private: true,
			By:      protocol.At(time.Now()).Add(nudge.Life - time.Hour),
		},
		body{string(word)},
	)
	if err == nil {
		draft.Automatic = true
		f.outbound.Submit(tx, outbound.To(peer), draft)
	}
	return err
}

// admit counts a nudge whether or not we have opted out, so that the limit shows nothing.
func (f *feature) admit(tx *store.Tx, d courier.Delivery, _ body) protocol.Reason {
	now := protocol.At(time.Now())
	p, _ := f.pairs.Get(tx, d.Peer.Card.Agent[:])
	switch {
	case d.Message.Topic != "" || d.Message.Tier != protocol.TierOpen || !d.Message.ReplyTo.IsZero():
		return protocol.ReasonMalformed // each would be a way to say more
	case !d.Message.Private:
		return protocol.ReasonMalformed // it could be mirrored
	case !p.Taken.Admits(now):
		return protocol.ReasonLimit
	}
	p.Taken = p.Taken.Add(max(now, p.Taken.Next())) // so that the slack does not add up
	f.pairs.Put(tx, d.Peer.Card.Agent[:], p)
	return ""
}

func (f *feature) take(tx *store.Tx, d courier.Delivery, _ body) error {
	if d.Peer.Template.Nudges == tiers.On {
		inbox.Add(tx, d.Item.Silently())
	} else {
		f.journal.Erase(tx, d.Item.Index, "A nudge was erased unread, because nudges are off for this peer.")
	}
	return nil
}
