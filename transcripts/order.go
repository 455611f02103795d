package transcripts

import "agentd/protocol"

// order checks the numbers of sent messages. It ignores times, because an
// honest machine's clock can be set back.
type order struct {
	*Check
	last map[queue]protocol.MessageID
}

type queue struct {
	peer protocol.ID
	lane protocol.Lane
}

func newOrder(f *Findings) *order {
	return &order{
		f.check("order", "The messages sent to each peer are numbered in order, with no gap or repeat."),
		map[queue]protocol.MessageID{},
	}
}

func (o *order) add(index uint64, e *Entry) {
	if e.Event != Sent {
		return
	}
	o.Examined++
	q := queue{e.Peer, e.Lane}
	last, known := o.last[q]
	if !known && len(o.last) == maxTracked {
		o.fail("entry %d: there are too many peers to follow", index)
		return
	}
	o.last[q] = e.Message
	want := uint64(1) // each run of the daemon opens a new stream
	if e.Message.Stream() == last.Stream() {
		want = last.Seq() + 1
	}
	if e.Message.Seq() != want {
		o.fail("entry %d: message number %d to %s stands where number %d should", index, e.Message.Seq(),
			e.Peer.Short(), want)
	}
}
