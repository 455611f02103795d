package conflicts

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	"agentd/conflict"
	"agentd/internal/core/courier"
	"agentd/internal/core/negotiation"
	"agentd/internal/core/outbound"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/internal/state/tickets"
	"agentd/internal/state/vault"
	"agentd/protocol"
	"agentd/tiers"
)

// A report is one side's value of a fact, with its source and time. The first
// opens the case. An answer with no fact says neither that it is withheld nor
// that it is missing.
type report struct {
	Case   protocol.CaseID `json:"case"`
	Answer bool            `json:"answer,omitzero"`
	Fact   *outbound.Given `json:"fact,omitzero"`
}

func (r report) Validate() error {
	if r.Fact != nil {
		return r.Fact.Validate()
	} else if !r.Answer {
		return errors.New("a conflict of information needs a fact")
	}
	return nil
}

func (r report) Describe() string {
	if r.Fact == nil {
		return fmt.Sprintf("Has no value to give in case %.8s.", r.Case)
	}
	return fmt.Sprintf("Gives its %q (from %s, as of %s) in case %.8s.", r.Fact.Name, r.Fact.Source,
		r.Fact.Observed.Local().Format(time.DateOnly), r.Case)
}

func (r report) Given() map[string]string {
	if r.Fact == nil {
		return nil
	}
	return r.Fact.Given()
}

func (f *feature) registerInformation() {
	kind := kindOf(information)
	kind.Secret = true
	f.reports = outbound.Register(f.outbound, kind,
		courier.Handler[report]{Admit: f.admitReport, Take: f.takeReport}, outbound.WithBody(f.reportEnded))
	f.reports.Closes(func(_ *store.Tx, r report) (bool, []protocol.MessageID) { return r.Answer && r.Fact == nil, nil })
	f.tickets.Register(information, corrections{f}, tickets.BySummary, tickets.WithItsCase)
	f.cases.Register(information, negotiation.Kind{
		Erase: negotiation.Wordless, PeerRemoved: f.cases.CallOff,
		Show: func(_ *store.Tx, c negotiation.Case, shown *client.Case) {
			shown.About = fmt.Sprintf("Which value of %s is right?", c.Subject)
		},
	})
}

// reportEnded closes the case of an opening that did not arrive, and puts an empty answer in place of a value.
func (f *feature) reportEnded(tx *store.Tx, e outbound.Ending, _ protocol.Message, r report) {
	c, ok := f.cases.Get(tx, r.Case)
	switch {
	case !ok, e.Stage == outbound.Arrived:
	case !r.Answer:
		f.cases.End(tx, c, client.CaseDeclined, f.cases.Undelivered(e))
	case r.Fact != nil && e.Reason != protocol.ReasonUnasked:
		f.reports.Post(tx, e.Peer, report{Case: r.Case, Answer: true}, false)
	}
}

func (f *feature) openInformation(
	tx *store.Tx,
	id protocol.CaseID,
	peer peers.Peer,
	name string,
	ours bool,
) negotiation.Case {
	c := f.cases.Open(tx, id, information, ours, peer.ID())
	c.Subject, _ = jsontext.AppendQuote(nil, name) // a name is valid UTF-8
	f.cases.Put(tx, c)
	return c
}

// give submits our value of a fact, if the peer's view has it.
func (f *feature) give(
	tx *store.Tx,
	peer peers.Peer,
	terms tiers.Terms,
	r report,
	name string,
) (outbound.Outcome, error) {
	fact, value, ok := f.vault.For(tx, peer.ID(), terms).Get(name)
	if !ok {
		return outbound.Outcome{Reason: protocol.ReasonWithheld}, nil
	}
	message, given := outbound.Give(fact, value)
	r.Fact = &given
	draft, err := f.reports.Draft(message, r)
	if err != nil {
		return outbound.Outcome{}, err
	}
	draft.Facts = []vault.Value{fact.Value()}
	if r.Answer {
		draft.Automatic, draft.Request = true, &outbound.Request{Purpose: "To compare it with our own value."}
	}
	return f.outbound.Submit(tx, outbound.To(peer), draft), nil
}

