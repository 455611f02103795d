package outbound

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/client"
	"agentd/internal/edge/socket"
	"agentd/internal/edge/store"
	"agentd/internal/state/inbox"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

// messageSubject is the subject of a notice about one message, of whatever kind.
const messageSubject = "message"

// A Quoter returns our own agent's words for the thing with that id, or "". They are looked up
// when a notice is read, so that what has been erased is not shown. It must not fail tx.
type Quoter func(tx *store.Tx, id protocol.MessageID) string

// Subject declares a sort of thing that a notice can be about. It panics on a second of one name.
func (g *Outbound) Subject(name string, quote Quoter) {
	if g.subjects[name] != nil {
		panic(fmt.Sprintf("the subject %q is registered twice", name))
	}
	g.subjects[name] = quote
}

// TellAgent is the [Ended] of a kind for which nothing waits but the agent that sent it.
func TellAgent(tx *store.Tx, e Ending) {
	if e.Stage == Refused || e.Automatic || e.authored { // the call says so, or the agent never knew of it
		return
	}
	n := inbox.Notice{
		Subject: messageSubject, About: e.given, State: string(e.Reason.State()), Peer: e.Peer.ID(),
		ByPrincipal: e.Denied(), Urgent: e.kind.Lane.Urgent(),
	}
	what := fmt.Sprintf("Your %s to %s", e.kind.Name, e.Peer.Name)
	why := e.Reason.Explain()
	if e.Restored {
		why = "this workspace was put back from a copy"
	}
	switch e.Stage {
	case Arrived:
		n.State, n.Text = string(protocol.Delivered), what+" was withdrawn too late, and was delivered after all."
	case Rejected:
		n.Text = fmt.Sprintf("%s was rejected, because %s.", what, why)
	case Withdrawn:
		n.Text = fmt.Sprintf("%s was withdrawn, because %s.", what, why)
	default:
		n.Text = fmt.Sprintf("%s was held and is not sent, because %s.", what, why)
	}
	inbox.Tell(tx, n)
}

// tellApproved reads the same whatever held d, so that it says nothing of what the screen found.
func tellApproved(tx *store.Tx, peer peers.Peer, d Draft) {
	if d.Request != nil || d.message.Signature != nil {
		return
	}
	inbox.Tell(tx, inbox.Notice{
		Subject: messageSubject, About: protocol.MessageID(d.Approval.Ticket), State: string(protocol.Queued),
		Peer: peer.ID(), ByPrincipal: true, Urgent: d.kind.Lane.Urgent(),
		Text: fmt.Sprintf("Your principal approved your %s to %s. It is on its way.", d.kind.Name, peer.Name),
	})
}

// quoteMessage gives a held message by its ticket's summary alone: whether its words were sealed
// would show whether the screen found anything.
func (g *Outbound) quoteMessage(tx *store.Tx, id protocol.MessageID) string {
	if ref, ok := g.courier.Locate(tx, id); ok {
		return g.courier.Show(tx, ref.Index(tx), client.Agent).Text
	}
	t, _ := g.tickets.Get(tx, protocol.TicketID(id))
	return t.Summary
}

// ShowNotice returns n as an item of the inbox.
func (g *Outbound) ShowNotice(tx *store.Tx, n inbox.Notice) client.Item {
	item := client.Item{
		ID: n.ID, Kind: client.NoticeKind, Time: n.Time, Written: n.Time, Authored: n.ByPrincipal,
		Text: n.Text, About: client.Matter{ID: n.About, State: n.State},
	}
	if n.Count > 0 {
		item.Text = fmt.Sprintf("Further %ss that are now %s: %d.", n.Subject, n.State, n.Count)
		if !n.Peer.IsZero() {
			item.Text += " They are with " + g.peers.Name(tx, n.Peer) + "."
		}
		return item
	}
	if quote := g.subjects[n.Subject]; quote != nil {
		if words := Shorten(quote(tx, n.About)); words != "" {
			item.Text += "\nIt was: " + words
		}
	}
	return item
}

// Shorten returns as much of text, on one line, as names it in a later item of the inbox.
func Shorten(text string) string {
	const length = 200
	text = strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(text) <= length {
		return text
	}
	return fmt.Sprintf("%.*s…", length, text)
}

// Answered takes out the notices that a call's answer makes needless: those that tell of the
// very states in it. They come back if the caller turns out to have gone.
func (g *Outbound) Answered(ctx context.Context, shown ...client.Matter) {
	if len(shown) == 0 {
		return
	}
	told := func(tx *store.Tx, m client.Matter) bool {
		n, ok := inbox.Told(tx, m.ID)
		return ok && n.State == m.State
	}
	some, _ := store.Read(g.db, func(tx *store.Tx) (bool, error) {
		return slices.ContainsFunc(shown, func(m client.Matter) bool { return told(tx, m) }), nil
	})
	if !some {
		return
	}
	var taken []inbox.Notice
	// If this fails the notices stay, and the agent hears twice.
	_ = g.db.Update(func(tx *store.Tx) error {
		for _, m := range shown {
			if told(tx, m) {
				n, _ := inbox.Forget(tx, m.ID)
				taken = append(taken, n)
			}
		}
		return ctx.Err()
	})
	g.ifUnheard(ctx, func(tx *store.Tx) {
		for _, n := range taken {
			inbox.PutBack(tx, n)
		}
	})
}

// ifUnheard has undo run if the answer to the call of ctx reaches nobody.
func (g *Outbound) ifUnheard(ctx context.Context, undo func(*store.Tx)) {
	socket.IfUnheard(ctx, func() {
		_ = g.db.Update(func(tx *store.Tx) error { // nobody is left to tell, and the log still has it
			undo(tx)
			return nil
		})
	})
}
