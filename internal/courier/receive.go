package courier

import (
	"errors"
	"time"

	"agentd/internal/inbox"
	"agentd/internal/journal"
	"agentd/internal/link"
	"agentd/internal/policy"
	"agentd/internal/store"
	"agentd/protocol"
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
	protocol.Message
	encoded []byte
	kind    registered
	body    Body
	fault   protocol.Reason // why it cannot be taken, whatever the relationship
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
	if o.First.Seq() == 1 && protocol.NameStream(o.Headers.Agent, c.self, lane, run.Salt) != o.First.Stream() {
		return nil, errForeignStream
	}
	a := &arrival{Opened: o, route: route{o.Headers.Agent, lane}, run: run, messages: make([]incoming, len(run.Messages)), evidence: o.Evidence()}
	a.digest = transcripts.Digest(a.evidence)
	for i, encoded := range run.Messages {
		a.messages[i] = c.decodeMessage(a, encoded)
	}
	return a, nil
}

func (c *Courier) decodeMessage(a *arrival, encoded []byte) incoming {
	message, err := protocol.ParseMessage(encoded)
	in := incoming{Message: message, encoded: encoded}
	kind, known := c.kinds[message.Kind]
	switch {
	case err != nil:
		return incoming{fault: protocol.ReasonMalformed}
	case message.Void != "":
		in.fault = message.Void
	case !known || kind.Lane != a.lane || kind.Type != a.Headers.Type:
		in.fault = protocol.ReasonKind
	case kind.Type == protocol.Response && message.ReplyTo != a.ID:
		in.fault = protocol.ReasonMalformed
	default:
		in.kind = kind
		if in.body, err = kind.decode(message.Body); err != nil {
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
		err := policy.Charge(tx, last.peer, func() error {
			for _, a := range runs {
				why, err := c.accept(tx, peer, a)
				if err != nil {
					return err
				}
				// What follows a stall looks like a gap, but is not the cause.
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

// accept takes the messages of a that are next in order, and returns why it
// stopped short, if it did.
func (c *Courier) accept(tx *store.Tx, peer policy.Peer, a *arrival) (stall protocol.Reason, err error) {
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
	}

	before := s.Length
	overQuota := policy.Stored(tx, a.peer) >= c.limits.PeerBytes
	room := c.limits.Backlog - inbox.Count(tx, a.peer)
	for i, in := range a.messages[s.Length+1-first:] {
		why := c.check(peer, a, in)
		if overQuota && (why != "" || !a.lane.Urgent()) {
			stall = protocol.ReasonQuota
			break
		} else if i >= room && why == "" && !a.lane.Urgent() {
			stall = protocol.ReasonFull
			break
		}
		s.Length++
		if why != "" {
			c.refuse(tx, peer, name.Message(s.Length), in, why)
		} else if err := c.take(tx, peer, a, name.Message(s.Length), in); err != nil {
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

// check returns why a message that is next in order may not be taken, or "".
func (c *Courier) check(peer policy.Peer, a *arrival, in incoming) protocol.Reason {
	switch {
	case in.fault != "":
		return in.fault
	case !peer.Card.Layers.Has(a.Headers.Layers...):
		return protocol.ReasonLayers
	case in.By != 0 && in.By < protocol.At(time.Now()) && !a.run.Redelivered && !a.lane.Urgent():
		return protocol.ReasonExpired
	default:
		return c.peers.Terms(peer, a.Headers.Layers).Check(in.kind.Level, in.Tier)
	}
}

func (c *Courier) take(tx *store.Tx, peer policy.Peer, a *arrival, id protocol.MessageID, in incoming) error {
	level := c.peers.Terms(peer, a.Headers.Layers).Level
	index := c.journal.Append(tx, transcripts.Entry{
		Event: transcripts.Received, Peer: a.peer, Message: id, Kind: in.Kind, Tier: in.Tier, Level: level,
		Redelivered: a.run.Redelivered, Evidence: a.digest,
	}, in.encoded)
	if a.evidence != nil {
		journal.Attach(tx, index, a.evidence)
		a.evidence = nil
	}
	tx.Put(received, id[:], store.Number(index))
	return in.kind.handle(tx, Delivery{inbox.Item{Peer: a.peer, Lane: a.lane, Index: index, ID: id}, peer, level, in.Message}, in.body)
}

// refuse uses up a number. Nothing that the peer wrote is kept.
func (c *Courier) refuse(tx *store.Tx, peer policy.Peer, id protocol.MessageID, in incoming, why protocol.Reason) {
	tx.Put(rejections, id[:], []byte(why))
	entry := transcripts.Entry{Event: transcripts.Refused, Peer: peer.ID(), Message: id, Kind: in.kind.Name, Reason: why}
	if in.Void == "" {
		entry.Tier = in.Tier
		c.journal.Note(tx, entry, "A message from the peer was refused, because %s.", why.Explain())
		return
	}
	entry.Event = transcripts.Voided
	c.journal.Note(tx, entry, "The peer withdrew a message, because %s.", why.Explain())
	if why == protocol.ReasonLost {
		c.alerts.Raise(tx, peer.ID(), "gap", "Message %s from %s is missing for good, because %s.", id, peer.Name, why.Explain())
	}
}

func (c *Courier) noteStall(tx *store.Tx, peer policy.Peer, r route, stall protocol.Reason) {
	switch stall {
	case protocol.ReasonFull:
		c.sender(tx, r).with(func(w *window) { w.full = true })
	case protocol.ReasonClock:
		c.links.Drop("untimely")
		c.alerts.Raise(tx, r.peer, "clock", "Messages from %s are not being taken, because its clock and this machine's disagree. Check both.", peer.Name)
	case protocol.ReasonQuota:
		c.links.Drop("over-quota")
		c.alerts.Raise(tx, r.peer, "quota", "Messages from %s are not being taken, because it has used up its %d MiB here.", peer.Name, c.limits.PeerBytes>>20)
	}
}
