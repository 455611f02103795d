package transcripts

import (
	"bytes"
	"io"

	"agentd/protocol"
)

// maxTracked bounds the queues and the stops that a check remembers. It is far
// above what an agent has, and keeps a made-up bundle from using up memory.
const maxTracked = 1 << 16

// VerifyBundle runs every check on a bundle of one of principal's agents, in one
// pass and in bounded memory. An error means that r holds no whole bundle, so
// that nothing can be said; a check that fails is in the findings.
func VerifyBundle(r io.Reader, principal protocol.ID) (Findings, error) {
	b, err := readBundle(r)
	if err != nil {
		return Findings{}, err
	}
	f := Findings{
		Principal: principal,
		Entries:   b.checkpoint.Size,
		Root:      b.checkpoint.Root,
		Signed:    b.header.Checkpoint.Time,
	}
	keys := checkCards(&f, b)
	checkCheckpoint(&f, b)
	root := f.check("root", "The entries are exactly those that the checkpoint covers.")
	order := newOrder(&f)
	acts := newActs(&f, keys)
	approvals := newApprovals(&f)
	reports := newReports(&f)
	stops := newStops(&f)

	var tree Tree
	var e Entry
	for index := range f.Entries {
		leaf, err := b.next(index, &e)
		if err != nil {
			return Findings{}, err
		}
		tree, _ = tree.Append(leaf)
		f.count(index, &e)
		order.add(index, &e)
		act := acts.add(index, &e)
		approvals.add(index, &e, act)
		reports.add(index, &e)
		stops.add(index, &e, act)
	}
	if err := b.end(); err != nil {
		return Findings{}, err
	}
	reports.settle()
	root.Examined = tree.Size()
	if sum := tree.Root(); !bytes.Equal(sum[:], f.Root) {
		root.fail("an entry was changed, moved or replaced: they do not hash to the checkpoint's root")
	}
	f.Verified = f.Failed() == nil
	return f, nil
}

func (f *Findings) count(index uint64, e *Entry) {
	if index == 0 {
		f.First = e.Time
	}
	switch e.Event {
	case Sent:
		f.Sent++
	case Received:
		f.Received++
	case Stopped:
		f.Stops++
	}
}
