package conflicts

import (
	"cmp"
	"fmt"
	"time"

	"agentd/client"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

// A correction is a ticket's content: the peer's value, and the version of ours that it would replace.
type correction struct {
	Case   protocol.CaseID `json:"case"`
	Ours   vault.Value     `json:"ours"`
	Theirs outbound.Given  `json:"theirs"`
	Tier   protocol.Tier   `json:"tier"` // at which it was given
}

// corrections is the [tickets.Handler] of a peer's value that may be better than ours.
type corrections struct{ *feature }

func (f corrections) Explain(tx *store.Tx, t tickets.Ticket) (tickets.Explanation, error) {
	c, err := tickets.Content[correction](tx, f.tickets, t)
	ours, _ := f.vault.Get(tx, c.Ours.Name)
	value, _ := f.vault.Open(tx, ours, nil) // if it has changed, approving says so
	line := func(whose, value string, source tiers.Source, observed protocol.Time) string {
		return fmt.Sprintf("%s (from %s, as of %s): %s", whose, source, observed.Local().Format(time.DateOnly), value)
	}
	yours := line("Yours", value, ours.Source, ours.Observed)
	theirs := line("Theirs", c.Theirs.Value, c.Theirs.Source, c.Theirs.Observed)
	return tickets.Explanation{
		Content: yours + "\n" + theirs,
		Reasons: []string{
			"Their source and date are their own daemon's word. Your vault changes only if you say so.",
		},
		Approving: "Their value replaces yours, at the stricter of the two tiers.",
		Denying:   "You keep yours.",
	}, err
}

func (f corrections) Approve(
	tx *store.Tx,
	t tickets.Ticket,
	decision tickets.Decision,
) (none protocol.MessageID, err error) {
	c, err := tickets.Content[correction](tx, f.tickets, t)
	if err != nil || !f.vault.Current(tx, c.Ours) {
		return none, cmp.Or(err, protocol.Refused.Errorf("your fact has changed since, so this can only be denied"))
	}
	ours, _ := f.vault.Get(tx, c.Ours.Name)
	about := ours.Fact
	about.Source, about.Observed = c.Theirs.Source, c.Theirs.Observed
	if about.Tier = max(about.Tier, c.Tier); about.Tier == protocol.TierFamily && about.Topic == "" {
		about.Tier = protocol.TierAuthorized
	}
	deposit, err := f.vault.Prepare(about, c.Theirs.Value)
	if err != nil {
		return none, err
	}
	f.journal.Record(tx, deposit.Act(decision.By))
	tx.Fail(f.vault.Put(tx, deposit))
	f.outbound.Recheck(tx)
	settled, _ := f.cases.Get(tx, c.Case)
	f.cases.End(tx, settled, client.CaseDone, "Our principal took the other side's value.")
	return none, nil
}

func (f corrections) Drop(tx *store.Tx, t tickets.Ticket, how tickets.Ending) error {
	c, _ := tickets.Content[correction](tx, f.tickets, t) // a damaged ticket names no case
	switch settled, ok := f.cases.Get(tx, c.Case); {
	case ok && how == tickets.Denied:
		f.cases.End(tx, settled, client.CaseDone, "Our principal kept our value.")
	case ok && how == tickets.Expired:
		f.cases.End(tx, settled, client.CaseExpired, "Its deadline passed.")
	}
	return nil
}
