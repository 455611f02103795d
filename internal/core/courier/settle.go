package courier

import (
	"time"

	"agentd/internal/core/link"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
	"agentd/transcripts"
)

// A settlement is a receipt whose message ids have been turned into positions in our queue.
type settlement struct {
	route
	receipt protocol.Receipt
	base    uint64 // the position before the receipt's stream
	through uint64 // 0 if the receipt settles nothing
	read    uint64
}

// takeReceipt applies a receipt for messages of ours.
func (c *Courier) takeReceipt(o link.Opened) {
	receipt, err := protocol.ParseReceipt(o.Payload)
	s := c.started(route{o.Headers.Agent, receipt.Lane})
	switch {
	case err != nil:
		c.links.Drop("malformed")
		return
	case s == nil || !o.Current:
		return // since then the peer may have been put back, and said so
	}
	if receipt.Witnessed != nil {
		if err := c.hearWitness(s.peer, receipt.Witnessed); err != nil {
			c.log.Error("cannot check what a witness keeps", "peer", s.peer.Short(), "error", err)
			return
		}
	}
	var st settlement
	err = c.db.View(func(tx *store.Tx) error {
		st = c.interpret(tx, s, receipt)
		c.noticePutBack(tx, s.route, receipt.Settled)
		return nil
	})
	failed := func(err error) {
		c.log.Error("cannot store a receipt", "peer", s.peer.Short(), "error", err)
		time.AfterFunc(retransmit.First, s.unconfirm)
	}
	apply := func(tx *store.Tx) error { c.settle(tx, st); return nil }
	if err == nil && len(receipt.Rejected) > 0 {
		err = c.db.Update(apply)
	} else if err == nil {
		// Should a crash lose it, sending again draws the same receipt.
		c.db.Later(apply, failed)
	}
	if err != nil {
		failed(err)
		return
	}
	s.update(func(w *window) { w.confirm(st.through, receipt, time.Now()) })
	s.changed.Fire()
}

// unconfirm forgets receipts that could not be stored. Their messages are then sent again, and the peer
// repeats the receipts.
func (s *sender) unconfirm() {
	_ = s.db.View(func(tx *store.Tx) error { // a closed store has nothing more to send
		q, _ := s.queues.Get(tx, s.key())
		s.update(func(w *window) {
			if q.Confirmed < w.confirmed {
				w.confirmed = q.Confirmed
				w.goBack()
			}
		})
		return nil
	})
}

func (c *Courier) interpret(tx *store.Tx, s *sender, receipt protocol.Receipt) settlement {
	st := settlement{route: s.route, receipt: receipt}
	if receipt.Through > 0 {
		st.base, _ = c.position(tx, s.route, receipt.Stream.Message(0))
		// A receipt that starts past what we know would hide earlier rejections.
		if w := s.snapshot(); st.base+receipt.From <= w.confirmed {
			st.through, _ = c.position(tx, s.route, receipt.Stream.Message(receipt.Through))
			st.through = min(st.through, w.numbered)
		}
	}
	if receipt.Unread.IsZero() {
		st.read, _ = c.position(tx, s.route, receipt.Last)
	} else {
		st.read, _ = c.position(tx, s.route, receipt.Unread.Stream().Message(max(receipt.Unread.Seq(), 1)-1))
	}
	return st
}

// noticePutBack detects that our workspace was restored from a copy: the peer holds our receipt for a
// message that we do not have. It asks for a handshake, in which we say what we do have.
func (c *Courier) noticePutBack(tx *store.Tx, r route, settled protocol.MessageID) {
	if !c.holds(tx, r, settled) {
		c.links.Renew(r.peer)
	}
}

// An ending is an event that the owner is told of once the queue has been stored.
type ending struct {
	ref   Ref
	event Event
	why   protocol.Reason
}

func (c *Courier) settle(tx *store.Tx, st settlement) {
	keepCheckpoint(tx, st.peer, st.receipt.Checkpoint)
	before, _ := c.queues.Get(tx, st.key())
	q := before
	var endings []ending
	for _, rejection := range st.receipt.Rejected {
		if position := st.base + rejection.Seq; position > q.Confirmed && position <= st.through {
			ref := slotAt(tx, st.route, position).ref(st.route)
			if c.reject(tx, ref, rejection.Reason, position <= q.Settled) {
				endings = append(endings, ending{ref, Rejected, rejection.Reason})
			}
		}
	}
	if st.through > q.Settled {
		voids, late := c.settleVoids(tx, st.route, q.Settled, st.through)
		endings = append(endings, late...)
		q.Waiting -= int(st.through-q.Settled) - voids
		q.Settled = st.through
	}
	q.Confirmed, q.Read = max(q.Confirmed, st.through), max(q.Read, st.read)
	if st.receipt.Read && q.Read > before.Read {
		q.ReadAt = protocol.At(time.Now())
	}
	if q != before {
		c.queues.Put(tx, st.key(), q)
	}
	for _, e := range endings {
		c.owner.Ended(tx, e.ref, e.event, e.why)
	}
	if why := st.receipt.Stall; why == protocol.ReasonClock || why == protocol.ReasonQuota {
		c.alerts.Raise(tx, st.peer, "stalled-"+string(why), "Messages to %s are waiting, because %s.",
			c.peers.Name(tx, st.peer), why.Explain())
	}
}

// reject records that the peer rejected a message. Again is set if the peer had settled it once before,
// and has since been restored from a copy. It reports whether this is the first we hear that the message
// did not arrive.
func (c *Courier) reject(tx *store.Tx, ref Ref, why protocol.Reason, again bool) (news bool) {
	f, _ := c.failures.Get(tx, ref.route.at(ref.position))
	news = f == failure{}
	if news {
		c.journal.Note(tx,
			transcripts.Entry{Event: transcripts.Rejected, Peer: ref.Peer(), Message: ref.ID, Reason: why},
			"The peer did not take a message of ours, because %s.", why.Explain())
		if again || why == protocol.ReasonExpired || why == protocol.ReasonLost {
			c.alerts.Raise(tx, ref.Peer(), string(why), "Message %s never reached %s, because %s.", ref.ID,
				c.peers.Name(tx, ref.Peer()), why.Explain())
		} else if entry, _ := journal.At(tx, ref.Index(tx)).Entry(); entry.Authored { // the agent is not told of these
			c.alerts.Raise(tx, ref.Peer(), "rejected", "%s did not take your message %s, because %s.",
				c.peers.Name(tx, ref.Peer()), ref.ID, why.Explain())
		}
	}
	if !again {
		f.Rejected = why
		c.setFailure(tx, ref, f)
	}
	return news && !again
}

// settleVoids counts the voided positions that a receipt covers. It records any whose message had left
// before it was voided, and so was delivered.
func (c *Courier) settleVoids(tx *store.Tx, r route, after, through uint64) (voids int, endings []ending) {
	var late []uint64
	for key, f := range c.failures.Scan(tx, r.key(), store.Number(after+1)) {
		position := store.ParseNumber(key)
		if position > through {
			break
		}
		if f.Void != "" {
			voids++
		}
		if f.Rejected == "" {
			late = append(late, position)
		}
	}
	for _, position := range late {
		c.failures.Delete(tx, r.at(position))
		ref := slotAt(tx, r, position).ref(r)
		endings = append(endings, ending{ref: ref, event: TooLate})
		c.journal.Note(tx, transcripts.Entry{Event: transcripts.Alert, Peer: r.peer, Message: ref.ID, Kind: "too-late"},
			"A message that we withdrew had already left, and was delivered.")
	}
	return voids, endings
}
