package stops

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/internal/state/brake"
	"agentd/internal/state/peers"
	"agentd/internal/state/tally"
	"agentd/internal/state/tickets"
	"agentd/protocol"
	"agentd/safetystop"
	"agentd/tiers"
)

const ticketKind = "halt"

var (
	taken = tally.Window{Name: "stops", Limit: protocol.MaxStops, Span: time.Hour}
	most  = map[tiers.Choice]safetystop.State{
		tiers.Halt:  safetystop.Halted,
		tiers.Pause: safetystop.Paused,
		tiers.None:  safetystop.Running,
	}
)

func grant(peer peers.Peer, o order) safetystop.Standing {
	return safetystop.Grant(o.State, o.length(), most[peer.Template.Stop], protocol.At(time.Now()))
}

func (f *feature) admitOrder(tx *store.Tx, d courier.Delivery, o order) protocol.Reason {
	if !f.admits(tx, d.Peer, d.Item.ID, o) {
		return protocol.ReasonLimit
	}
	return ""
}

// admits reports whether to take a peer's stop, so that repeats cannot fill the disk. A new halt always
// passes, since there can be no next one until the principal resumes.
func (f *feature) admits(tx *store.Tx, peer peers.Peer, id protocol.MessageID, o order) bool {
	stored := func(s safetystop.Stop) bool { return s.By == peer.ID() && s.State == safetystop.Halted && s.ID != id }
	news := grant(peer, o).State == safetystop.Halted && !slices.ContainsFunc(f.brake.Stops(), stored)
	return news || (peers.Stored(tx, peer.ID()) < protocol.MaxPeerBytes && taken.Take(tx, peer.ID()))
}

func (f *feature) takeOrder(tx *store.Tx, d courier.Delivery, o order) error {
	tally.Stops.Note(tx, d.Peer.ID().String())
	granted := f.obey(tx, d.Peer, d.Item.ID, o, "")
	f.acknowledge(tx, d, granted.State, f.brake.Stops())
	return nil
}

// obey carries out as much of o as peer may order.
func (f *feature) obey(tx *store.Tx, peer peers.Peer, id protocol.MessageID, o order, note string) safetystop.Standing {
	granted := grant(peer, o)
	if granted.State == safetystop.Running {
		f.alerts.Raise(tx, peer.ID(), "stop-denied",
			"%s tried to stop your agent (%s), which you do not let it do.", peer.Whose(), o.Why)
	} else {
		stop := safetystop.Stop{
			ID:    id,
			By:    peer.ID(),
			State: granted.State,
			Until: granted.Until,
			Why:   o.Why,
			Note:  note,
			Since: protocol.At(time.Now()),
		}
		f.brake.Engage(stop)
		f.brake.Save(tx)
		f.alerts.Raise(tx, peer.ID(), string(granted.State), "%s", f.brake.Describe(tx, stop))
	}
	if granted.State == safetystop.Paused && o.State == safetystop.Halted {
		f.askForHalt(tx, peer, o.Why)
	}
	return granted
}

func (f *feature) askForHalt(tx *store.Tx, peer peers.Peer, why safetystop.Why) {
	digest := f.tickets.Digest(tx, ticketKind, peer.ID())
	if _, open := f.tickets.Twin(tx, digest); !open {
		f.tickets.Open(tx, tickets.Ticket{
			Kind:    ticketKind,
			Peer:    peer.ID(),
			Digest:  digest,
			Expires: protocol.At(time.Now()).Add(protocol.TicketLife),
			Summary: fmt.Sprintf("%s asks you to halt your agent (%s).", peer.Whose(), why),
		}, why)
	}
}

// haltRequests is the [tickets.Handler] of halts from peers that may only pause.
type haltRequests struct{ *feature }

func (haltRequests) Explain(*store.Tx, tickets.Ticket) (tickets.Explanation, error) {
	return tickets.Explanation{
		Content:   "A request to halt your agent.",
		Reasons:   []string{"This peer may only pause your agent, so that is what happened."},
		Approving: "Your agent is halted until you resume it.",
		Denying:   "The pause ends by itself. To keep this peer from pausing your agent too, set stop=none for it.",
		Delegable: true,
	}, nil
}

func (f haltRequests) Approve(tx *store.Tx, t tickets.Ticket, _ tickets.Decision) (protocol.MessageID, error) {
	why, _ := tickets.Content[safetystop.Why](tx, f.tickets, t)
	f.brake.Engage(
		brake.Local(safetystop.Standing{State: safetystop.Halted}, cmp.Or(why, safetystop.Requested), t.Summary),
	)
	f.brake.Save(tx)
	return protocol.MessageID{}, nil
}

func (haltRequests) Drop(*store.Tx, tickets.Ticket, tickets.Ending) error { return nil }
