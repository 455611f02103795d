package tickets

import (
	"fmt"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// Discord says what a direct message may show of a kind of ticket.
type Discord struct {
	// Shown is unset if Discord must not learn of the ticket at all.
	Shown bool
	// Instead, if set, says that the summary quotes words which nothing has screened. It is
	// shown in their place if they hold something private.
	Instead string
}

var (
	// Unseen keeps a kind of ticket from Discord.
	Unseen = Discord{}
	// BySummary shows a summary that is the daemon's own.
	BySummary = Discord{Shown: true}
)

// A Removal says what removing a peer does to the open tickets of one kind that concern that peer.
type Removal int

// The removals.
const (
	// Retract is for a ticket whose approval would serve the peer, as [Table.Retract] says.
	Retract Removal = iota + 1
	// Keep is for a ticket that tells the principal of something which has happened all the same.
	Keep
	// WithItsCase leaves a ticket to the case that it is about, which the removal ends.
	WithItsCase
	// NoPeer is for a kind whose tickets name no peer. Opening one that does fails.
	NoPeer
)

// kind is all that has been declared of one kind of ticket.
type kind struct {
	Handler
	discord Discord
	removal Removal
}

// Register declares a kind of ticket. It panics on a second of one name, or if anything is left out.
//
// A kind does not say how it is erased, because it has no place of its own for words: the
// content goes when a ticket closes, and an erasure takes the summary, purpose and answer of any.
func (d *Table) Register(name string, h Handler, discord Discord, removal Removal) {
	switch _, twice := d.kinds[name]; {
	case twice:
		panic(fmt.Sprintf("the kind of ticket %q is registered twice", name))
	case h == nil:
		panic(fmt.Sprintf("the kind of ticket %q does not say what deciding one does", name))
	case removal == 0:
		panic(fmt.Sprintf("the kind of ticket %q does not say what removing a peer does", name))
	}
	d.kinds[name] = kind{h, discord, removal}
}

// Discord returns what may be shown of t, which is nothing if its kind is unknown.
func (d *Table) Discord(t Ticket) Discord { return d.kinds[t.Kind].discord }

// PeerRemoved does to each open ticket about peer what its kind has declared.
func (d *Table) PeerRemoved(tx *store.Tx, peer protocol.ID) {
	for _, listed := range d.List(tx) {
		t, _ := d.Get(tx, listed.ID) // the end of an earlier one may have closed it
		if t.Ending == "" && t.Peer == peer && d.kinds[t.Kind].removal == Retract {
			d.Retract(tx, t)
		}
	}
}
