package courier

import (
	"errors"
	"time"

	"agentd/internal/core/link"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/tiers"
	"agentd/transcripts"
)

// An arrival is a run, decoded as far as it can be outside the store's writer.
type arrival struct {
	link.Opened
	route
	run      protocol.Run
	messages []incoming

	evidence []byte // nil once it has been stored
	digest   protocol.Bytes
}

type incoming struct {
	protocol.Message // unsealed
	id               protocol.MessageID
	encoded          []byte
	sealed           bool
	kind             registered
	body             Body
	fault            protocol.Reason // why it cannot be taken, whatever the relationship
}

// Deliver implements [link.Courier].
func (c *Courier) Deliver(lane protocol.Lane, envelopes []link.Opened) {
	var arrivals []*arrival
	for _, o := range envelopes {
		if o.Method == protocol.MethodReceipt {
			c.takeReceipt(o)
		} else if a, err := c.decode(lane, o); err != nil {
			c.links.Drop("malformed")
		} else {
			arrivals = append(arrivals, a)
		}
	}
	// Runs of one stream share a transaction and a receipt.
	for len(arrivals) > 0 {
		n := 1
		for n < len(arrivals) && arrivals[n].route == arrivals[0].route && arrivals[n].First.Stream() == arrivals[0].First.Stream() {
			n++
		}
		c.receive(arrivals[:n])
		arrivals = arrivals[n:]
	}
}

func (c *Courier) decode(lane protocol.Lane, o link.Opened) (*arrival, error) {
	run, err := protocol.ParseRun(o.Envelope, o.Payload)
	if err != nil {
		return nil, err
	}
	if o.First.Seq() == 1 && protocol.NameStream(o.Headers.Agent, c.self.ID(), lane, run.Salt) != o.First.Stream() {
		return nil, errForeignStream
	}
	a := &arrival{
		Opened:   o,
		route:    route{o.Headers.Agent, lane},
		run:      run,
		messages: make([]incoming, len(run.Messages)),
		evidence: o.Evidence(),
	}
	a.digest = transcripts.Digest(a.evidence)
	for i, encoded := range run.Messages {
		a.messages[i] = c.decodeMessage(a, o.First.Stream().Message(o.First.Seq()+uint64(i)), encoded)
		if in := a.messages[i]; (in.sealed || in.Tier >= protocol.TierAuthorized) && len(run.Messages) > 1 {
			return nil, errors.New(
				"what is sealed, or should be, must travel alone, so that its envelope can be erased with it",
			)
		}
	}
	return a, nil
}

func (c *Courier) decodeMessage(a *arrival, id protocol.MessageID, encoded []byte) incoming {
	message, sealed, err := c.unbox(a, id, encoded)
	in := incoming{Message: message, id: id, encoded: encoded, sealed: sealed}
	kind, known := c.kinds[message.Kind]
	switch {
	case err != nil:
		return incoming{id: id, fault: protocol.ReasonMalformed}
	case message.Void != "":
		in.fault = message.Void
	case !known || kind.Lane != a.lane || kind.Type != a.Headers.Type:
		in.fault = protocol.ReasonKind
	case kind.Type == protocol.Response && message.ReplyTo != a.ID:
		in.fault = protocol.ReasonMalformed
	default:
		in.kind = kind
		if in.body, err = kind.decode(message.Body); err != nil || in.body.Validate() != nil {
			in.fault = protocol.ReasonMalformed
		}
	}
	return in
}

var (
	errForeignStream = errors.New("the stream is not this sender's")
	errRemoved       = errors.New("the peer has been removed")
)

// receive stores runs of one stream, and then answers with a receipt.
func (c *Courier) receive(runs []*arrival) {
	last := runs[len(runs)-1]
	update := c.db.Update
	if last.lane.Urgent() {
		update = c.db.UpdateUrgent
	}
	var receipt protocol.Receipt
	err := update(func(tx *store.Tx) error {
		peer, paired := c.peers.Get(tx, last.peer)
		if !paired {
			return errRemoved
		}
		var stall protocol.Reason
		for _, a := range runs {
			keepCheckpoint(tx, a.peer, a.run.Checkpoint)
		}
		err := peers.Charge(tx, last.peer, func() error {
			for _, a := range runs {
				why, err := c.accept(tx, peer, a)
				if err != nil {
					return err
				}
				// Every run after a stalled one looks like a gap. Keep the first reason, which is the real
				// one.
				if stall == "" || why != protocol.ReasonGap {
					stall = why
				}
			}
			return nil
		})
		c.noteStall(tx, peer, last.route, stall)
		receipt = c.receiptFor(tx, last, stall)
		return err
	})
	switch {
	case err == nil:
		c.sendReceipt(last.peer, receipt)
	case errors.Is(err, errForeignStream):
		c.links.Drop("malformed")
	case errors.Is(err, errRemoved):
		c.links.Drop("unknown-sender")
	default:
		c.log.Error("cannot store messages, so the peer will send them again", "peer", last.peer.Short(), "error", err)
	}
}

