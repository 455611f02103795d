package tickets

import (
	"time"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/protocol"
)

// A Handler gives one kind of ticket its meaning.
type Handler interface {
	// Explain is for the principal's eyes only.
	Explain(tx *store.Tx, t Ticket) (Explanation, error)
	// Approve carries out t, and returns the id of the message or the further
	// ticket that came of it, if any. An error leaves t open.
	Approve(tx *store.Tx, t Ticket, d Decision) (protocol.MessageID, error)
	// Drop is told that t is being closed without approval.
	Drop(tx *store.Tx, t Ticket, how Ending) error
}

// An Explanation puts a ticket in words for someone who is not technical.
type Explanation struct {
	// Content is exactly what would leave.
	Content string
	// Purpose stands in for the ticket's, which lacks one that only the principal may read.
	Purpose string
	// Reasons say why it needs them.
	Reasons []string
	// Marked are the words of Content that hit the screen.
	Marked []string
	// Approving and Denying say what each would do, and Coincidence, if it is offered, what [Decision.Coincidence] would.
	Approving, Denying, Coincidence string
	// Next is what must be done before it can be approved, if anything.
	Next protocol.Hint
	// LowerTo, if not 0, is the tier to which approving must lower the facts in Lowers.
	LowerTo protocol.Tier
	// Lowers names the facts that [Decision.LowerTo] would move.
	Lowers []string
	// Warning says what speaks against approving as things stand now. A delegate sees
	// it too, so it holds nobody's words.
	Warning string
	// Delegable is set if the ticket's summary is enough to approve it on, for
	// a delegate sees nothing of Content.
	Delegable bool
}

// Shown returns all that the principal decides t on, to make a version of.
func (e Explanation) Shown(t Ticket) any { return []any{t.ID, t.Summary, e} }

// ShownToDelegate is [Explanation.Shown] for a face that gets only the summary and the warning.
func (e Explanation) ShownToDelegate(t Ticket) any {
	return []any{t.ID, t.Summary, e.Warning, e.Delegable}
}

// A Decision is the principal's word on a ticket.
type Decision struct {
	By identity.Authority
	// LowerTo, if not 0, moves the facts in [Explanation.Lowers] down to that tier.
	LowerTo protocol.Tier
	// Coincidence says that what the screen found is not the value that it looks like.
	Coincidence bool
	// Signed is the act, once it has been recorded.
	Signed identity.Document
}

// Principal returns the principal's key, or nil if a delegate decides.
func (d Decision) Principal() *identity.Principal {
	p, _ := d.By.(*identity.Principal)
	return p
}

// Explain puts the open ticket t in words.
func (d *Table) Explain(tx *store.Tx, t Ticket) (Explanation, error) {
	e, err := d.kinds[t.Kind].Explain(tx, t)
	if why := t.past(); why != "" {
		e.Approving, e.Coincidence, e.LowerTo = "It "+why+", and can only be denied.", "", 0
	}
	return e, err
}

// past says why it is too late to approve t, or returns "".
func (t Ticket) past() string {
	switch {
	case t.Retracted:
		return "is part of something that has ended"
	case t.Expires != 0 && protocol.At(time.Now()) >= t.Expires:
		return "has expired"
	default:
		return ""
	}
}

// Approve closes t and carries it out in one transaction, so that an approval
// is used exactly once whatever happens to the daemon.
func (d *Table) Approve(tx *store.Tx, t Ticket, decision Decision) (Ticket, error) {
	if why := t.past(); why != "" {
		return t, protocol.Refused.Errorf("the ticket %s, and can only be denied", why)
	}
	if decision.Principal() == nil {
		if e, err := d.Explain(tx, t); err != nil || !e.Delegable || decision.LowerTo != 0 {
			return t, protocol.ReadTicket.About(
				t.ID.String(),
			).After(
				protocol.Refused.Errorf("this has to be read before it is approved"),
			)
		}
	}
	verb := "Approved: "
	if decision.Coincidence {
		if err := d.checkCoincidence(tx, t, decision); err != nil {
			return t, err
		}
		verb = "Approved, as a coincidence: "
	}
	decision.Signed = d.record(tx, t, decision.By, "approve", verb)
	t.Answer = decision.Signed
	return d.close(tx, t, Approved, func(t *Ticket) (err error) {
		t.Result, err = d.kinds[t.Kind].Approve(tx, *t, decision)
		return err
	})
}

func (d *Table) checkCoincidence(tx *store.Tx, t Ticket, decision Decision) error {
	if decision.LowerTo != 0 {
		return protocol.Invalid.Errorf("a coincidence changes no fact, so it cannot also move one")
	}
	e, err := d.Explain(tx, t)
	if err == nil && e.Coincidence == "" {
		return protocol.Refused.Errorf("this ticket has no match that could be a coincidence, or can only be denied")
	}
	return err
}

// Deny closes t.
func (d *Table) Deny(tx *store.Tx, t Ticket, by identity.Authority) (Ticket, error) {
	t.Answer = d.record(tx, t, by, "deny", "Denied: ")
	return d.drop(tx, t, Denied)
}

// Lapse closes t with no word from the principal.
func (d *Table) Lapse(tx *store.Tx, t Ticket, how Ending) {
	entry := t.entry()
	entry.Reason = protocol.Reason(how)
	d.journal.Note(tx, entry, "This ticket is %s, and nobody decided it: %s", how, t.Summary)
	_, err := d.drop(tx, t, how)
	tx.Fail(err)
}

// Retract closes the open ticket t, which is no longer asked for. A sticky one stays, and can only be denied.
func (d *Table) Retract(tx *store.Tx, t Ticket) {
	if !t.Sticky {
		d.Lapse(tx, t, Void)
		return
	}
	t.Retracted = true
	d.tickets.Put(tx, t.ID[:], t)
}

func (d *Table) drop(tx *store.Tx, t Ticket, how Ending) (Ticket, error) {
	return d.close(tx, t, how, func(t *Ticket) error { return d.kinds[t.Kind].Drop(tx, *t, how) })
}

// Decided is the detail of the act that decides a ticket.
type Decided struct {
	Digest protocol.Bytes `json:"digest"`
}

func (d *Table) record(tx *store.Tx, t Ticket, by identity.Authority, kind, verb string) identity.Document {
	return d.journal.Record(
		tx,
		journal.Act{
			By:      by,
			Kind:    kind,
			Peer:    t.Peer,
			Ticket:  t.ID,
			Summary: verb + t.Summary,
			Detail:  Decided{t.Digest},
		},
	)
}

// close runs the handler once t no longer counts as open, but still has its content.
func (d *Table) close(tx *store.Tx, t Ticket, how Ending, handle func(*Ticket) error) (Ticket, error) {
	tx.Delete(digests, t.Digest)
	for _, tag := range t.Tags {
		tx.Add(tags, []byte(tag), -1)
	}
	t.Ending, t.Tags = how, nil
	d.tickets.Put(tx, t.ID[:], t)
	err := handle(&t)
	kept := t
	if !kept.Quotable { // a closed ticket is kept for good, and what came sealed must not be
		kept.Purpose = ""
	}
	d.tickets.Put(tx, t.ID[:], kept)
	d.contents.Delete(tx, t.ID[:])
	return t, err
}
