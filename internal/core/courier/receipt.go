package courier

import (
	"github.com/go-json-experiment/json"

	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/protocol"
)

// receipt returns how far we have received on r. It promises that those messages are on disk, so it is
// made in a writing transaction and sent only after the commit.
func (c *Courier) receipt(tx *store.Tx, r route) protocol.Receipt {
	receipt := protocol.Receipt{Lane: r.lane, Last: lastReceived(tx, r)}
	if unread := inbox.OldestFrom(tx, r.peer, r.lane, 1); unread != nil {
		receipt.Unread = unread[0].ID
	}
	return receipt
}

// receiptFor returns the receipt that answers a run. It lists each rejection again until a run shows that
// the sender has seen it.
func (c *Courier) receiptFor(tx *store.Tx, a *arrival, stall protocol.Reason) protocol.Receipt {
	name := a.First.Stream()
	s, _ := c.streams.Get(tx, name[:])
	receipt := c.receipt(tx, a.route)
	receipt.Stream, receipt.Through, receipt.Stall = name, s.Length, stall
	if a.run.Settled.Stream() == name {
		receipt.From = min(a.run.Settled.Seq(), s.Length)
	}
	from := name.Message(receipt.From + 1)
	for id, reason := range tx.Scan(rejections, name[:], from[len(name):]) {
		seq := protocol.MessageID(id).Seq()
		if len(receipt.Rejected) == protocol.MaxRejections {
			receipt.Through = seq - 1
			break
		}
		receipt.Rejected = append(receipt.Rejected, protocol.Rejection{Seq: seq, Reason: protocol.Reason(reason)})
	}
	return receipt
}

// volunteerReceipt sends a receipt that no run has asked for.
func (s *sender) volunteerReceipt(w window) {
	var receipt protocol.Receipt
	err := s.db.UpdateUrgent(func(tx *store.Tx) error {
		q, _ := s.queues.Get(tx, s.key())
		receipt = s.receipt(tx, s.route)
		receipt.Witnessed = keptFor(tx, s.peer)
		receipt.Greeting, receipt.Read, receipt.Settled = w.greet, w.read, slotAt(tx, s.route, q.Confirmed).id
		return nil
	})
	if err != nil {
		s.log.Error("cannot make a receipt", "peer", s.peer.Short(), "error", err)
		return
	}
	s.sendReceipt(s.peer, receipt)
}

// sendReceipt uses the stop lane, where no backlog can hold it up. If it is
// lost, the peer's next run draws another.
func (c *Courier) sendReceipt(peer protocol.ID, receipt protocol.Receipt) {
	receipt.Checkpoint = c.checkpointFor(peer)
	payload, err := json.Marshal(&receipt)
	if err == nil {
		e := protocol.Envelope{
			Method:  protocol.MethodReceipt,
			Headers: protocol.Headers{Type: protocol.Notification},
			To:      peer,
		}
		err = c.links.Send(c.ctx, protocol.Stop, e, payload)
	}
	if err != nil {
		c.log.Debug("cannot send a receipt", "peer", peer.Short(), "error", err)
	}
}

// Received returns the inbox item for a message that we took, whether or not it
// is still in the inbox.
func (c *Courier) Received(tx *store.Tx, id protocol.MessageID) (inbox.Item, bool) {
	name := id.Stream()
	s, _ := c.streams.Get(tx, name[:])
	index := tx.Get(received, id[:])
	return inbox.Item{Peer: s.Peer, Lane: s.Lane, Index: store.ParseNumber(index), ID: id}, index != nil
}

// Acknowledge takes item out of the inbox, and has its sender told that it was
// read. It reports whether the item was there.
func (c *Courier) Acknowledge(tx *store.Tx, item inbox.Item) bool {
	if !inbox.Remove(tx, item) {
		return inbox.Remove(tx, item.Silently())
	}
	s := c.sender(tx, route{item.Peer, item.Lane})
	room := !c.full(tx, item.Peer)
	tx.OnCommit(func() {
		s.update(func(w *window) { w.read, w.greet, w.full = true, w.greet || (w.full && room), w.full && !room })
	})
	return true
}