// accept stores the messages of a that are next in order. If it stops before the last, it returns why.
func (c *Courier) accept(tx *store.Tx, peer peers.Peer, a *arrival) (stall protocol.Reason, err error) {
	name, first := a.First.Stream(), a.First.Seq()
	s, known := c.streams.Get(tx, name[:])
	if known && (s.ours() || s.route() != a.route) {
		return "", errForeignStream
	}
	if a.Current {
		c.noticePutBack(tx, a.route, a.run.Settled)
	}
	switch {
	case first+uint64(len(a.messages)) <= s.Length+1:
		c.links.Drop("repeated")
		return "", nil
	case a.Untimely && !a.lane.Urgent():
		return protocol.ReasonClock, nil
	case first > s.Length+1, !known && !c.holds(tx, a.route, a.run.After):
		return protocol.ReasonGap, nil
	case !a.lane.Urgent() && c.full(tx, a.peer):
		// A run is taken whole or not at all, or its envelope would be kept many times.
		return protocol.ReasonFull, nil
	}

	before := s.Length
	overQuota := peers.Stored(tx, a.peer) >= c.limits.PeerBytes
	terms := c.peers.Terms(peer, a.Headers.Layers)
	for _, in := range a.messages[s.Length+1-first:] {
		d := Delivery{inbox.Item{Peer: a.peer, Lane: a.lane, ID: in.id}, peer, terms, in.Message}
		why := a.check(d, in)
		if why == "" && (a.lane.Urgent() || !overQuota) {
			why = in.kind.admit(tx, d, in.body)
		}
		if overQuota && !a.lane.Urgent() {
			stall = protocol.ReasonQuota
			break
		}
		s.Length++
		if why != "" && overQuota {
			c.links.Drop("over-quota") // unrecorded, so that it neither grows the store nor blocks a halt
		} else if why != "" {
			c.refuse(tx, peer, in, why)
		} else if err := c.take(tx, a, d, in); err != nil {
			return "", err
		}
	}
	if s.Length > before {
		last := name.Message(s.Length)
		tx.Put(lasts, a.key(), last[:])
		c.streams.Put(tx, name[:], stream{Peer: a.peer, Lane: a.lane, Length: s.Length})
	}
	return stall, nil
}

func (c *Courier) full(tx *store.Tx, peer protocol.ID) bool {
	return inbox.Count(tx, peer) >= c.limits.Backlog
}

// check returns why a message that is next in order may not be taken, or "".
func (a *arrival) check(d Delivery, in incoming) protocol.Reason {
	switch {
	case in.fault != "":
		return in.fault
	case in.kind.Life > 0 && !in.sealed:
		return protocol.ReasonUnsealed // its envelope could not be erased with it
	case !d.Peer.Card.Layers.Has(a.Headers.Layers...):
		return protocol.ReasonLayers
	case in.By != 0 && in.By < protocol.At(time.Now()) && !a.run.Redelivered && !a.lane.Urgent():
		return protocol.ReasonExpired
	default:
		return d.Terms.Admit(tiers.Arrival{
			Needs:     in.kind.Level,
			Tier:      in.Tier,
			Sealed:    in.sealed,
			Emergency: a.lane == protocol.Emergency,
		})
	}
}

func (c *Courier) take(tx *store.Tx, a *arrival, d Delivery, in incoming) error {
	d.Item.Index = c.journal.Append(tx, transcripts.Entry{
		Event: transcripts.Received, Peer: a.peer, Message: in.id, Kind: in.Kind, Tier: in.Tier, Level: d.Terms.Level,
		Redelivered: a.run.Redelivered, Sealed: in.sealed, Authored: in.Signature != nil, Evidence: a.digest,
	}, in.encoded)
	if a.evidence != nil {
		journal.Attach(tx, d.Item.Index, a.evidence)
		a.evidence = nil
	}
	if in.kind.Life > 0 || in.Tier >= protocol.TierAuthorized {
		c.eraseLater(tx, d.Item.Index, in.kind.Life)
	}
	tx.Put(received, in.id[:], store.Number(d.Item.Index))
	return in.kind.take(tx, d, in.body)
}

// refuse rejects a message and moves past its number. The message is not stored, unless its envelope is
// kept as the evidence for another message.
func (c *Courier) refuse(tx *store.Tx, peer peers.Peer, in incoming, why protocol.Reason) {
	id := in.id
	tx.Put(rejections, id[:], []byte(why))
	entry := transcripts.Entry{
		Event:   transcripts.Refused,
		Peer:    peer.ID(),
		Message: id,
		Kind:    in.kind.Name,
		Reason:  why,
	}
	if in.Void == "" {
		entry.Tier = in.Tier
		c.journal.Note(tx, entry, "A message from the peer was refused, because %s.", why.Explain())
		return
	}
	entry.Event = transcripts.Voided
	c.journal.Note(tx, entry, "The peer withdrew a message, because %s.", why.Explain())
	if why == protocol.ReasonLost {
		c.alerts.Raise(tx, peer.ID(), "gap",
			"Message %s from %s is missing for good, because %s.", id, peer.Name, why.Explain())
	}
}

func (c *Courier) noteStall(tx *store.Tx, peer peers.Peer, r route, stall protocol.Reason) {
	switch stall {
	case protocol.ReasonFull:
		c.sender(tx, r).with(func(w *window) { w.full = true })
	case protocol.ReasonClock:
		c.links.Drop("untimely")
		c.alerts.Raise(tx, r.peer, "clock",
			"Messages from %s are not being taken, because its clock and this machine's disagree. Check both.",
			peer.Name)
	case protocol.ReasonQuota:
		c.links.Drop("over-quota")
		c.alerts.Raise(tx, r.peer, "quota",
			"Messages from %s are not being taken, because it has used up its %d MiB here.", peer.Name,
			c.limits.PeerBytes>>20)
	}
}
