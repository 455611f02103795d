package transcripts

import (
	"slices"

	"agentd/protocol"
)

// maxUnused is how many unused approvals are remembered. The daemon uses an
// approval in the commit that records it, or never.
const maxUnused = 256

// approvals checks Tier 3 messages, and any other that names a ticket.
type approvals struct {
	*Check
	unused []approval // oldest first
}

type approval struct {
	ticket protocol.TicketID
	peer   protocol.ID
}

func newApprovals(f *Findings) *approvals {
	return &approvals{
		Check: f.check(
			"approvals",
			"Each Tier 3 or held message follows an approval of its own, for that ticket and that peer.",
		),
	}
}

func (a *approvals) add(index uint64, e *Entry, act string) {
	this, ticketed := approval{e.Ticket, e.Peer}, e.Ticket != protocol.TicketID{}
	if act == "approve" && ticketed {
		a.unused = append(a.unused[max(0, len(a.unused)+1-maxUnused):], this)
	}
	if e.Event != Sent || (e.Tier != protocol.TierAuthorized && !ticketed) {
		return
	}
	a.Examined++
	if i := slices.Index(a.unused, this); i >= 0 {
		a.unused = slices.Delete(a.unused, i, i+1)
		return
	}
	a.fail("entry %d: a Tier %d message to %s has no unused approval before it", index, e.Tier, e.Peer.Short())
}

// reports checks Tier 4 messages. The daemon files each one's report before it
// makes another.
type reports struct {
	*Check
	owed *release
}

type release struct {
	index   uint64
	peer    protocol.ID
	message protocol.MessageID
}

func newReports(f *Findings) *reports {
	return &reports{Check: f.check("emergencies", "Each Tier 4 message is followed by its emergency report.")}
}

func (r *reports) add(index uint64, e *Entry) {
	switch {
	case e.Event == Sent && e.Tier >= protocol.TierConfidential:
		r.settle()
		r.Examined++
		r.owed = &release{index, e.Peer, e.Message}
	case e.Event == Report && r.owed != nil && r.owed.peer == e.Peer && r.owed.message == e.Message:
		r.owed = nil
	}
}

// settle fails the release that still has no report, if there is one.
func (r *reports) settle() {
	if r.owed != nil {
		r.fail("entry %d: a Tier 4 message to %s has no emergency report", r.owed.index, r.owed.peer.Short())
	}
}
