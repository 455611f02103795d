package conflicts

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/peers"
	"agentd/internal/state/tally"
	"agentd/internal/state/tickets"
	"agentd/protocol"
)

// A referral hands a conflict to the humans, or says that one of them has seen
// it. It has no room for anything that an agent could say.
type referral struct {
	Case protocol.CaseID `json:"case"`
	Kind string          `json:"kind" screen:"no: it is one of two words"`
	Seen bool            `json:"seen,omitzero"`
}

func (r referral) Validate() error {
	if r.Kind != boundary && r.Kind != relationship {
		return errors.New("the kind of conflict is unknown")
	}
	return nil
}

func (r referral) Describe() string {
	switch {
	case r.Seen:
		return fmt.Sprintf("The principal has seen case %.8s.", r.Case)
	case r.Kind == boundary:
		return "One agent keeps asking for what the other may not give. The boundary stands: stop asking, and leave it to the two people."
	default:
		return "This one is for the humans. Say nothing more about it."
	}
}

func (f *feature) registerReferrals() {
	f.referrals = outbound.Register(f.outbound, kindOf("referral"), courier.Handler[referral]{
		Admit: f.admitReferral, Take: f.takeReferral,
		Explain: func(tx *store.Tx, r referral) courier.Explanation {
			return courier.Explanation{About: f.cases.Matter(tx, r.Case)}
		},
	}, outbound.WithBody(f.referralEnded))
	f.referrals.Closes(func(_ *store.Tx, r referral) (bool, []protocol.MessageID) { return r.Seen, nil })
	for _, kind := range []string{boundary, relationship} {
		f.cases.Register(kind, negotiation.Kind{Erase: negotiation.Wordless, PeerRemoved: f.stopWaiting})
		f.tickets.Register(kind, referrals{f}, tickets.Unseen, tickets.Keep)
	}
}

// referralEnded stops waiting for a principal who will never see the case. Ours still has the ticket.
func (f *feature) referralEnded(tx *store.Tx, e outbound.Ending, _ protocol.Message, r referral) {
	if r.Seen {
		return
	}
	outbound.TellAgent(tx, e)
	if c, ok := f.cases.Get(tx, r.Case); ok {
		f.stopWaiting(tx, c, e.Peer.ID())
	}
}

// stopWaiting leaves c to our own principal alone.
func (f *feature) stopWaiting(tx *store.Tx, c negotiation.Case, peer protocol.ID) {
	if !slices.Contains(c.Confirmed, peer) {
		f.seen(tx, c, peer)
	}
}

// Five refusals in a day raise one ticket.
var (
	tolerated = tally.Window{Name: "declined", Limit: 4, Span: 24 * time.Hour}
	raised    = tally.Window{Name: "boundary", Limit: 1, Span: 24 * time.Hour}
)

func (f *feature) noteDecline(tx *store.Tx, peer peers.Peer) {
	if !tolerated.Take(tx, peer.ID()) && raised.Take(tx, peer.ID()) {
		f.refer(tx, peer, negotiation.NewID(), boundary, false)
	}
}

// refer tells our principal of a boundary even if the peer's level keeps it from hearing of it.
func (f *feature) refer(
	tx *store.Tx,
	peer peers.Peer,
	id protocol.CaseID,
	kind string,
	byAgent bool,
) (outcome outbound.Outcome) {
	if f.referrals.Reaches(peer) == nil {
		outcome = f.referrals.Post(tx, peer, referral{Case: id, Kind: kind}, byAgent)
	}
	if !byAgent || !outcome.Refused() {
		f.handOver(tx, peer, f.cases.Open(tx, id, kind, true, peer.ID()), !byAgent)
	}
	return outcome
}

func (f *feature) handOver(tx *store.Tx, peer peers.Peer, c negotiation.Case, persistent bool) {
	t := tickets.Ticket{
		Kind:    c.Kind,
		Summary: fmt.Sprintf("Your agent and %s have met a boundary that one of you set.", peer.Whose()),
	}
	if persistent {
		t.Summary = fmt.Sprintf("%s has asked five times today for something that it was not given.", peer.Whose())
	} else if c.Kind == relationship {
		t.Summary = fmt.Sprintf("Something has come up with %s that is for the humans.", peer.Card.PrincipalName)
		t.Tags = []string{tickets.Freezes(peer.ID())}
	}
	f.cases.Ask(tx, c, t, c.ID())
}

func (f *feature) admitReferral(tx *store.Tx, d courier.Delivery, r referral) protocol.Reason {
	if d.Message.Topic != "" {
		return protocol.ReasonMalformed
	}
	if !r.Seen {
		return f.cases.Admit(tx, d.Peer, r.Case)
	}
	if c, ok := f.cases.With(tx, d.Peer, r.Case, r.Kind); !ok || slices.Contains(c.Confirmed, d.Peer.ID()) {
		return protocol.ReasonUnasked
	}
	return ""
}

func (f *feature) takeReferral(tx *store.Tx, d courier.Delivery, r referral) error {
	if c, _ := f.cases.Get(tx, r.Case); r.Seen {
		f.seen(tx, c, d.Peer.ID())
		return nil
	}
	inbox.Add(tx, d.Item)
	f.handOver(tx, d.Peer, f.cases.Open(tx, r.Case, r.Kind, false, d.Peer.ID()), false)
	return nil
}

func (f *feature) seen(tx *store.Tx, c negotiation.Case, by ...protocol.ID) {
	c.Confirmed = slices.Concat(c.Confirmed, by)
	f.cases.Put(tx, c)
	if len(c.Confirmed) >= len(c.Seats) {
		f.cases.End(tx, c, client.CaseDone, "It has been left to the two people, and they know of it.")
	}
}

// referrals is the [tickets.Handler] of conflicts that are for the humans.
type referrals struct{ *feature }

func (referrals) Explain(_ *store.Tx, t tickets.Ticket) (tickets.Explanation, error) {
	if t.Kind == boundary {
		const closes = "The ticket is closed, and the boundary stands. To move it, change the fact's tier or the peer's settings."
		return tickets.Explanation{
			Content:   "Nothing was given away. It may be worth a talk.",
			Approving: closes,
			Denying:   closes,
		}, nil
	}
	const closes = "The ticket is closed, and your agent may write to theirs again."
	return tickets.Explanation{
		Content: "The agents have said nothing about what it is, and will not.", Approving: closes, Denying: closes,
		Reasons: []string{"Until you close this, your agent cannot write to theirs."},
	}, nil
}

func (f referrals) Approve(tx *store.Tx, t tickets.Ticket, _ tickets.Decision) (protocol.MessageID, error) {
	return protocol.MessageID{}, f.Drop(tx, t, tickets.Denied)
}

func (f referrals) Drop(tx *store.Tx, t tickets.Ticket, how tickets.Ending) error {
	id, _ := tickets.Content[protocol.CaseID](tx, f.tickets, t)
	c, ok := f.cases.Get(tx, id)
	if !ok || how != tickets.Denied {
		return nil
	}
	if peer, paired := f.peers.Get(tx, t.Peer); paired && f.referrals.Reaches(peer) == nil {
		f.referrals.Post(tx, peer, referral{c.ID(), c.Kind, true}, false)
		f.seen(tx, c, c.Seats[0].Agent)
	} else {
		f.seen(tx, c, c.Seats[0].Agent, t.Peer)
	}
	return nil
}
