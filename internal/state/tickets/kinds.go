package tickets

import "fmt"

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

// Register declares a kind of ticket. It panics on a second of one name.
func (d *Table) Register(kind string, h Handler, discord Discord) {
	if _, twice := d.handlers[kind]; twice {
		panic(fmt.Sprintf("the kind of ticket %q is registered twice", kind))
	}
	d.handlers[kind], d.discord[kind] = h, discord
}

// Discord returns what may be shown of t, which is nothing if its kind is unknown.
func (d *Table) Discord(t Ticket) Discord { return d.discord[t.Kind] }