func (f *feature) dispute(tx *store.Tx, peer peers.Peer, id protocol.CaseID, name string) (outbound.Outcome, error) {
	outcome, err := f.give(tx, peer, f.peers.OwnTerms(peer), report{Case: id}, name)
	if err == nil && !outcome.Refused() {
		c := f.openInformation(tx, id, peer, strings.TrimSpace(name), true)
		c.Held = []protocol.MessageID{outcome.ID}
		f.cases.Put(tx, c)
	}
	return outcome, err
}

func (f *feature) admitReport(tx *store.Tx, d courier.Delivery, r report) protocol.Reason {
	c, ok := f.cases.With(tx, d.Peer, r.Case, information)
	var name string
	switch {
	case r.Fact != nil && r.Fact.Private(d.Message) && !vault.CanBorrow(tx, d.Peer.ID()):
		return protocol.ReasonLimit
	case !r.Answer:
		return f.cases.Admit(tx, d.Peer, r.Case)
	case !ok || !c.Ours || c.State != client.CaseOpen || json.Unmarshal(c.Subject, &name) != nil || (r.Fact != nil && vault.Key(r.Fact.Name) != vault.Key(name)):
		return protocol.ReasonUnasked
	default:
		return ""
	}
}

func (f *feature) takeReport(tx *store.Tx, d courier.Delivery, r report) error {
	const uncompared = "One side has no value that it may give, so nothing was compared. If it matters, the two people should talk."
	c, _ := f.cases.Get(tx, r.Case)
	if r.Fact == nil {
		f.cases.End(tx, c, client.CaseDone, uncompared)
		return nil
	}
	if !r.Answer {
		c = f.openInformation(tx, r.Case, d.Peer, r.Fact.Name, false)
		if outcome, err := f.give(tx, d.Peer, d.Terms, report{Case: r.Case, Answer: true}, r.Fact.Name); err != nil {
			return err
		} else if outcome.Reason == protocol.ReasonWithheld { // there was no draft, and so no ending
			f.reports.Post(tx, d.Peer, report{Case: r.Case, Answer: true}, false)
		}
	}
	ours, value, ok := f.vault.For(tx, d.Peer.ID(), d.Terms).Get(r.Fact.Name)
	if value != r.Fact.Value {
		f.vault.Borrow(tx, d.Peer.ID(), r.Fact.Name, d.Message.Tier, r.Fact.Value)
	}
	f.outbound.NoteGranted(tx, d.Peer.ID(), *r.Fact)
	if !ok {
		f.cases.End(tx, c, client.CaseDone, uncompared)
		if !r.Answer {
			f.noteDecline(tx, d.Peer)
		}
		return nil
	}
	f.compare(tx, d, c, ours, value == r.Fact.Value, *r.Fact)
	return nil
}

func (f *feature) compare(
	tx *store.Tx,
	d courier.Delivery,
	c negotiation.Case,
	ours vault.Fact,
	same bool,
	theirs outbound.Given,
) {
	weight := conflict.Weigh(conflict.Report{Source: ours.Source, Observed: ours.Observed}, conflict.Report{
		Source: theirs.Source, Observed: theirs.Observed,
	})
	summary := fmt.Sprintf("%s has another value for your %q, from a better or newer source.", d.Peer.Whose(),
		ours.Name)
	switch guarded := ours.Tier >= protocol.TierAuthorized && !c.Ours; {
	case guarded: // or the outcome would tell our agent whether the peer's guess was right
		summary = fmt.Sprintf("%s has sent its value for your %q, to compare.", d.Peer.Whose(), ours.Name)
	case same:
		f.cases.End(tx, c, client.CaseDone, "Both sides have the same value.")
		return
	case weight > 0:
		f.cases.End(tx, c, client.CaseDone,
			"Our value has the better or newer source. The other principal is asked whether to take it.")
		return
	case weight == 0:
		summary = fmt.Sprintf("%s has another value for your %q, and neither source is better.", d.Peer.Whose(),
			ours.Name)
	}
	if d.Message.Tier >= protocol.TierAuthorized { // their value is in the ticket, and goes with it
		c.Deadline = min(c.Deadline, protocol.At(time.Now()).Add(protocol.SecretLife))
	}
	f.cases.Ask(tx, c, tickets.Ticket{Kind: information, Summary: summary}, correction{
		c.ID(), ours.Value(), theirs, d.Message.Tier,
	})
}
